"""Database format 20: a run keeps the verified claims of its message."""

from alembic import op
from sqlalchemy import Column

from deepnode.storage.columns import AnyJson

revision = "20"
down_revision = "19"


def upgrade() -> None:
    op.add_column("runs", Column("claims", AnyJson, nullable=False, server_default="{}"))
