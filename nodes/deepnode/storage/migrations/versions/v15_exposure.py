"""Database format 15: a run notes the outside text that comes with it, and files and allowances have marks."""

from alembic import op
from sqlalchemy import Column, Float, Integer

from deepnode.storage.columns import AnyJson, AnyText

revision = "15"
down_revision = "14"


def upgrade() -> None:
    op.add_column("runs", Column("exposure", AnyJson, nullable=False, server_default="{}"))
    op.create_table(
        "marks",
        Column("key", AnyText, primary_key=True),
        Column("count", Integer, nullable=False),
        Column("expires_at", Float, index=True),
    )
