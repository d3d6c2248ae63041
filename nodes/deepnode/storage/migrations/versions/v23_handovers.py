"""Database format 23: a run can be a person's reply, or a hand-over of which the agents have yet to hear."""

from alembic import op
from sqlalchemy import Boolean, Column, text

from deepnode.storage.columns import AnyText

revision = "23"
down_revision = "22"


def upgrade() -> None:
    op.add_column("runs", Column("author", AnyText, nullable=False, server_default=""))
    op.add_column("runs", Column("is_unheard", Boolean))
    is_set = text("is_unheard IS NOT NULL")
    columns = ["conversation_id", "is_unheard"]
    op.create_index("ix_runs_unheard", "runs", columns, sqlite_where=is_set, postgresql_where=is_set)
