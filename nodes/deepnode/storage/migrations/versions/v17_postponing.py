"""Database format 17: a run can be postponed, and one that was dropped can be run again."""

from alembic import op
from sqlalchemy import Column, Float

from deepnode.storage.columns import AnyText

revision = "17"
down_revision = "16"


def upgrade() -> None:
    op.add_column("runs", Column("retry_at", Float))
    op.add_column("runs", Column("postponed_since", Float))
    op.add_column("runs", Column("run_again_as", AnyText))
    op.create_table("untold_failures", Column("run_id", AnyText, primary_key=True))
