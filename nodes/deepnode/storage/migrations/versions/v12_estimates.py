"""Database format 12: the model calls that were cut off are booked, at an estimate."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Float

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
