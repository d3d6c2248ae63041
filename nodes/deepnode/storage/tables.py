"""The tables of deepnode.db. A change here needs a migration."""

from sqlalchemy import JSON, Boolean, Column, Float, Index, Integer, LargeBinary, MetaData, String, Table, Text

metadata = MetaData()

credentials = Table(
    "credentials",
    metadata,
    Column("name", String, primary_key=True),
    Column("provider", String, nullable=False),
    Column("base_url", String, nullable=False),
    Column("salt", LargeBinary, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

threads = Table(
    "threads",
    metadata,
    Column("id", String, primary_key=True),
    Column("conversation_id", String, nullable=False, index=True),
    Column("node_id", String, nullable=False),
)

files = Table(
    "files",
    metadata,
    Column("owner", String, primary_key=True),
    Column("path", String, primary_key=True),
    Column("size", Integer, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

executions = Table(
    "executions",
    metadata,
    Column("id", String, primary_key=True),
    Column("slot", String, nullable=False, index=True),
    Column("host_id", String, nullable=False),
    Column("status", String, nullable=False),
    Column("paused_at", Float),
    Column("data", LargeBinary, nullable=False),
)

journal = Table(
    "journal",
    metadata,
    Column("execution_id", String, primary_key=True),
    Column("kind", String, primary_key=True),
    Column("key", String, primary_key=True),
    Column("value", JSON, nullable=False),
    Index("ix_journal_key", "key"),
)

runs = Table(
    "runs",
    metadata,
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
    Index("ix_runs_conversation", "conversation_id", "status"),
    Index("ix_runs_status", "status"),
    Index("ix_runs_workflow", "workflow_id", "position"),
    Index("ix_runs_idempotency", "workflow_id", "idempotency_key", unique=True),
    sqlite_autoincrement=True,
)

workflow_versions = Table(
    "workflow_versions",
    metadata,
    Column("digest", String, primary_key=True),
    Column("document", JSON, nullable=False),
)

node_results = Table(
    "node_results",
    metadata,
    Column("run_id", String, primary_key=True),
    Column("node_id", String, primary_key=True),
    Column("result", LargeBinary, nullable=False),
)

workflows = Table(
    "workflows",
    metadata,
    Column("id", String, primary_key=True),
    Column("document", JSON, nullable=False),
    Column("revision", String, nullable=False),
    Column("updated_at", Float, nullable=False),
)

run_events = Table(
    "run_events",
    metadata,
    Column("run_id", String, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("event", Text, nullable=False),
)

run_requests = Table(
    "run_requests",
    metadata,
    Column("run_id", String, primary_key=True),
    Column("call_id", String, primary_key=True),
    Column("parts", JSON, nullable=False),
)

request_parts = Table(
    "request_parts",
    metadata,
    Column("conversation_id", String, primary_key=True),
    Column("digest", String, primary_key=True),
    Column("part", Text, nullable=False),
)
