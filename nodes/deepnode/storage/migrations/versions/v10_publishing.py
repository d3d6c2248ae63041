"""Database format 10: access keys, and the runs of clients that speak OpenAI's protocol or MCP."""

from alembic import op
from sqlalchemy import Boolean, Column, Float

from deepnode.storage.columns import AnyJson, AnyText

revision = "10"
down_revision = "9"


def upgrade() -> None:
    for added in (Column("history", AnyJson), Column("is_passing", Boolean), Column("collected", AnyJson)):
        op.add_column("runs", added)
    op.create_table(
        "access_keys",
        Column("id", AnyText, primary_key=True),
        Column("digest", AnyText, nullable=False, index=True),
        *(Column(name, AnyText, nullable=False) for name in ("name", "workflow_id")),
        Column("created_at", Float, nullable=False),
    )
