"""Database format 25: a user can have a time zone of their own."""

from alembic import op
from sqlalchemy import Column

from deepnode.storage.columns import AnyText

revision = "25"
down_revision = "24"


def upgrade() -> None:
    op.create_table(
        "user_zones",
        Column("workflow_id", AnyText, primary_key=True),
        Column("user_id", AnyText, primary_key=True),
        Column("timezone", AnyText, nullable=False),
        Column("reported", AnyText, nullable=False),
    )
