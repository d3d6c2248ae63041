"""Database format 24: a workflow keeps test cases, and their latest results."""

from alembic import op
from sqlalchemy import Boolean, Column, Integer

from deepnode.storage.columns import AnyJson, AnyText

revision = "24"
down_revision = "23"


def upgrade() -> None:
    op.create_table(
        "case_files",
        Column("workflow_id", AnyText, primary_key=True),
        Column("judge", AnyText, nullable=False),
    )
    op.create_table(
        "cases",
        Column("workflow_id", AnyText, primary_key=True),
        Column("id", AnyText, primary_key=True),
        Column("position", Integer, nullable=False),
        Column("user_id", AnyText),
        Column("digest", AnyText, nullable=False),
        Column("content", AnyJson, nullable=False),
    )
    op.create_table(
        "case_results",
        Column("workflow_id", AnyText, primary_key=True),
        Column("case_id", AnyText, primary_key=True),
        Column("version", AnyText, primary_key=True),
        Column("was_live", Boolean, nullable=False),
        Column("case_digest", AnyText, nullable=False),
        Column("result", AnyJson, nullable=False),
    )
    op.create_table(
        "suite_runs",
        Column("workflow_id", AnyText, primary_key=True),
        Column("id", AnyText, nullable=False),
        Column("is_asked_to_stop", Boolean, nullable=False),
        Column("progress", AnyJson, nullable=False),
    )
