"""Database format 19: the bytes of files that come in are counted by day."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer

from deepnode.storage.columns import AnyText

revision = "19"
down_revision = "18"


def upgrade() -> None:
    op.create_table(
        "received_bytes",
        Column("day", Integer, primary_key=True, autoincrement=False),
        Column("holder", AnyText, primary_key=True),
        Column("size", BigInteger, nullable=False),
    )
