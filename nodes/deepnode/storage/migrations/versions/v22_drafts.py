"""Database format 22: drafts. Every stored workflow is live as it is, and has none."""

from alembic import op
from sqlalchemy import Boolean, Column, Float, false

from deepnode.storage.columns import AnyJson, AnyText

revision = "22"
down_revision = "21"


def upgrade() -> None:
    op.create_table(
        "workflow_drafts",
        Column("workflow_id", AnyText, primary_key=True),
        Column("document", AnyJson, nullable=False),
        Column("revision", AnyText, nullable=False),
        Column("updated_at", Float, nullable=False),
        Column("is_overtaken", Boolean, nullable=False),
    )
    op.add_column("workflow_history", Column("live_until", Float))
    op.add_column("runs", Column("is_draft", Boolean, nullable=False, server_default=false()))
