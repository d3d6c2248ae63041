"""Database format 7: a workflow's earlier versions, a run's past decisions, and the run that it replaces."""

from alembic import op
from sqlalchemy import Column, Float

from deepnode.storage.columns import AnyJson, AnyText

revision = "7"
down_revision = "6"


def upgrade() -> None:
    op.add_column("runs", Column("replaces", AnyText))
    op.add_column("runs", Column("all_decisions", AnyJson))
    op.create_table(
        "workflow_history",
        Column("workflow_id", AnyText, primary_key=True),
        Column("revision", AnyText, primary_key=True),
        Column("saved_at", Float, nullable=False),
        Column("kept_at", Float, nullable=False),
        Column("document", AnyJson, nullable=False),
    )
