"""Database format 16: a command tells the server what it has changed."""

from alembic import op
from sqlalchemy import Column, Integer

from deepnode.storage.columns import AnyText

revision = "16"
down_revision = "15"


def upgrade() -> None:
    op.create_table(
        "announcements",
        Column("position", Integer, primary_key=True),
        Column("codes", AnyText, nullable=False),
    )
