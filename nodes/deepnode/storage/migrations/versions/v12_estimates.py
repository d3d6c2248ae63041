"""Database format 12: the model calls that were cut off are booked, and deleted workflows are noted."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Float

from deepnode.storage.columns import AnyJson, AnyText

revision = "12"
down_revision = "11"

_ADDED: dict[str, Any] = {"interrupted_calls": BigInteger, "estimated_tokens": BigInteger, "estimated_cost_usd": Float}


def upgrade() -> None:
    for name, column_type in _ADDED.items():
        op.add_column("spending", Column(name, column_type))
    op.execute("UPDATE spending SET interrupted_calls = 0, estimated_tokens = 0, estimated_cost_usd = 0")
    with op.batch_alter_table("spending") as table:
        for name in _ADDED:
            table.alter_column(name, nullable=False)
    op.create_table(
        "deleted_workflows",
        Column("id", AnyText, primary_key=True),
        Column("name", AnyText, nullable=False),
        Column("user_folders", AnyJson, nullable=False),
        Column("deleted_at", Float, nullable=False),
    )
