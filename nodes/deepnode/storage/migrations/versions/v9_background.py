"""Database format 9: background tasks, schedules, and where to deliver what nobody is waiting for."""

from typing import Any

from alembic import op
from sqlalchemy import Boolean, Column, Float, Integer

from deepnode.storage.columns import AnyText

revision = "9"
down_revision = "8"


def _texts(*names: str, **options: Any) -> list[Column[Any]]:
    return [Column(name, AnyText, **options) for name in names]


def upgrade() -> None:
    for added in (
        *_texts("origin", "parent_id", "subagent"),
        Column("has_tasks", Boolean),
        Column("deliver_at", Float),
    ):
        op.add_column("runs", added)
    for name in ("parent_id", "deliver_at"):
        op.create_index(f"ix_runs_{name}", "runs", [name])
    op.create_table(
        "addresses",
        *_texts("source", "conversation_id", primary_key=True),
        *_texts("sender", "handle", "address", nullable=False),
        Column("is_guest", Boolean, nullable=False),
        Column("at", Float, nullable=False),
    )
    op.create_table(
        "schedules",
        Column("id", AnyText, primary_key=True),
        Column("workflow_id", AnyText, nullable=False, index=True),
        *_texts("node_id", "user_id", "text", "timezone", "trouble", nullable=False),
        *_texts("chat_id", "reminder", "cron", "run_id"),
        Column("next_at", Float, nullable=False),
        Column("look_at", Float, index=True),
        Column("awaits_run", Boolean, nullable=False),
        *(Column(name, Integer, nullable=False) for name in ("failures", "skipped")),
        Column("tells_owner", Boolean, index=True),
    )
