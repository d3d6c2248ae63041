"""Database format 13: a run and an access key say whether they are one person's."""

from alembic import op
from sqlalchemy import Boolean, Column, false, true

revision = "13"
down_revision = "12"


def upgrade() -> None:
    # With a default, neither database has to rewrite the table.
    op.add_column("runs", Column("is_personal", Boolean, nullable=False, server_default=true()))
    op.add_column("access_keys", Column("is_personal", Boolean, nullable=False, server_default=false()))
