"""Database format 26: an agent can keep a user's turns, to find them in later conversations."""

from alembic import op
from sqlalchemy import Column, Float

from deepnode.storage.columns import AnyJson, AnyText

revision = "26"
down_revision = "25"


def upgrade() -> None:
    op.create_table(
        "recalled_turns",
        Column("thread_id", AnyText, primary_key=True),
        Column("id", AnyText, primary_key=True),
        Column("at", Float, nullable=False),
        Column("day", AnyText, nullable=False),
        Column("asked", AnyText, nullable=False),
        Column("answer", AnyText, nullable=False),
        Column("exposure", AnyJson, nullable=False),
    )
