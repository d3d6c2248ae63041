"""Database format 3: a message's payload."""

from alembic import op
from sqlalchemy import Column, Text

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("runs", Column("payload", Text))
