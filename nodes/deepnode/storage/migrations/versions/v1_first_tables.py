"""Database format 1."""

from alembic import op
from sqlalchemy import Boolean, Column, Float, Integer, LargeBinary

from deepnode.storage.columns import AnyJson, AnyText

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "credentials",
        Column("name", AnyText, primary_key=True),
        Column("provider", AnyText, nullable=False),
        Column("base_url", AnyText, nullable=False),
        Column("salt", LargeBinary, nullable=False),
        Column("sealed", LargeBinary, nullable=False),
    )
    op.create_table(
        "threads",
        Column("id", AnyText, primary_key=True),
        Column("conversation_id", AnyText, nullable=False, index=True),
        Column("node_id", AnyText, nullable=False),
    )
    op.create_table(
        "files",
        Column("owner", AnyText, primary_key=True),
        Column("path", AnyText, primary_key=True),
        Column("size", Integer, nullable=False),
        Column("content", LargeBinary, nullable=False),
    )
    op.create_table(
        "executions",
        Column("id", AnyText, primary_key=True),
        Column("slot", AnyText, nullable=False, index=True),
        Column("host_id", AnyText, nullable=False),
        Column("status", AnyText, nullable=False),
        Column("paused_at", Float),
        Column("data", LargeBinary, nullable=False),
    )
    op.create_table(
        "journal",
        Column("execution_id", AnyText, primary_key=True),
        Column("kind", AnyText, primary_key=True),
        Column("key", AnyText, primary_key=True, index=True),
        Column("value", AnyJson, nullable=False),
    )
    op.create_table(
        "runs",
        Column("position", Integer, primary_key=True),
        Column("id", AnyText, nullable=False, unique=True),
        Column("workflow_id", AnyText, nullable=False),
        Column("workflow_version", AnyText, nullable=False),
        Column("base_dir", AnyText, nullable=False),
        Column("conversation_id", AnyText, nullable=False),
        Column("user_id", AnyText, nullable=False),
        Column("chat_id", AnyText),
        Column("trigger", AnyText, nullable=False),
        Column("text", AnyText, nullable=False),
        Column("status", AnyText, nullable=False),
        Column("output", AnyText, nullable=False),
        Column("error", AnyText),
        Column("decisions", AnyJson, nullable=False),
        Column("stop_reason", AnyText),
        Column("attempts", Integer, nullable=False),
        Column("idempotency_key", AnyText),
        Column("is_cleared", Boolean, nullable=False),
        Column("created_at", Float, nullable=False),
        Column("updated_at", Float, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_runs_conversation", "runs", ["conversation_id", "status"])
    op.create_index("ix_runs_status", "runs", ["status"])
    op.create_index("ix_runs_workflow", "runs", ["workflow_id", "position"])
    op.create_index("ix_runs_idempotency", "runs", ["workflow_id", "idempotency_key"], unique=True)
    op.create_table(
        "workflow_versions",
        Column("digest", AnyText, primary_key=True),
        Column("document", AnyJson, nullable=False),
    )
    op.create_table(
        "node_results",
        Column("run_id", AnyText, primary_key=True),
        Column("node_id", AnyText, primary_key=True),
        Column("result", LargeBinary, nullable=False),
    )
    op.create_table(
        "workflows",
        Column("id", AnyText, primary_key=True),
        Column("document", AnyJson, nullable=False),
        Column("revision", AnyText, nullable=False),
        Column("updated_at", Float, nullable=False),
    )
    op.create_table(
        "run_events",
        Column("run_id", AnyText, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("event", AnyText, nullable=False),
    )
    op.create_table(
        "run_requests",
        Column("run_id", AnyText, primary_key=True),
        Column("call_id", AnyText, primary_key=True),
        Column("parts", AnyJson, nullable=False),
    )
    op.create_table(
        "request_parts",
        Column("conversation_id", AnyText, primary_key=True),
        Column("digest", AnyText, primary_key=True),
        Column("part", AnyText, nullable=False),
    )
