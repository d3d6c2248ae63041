"""Database format 21: a run keeps its reader's rating."""

from alembic import op
from sqlalchemy import Column, text

from deepnode.storage.columns import AnyText

revision = "21"
down_revision = "20"

_INDEXES = {
    "ix_runs_rating": ("rating", ["rating", "position"]),
    "ix_runs_workflow_rating": ("rating", ["workflow_id", "rating", "position"]),
    "ix_runs_rating_review": ("rating_review", ["rating_review"]),
}


def upgrade() -> None:
    op.add_column("runs", Column("rating", AnyText))
    op.add_column("runs", Column("rating_comment", AnyText, nullable=False, server_default=""))
    op.add_column("runs", Column("rating_review", AnyText))
    for name, (required, columns) in _INDEXES.items():
        is_set = text(f"{required} IS NOT NULL")
        op.create_index(name, "runs", columns, sqlite_where=is_set, postgresql_where=is_set)
