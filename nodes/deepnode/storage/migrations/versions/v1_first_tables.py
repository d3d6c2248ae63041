"""Database format 1."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Float, Integer, LargeBinary, String, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "credentials",
        Column("name", String, primary_key=True),
        Column("provider", String, nullable=False),
        Column("base_url", String, nullable=False),
        Column("salt", LargeBinary, nullable=False),
        Column("sealed", LargeBinary, nullable=False),
    )
    op.create_table(
        "threads",
        Column("id", String, primary_key=True),
        Column("conversation_id", String, nullable=False, index=True),
        Column("node_id", String, nullable=False),
    )
    op.create_table(
        "files",
        Column("owner", String, primary_key=True),
        Column("path", String, primary_key=True),
        Column("size", Integer, nullable=False),
        Column("content", LargeBinary, nullable=False),
    )
    op.create_table(
        "executions",
        Column("id", String, primary_key=True),
        Column("slot", String, nullable=False, index=True),
        Column("host_id", String, nullable=False),
        Column("status", String, nullable=False),
        Column("paused_at", Float),
        Column("data", LargeBinary, nullable=False),
    )
    op.create_table(
        "journal",
        Column("execution_id", String, primary_key=True),
        Column("kind", String, primary_key=True),
        Column("key", String, primary_key=True, index=True),
        Column("value", JSON, nullable=False),
    )
    op.create_table(
        "runs",
        Column("position", Integer, primary_key=True),
        Column("id", String, nullable=False, unique=True),
        Column("workflow_id", String, nullable=False),
        Column("workflow_version", String, nullable=False),
        Column("base_dir", String, nullable=False),
        Column("conversation_id", String, nullable=False),
        Column("user_id", String, nullable=False),
        Column("chat_id", String),
        Column("trigger", String, nullable=False),
        Column("text", Text, nullable=False),
        Column("status", String, nullable=False),
        Column("output", Text, nullable=False),
        Column("error", Text),
        Column("decisions", JSON, nullable=False),
        Column("stop_reason", Text),
        Column("idempotency_key", String),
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
        Column("digest", String, primary_key=True),
        Column("document", JSON, nullable=False),
    )
    op.create_table(
        "node_results",
        Column("run_id", String, primary_key=True),
        Column("node_id", String, primary_key=True),
        Column("result", LargeBinary, nullable=False),
    )
    op.create_table(
        "workflows",
        Column("id", String, primary_key=True),
        Column("document", JSON, nullable=False),
        Column("revision", String, nullable=False),
        Column("updated_at", Float, nullable=False),
    )
    op.create_table(
        "run_events",
        Column("run_id", String, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("event", Text, nullable=False),
    )
    op.create_table(
        "run_requests",
        Column("run_id", String, primary_key=True),
        Column("call_id", String, primary_key=True),
        Column("parts", JSON, nullable=False),
    )
    op.create_table(
        "request_parts",
        Column("conversation_id", String, primary_key=True),
        Column("digest", String, primary_key=True),
        Column("part", Text, nullable=False),
    )
