"""Database format 14: what guests spend is told apart, and an unsent reply says whose it is."""

from alembic import op
from sqlalchemy import Boolean, Column

from deepnode.storage.columns import AnyText

revision = "14"
down_revision = "13"


def upgrade() -> None:
    for name in ("spending", "reservations"):
        op.add_column(name, Column("is_guest", Boolean))
        op.execute(f"UPDATE {name} SET is_guest = EXISTS (SELECT 1 FROM runs WHERE id = run_id AND runs.is_guest)")
        with op.batch_alter_table(name) as table:
            table.alter_column("is_guest", nullable=False)
    op.create_table(
        "reached_totals",
        Column("workflow_id", AnyText, primary_key=True),
        Column("day", AnyText, primary_key=True),
        Column("amount", AnyText, primary_key=True),
        Column("is_default", Boolean, primary_key=True),
        Column("is_told", Boolean, nullable=False),
    )
    for name in ("sender", "run_id"):
        op.add_column("outbox", Column(name, AnyText))
    # A private chat has its user's id.
    op.execute("UPDATE outbox SET sender = chat")
