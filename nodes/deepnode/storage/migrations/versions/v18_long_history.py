"""Database format 18: lists, search and erasing have indexes, and past days' spending is summed."""

from urllib.parse import unquote

from alembic import op
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Float,
    Integer,
    LargeBinary,
    bindparam,
    column,
    false,
    select,
    table,
    update,
)

from deepnode.storage.columns import AnyText

revision = "18"
down_revision = "17"

_COUNTS = (
    *("messages", "input_tokens", "output_tokens", "llm_calls", "unpriced_calls", "unreported_calls"),
    *("interrupted_calls", "estimated_tokens"),
)
_INDEXES = {
    "ix_runs_workflow": ("runs", "workflow_id", "position", "user_id"),
    "ix_runs_recent": ("runs", "workflow_id", "is_cleared", "updated_at", "conversation_id"),
    "ix_runs_user": ("runs", "workflow_id", "user_id", "updated_at", "conversation_id", "is_cleared"),
    "ix_runs_turns": ("runs", "conversation_id", "is_cleared", "position", "updated_at"),
    "ix_runs_workflow_status": ("runs", "workflow_id", "status", "position"),
    "ix_runs_version": ("runs", "workflow_version"),
    "ix_threads_workflow": ("threads", "workflow_id", "claimed_at", "conversation_id"),
    "ix_spending_user": ("spending", "workflow_id", "user_id"),
    "ix_spending_summed": ("spending", "is_summed", "workflow_id", "day"),
    "ix_addresses_conversation_id": ("addresses", "conversation_id"),
}


def upgrade() -> None:
    _describe_threads()
    op.add_column("spending", Column("is_summed", Boolean, nullable=False, server_default=false()))
    # The server fills these two as it runs.
    op.create_table(
        "spending_sums",
        *(Column(name, AnyText, primary_key=True) for name in ("workflow_id", "day", "model")),
        *(Column(name, BigInteger, nullable=False) for name in _COUNTS),
        *(Column(name, Float, nullable=False) for name in ("cost_usd", "estimated_cost_usd")),
    )
    op.create_table(
        "search_bands",
        Column("band", Integer, primary_key=True),
        Column("segment", Integer, primary_key=True, index=True),
        Column("bits", LargeBinary, nullable=False),
    )
    op.drop_index("ix_runs_workflow", "runs")
    for name, (table_name, *columns) in _INDEXES.items():
        op.create_index(name, table_name, columns)


def _describe_threads() -> None:
    op.add_column("threads", Column("workflow_id", AnyText, nullable=False, server_default=""))
    op.add_column("threads", Column("claimed_at", Float, nullable=False, server_default="0"))
    op.execute(
        "UPDATE threads SET claimed_at = "
        "coalesce((SELECT min(created_at) FROM runs WHERE runs.conversation_id = threads.conversation_id), 0)"
    )
    threads = table("threads", *(column(name, AnyText) for name in ("id", "conversation_id", "workflow_id")))
    connection = op.get_bind()
    workflows = [
        {"thread": row.id, "workflow": unquote(row.conversation_id.rpartition(":")[2])}
        for row in connection.execute(select(threads))
    ]
    if workflows:
        own = update(threads).where(threads.c.id == bindparam("thread"))
        connection.execute(own.values(workflow_id=bindparam("workflow")), workflows)
