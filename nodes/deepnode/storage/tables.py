"""The database's tables. A change here needs a migration."""

from sqlalchemy import BigInteger, Boolean, Column, Float, Index, Integer, LargeBinary, MetaData, Table, false

from deepnode.storage.columns import AnyJson, AnyText

metadata = MetaData()

SPENDING_COUNTS = (
    *("messages", "input_tokens", "output_tokens", "llm_calls", "unpriced_calls", "unreported_calls"),
    *("interrupted_calls", "estimated_tokens"),
)
SPENDING_COSTS = ("cost_usd", "estimated_cost_usd")

credentials = Table(
    "credentials",
    metadata,
    Column("name", AnyText, primary_key=True),
    Column("provider", AnyText, nullable=False),
    Column("base_url", AnyText, nullable=False),
    Column("salt", LargeBinary, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

access_keys = Table(
    "access_keys",
    metadata,
    Column("id", AnyText, primary_key=True),
    Column("digest", AnyText, nullable=False, index=True),
    Column("name", AnyText, nullable=False),
    Column("workflow_id", AnyText, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("role", AnyText, nullable=False),
    Column("is_personal", Boolean, nullable=False, server_default=false()),
)

# The latest changes that commands have made, for the server. Only SQLite needs it.
announcements = Table(
    "announcements",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("codes", AnyText, nullable=False),
)

# How many bytes of files have come in today, by a hash of the address, the key or the workflow.
received_bytes = Table(
    "received_bytes",
    metadata,
    Column("day", Integer, primary_key=True, autoincrement=False),
    Column("holder", AnyText, primary_key=True),
    Column("size", BigInteger, nullable=False),
)

threads = Table(
    "threads",
    metadata,
    Column("id", AnyText, primary_key=True),
    Column("conversation_id", AnyText, nullable=False, index=True),
    Column("node_id", AnyText, nullable=False),
    Column("workflow_id", AnyText, nullable=False, server_default=""),
    Column("claimed_at", Float, nullable=False, server_default="0"),
    Index("ix_threads_workflow", "workflow_id", "claimed_at", "conversation_id"),
)

files = Table(
    "files",
    metadata,
    Column("owner", AnyText, primary_key=True),
    Column("path", AnyText, primary_key=True),
    Column("size", Integer, nullable=False),
    Column("digest", AnyText, nullable=False, index=True),
)

# A content's hash is known only once all of it is written, so its pieces have a key of their own.
contents = Table(
    "contents",
    metadata,
    Column("digest", AnyText, primary_key=True),
    Column("key", AnyText, nullable=False, index=True),
)

content_pieces = Table(
    "content_pieces",
    metadata,
    Column("key", AnyText, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("piece", LargeBinary, nullable=False),
)

executions = Table(
    "executions",
    metadata,
    Column("id", AnyText, primary_key=True),
    Column("slot", AnyText, nullable=False, index=True),
    Column("host_id", AnyText, nullable=False),
    Column("status", AnyText, nullable=False),
    Column("paused_at", Float),
    Column("data", LargeBinary, nullable=False),
)

journal = Table(
    "journal",
    metadata,
    Column("execution_id", AnyText, primary_key=True),
    Column("kind", AnyText, primary_key=True),
    Column("key", AnyText, primary_key=True),
    Column("value", AnyJson, nullable=False),
    Index("ix_journal_key", "key"),
)

workflow_versions = Table(
    "workflow_versions",
    metadata,
    Column("digest", AnyText, primary_key=True),
    Column("document", AnyJson, nullable=False),
)

node_results = Table(
    "node_results",
    metadata,
    Column("run_id", AnyText, primary_key=True),
    Column("node_id", AnyText, primary_key=True),
    Column("result", LargeBinary, nullable=False),
)

# Apart from the results, which may be large, so that a list of runs need not read them.
node_usage = Table(
    "node_usage",
    metadata,
    Column("run_id", AnyText, primary_key=True),
    Column("node_id", AnyText, primary_key=True),
    Column("usage", AnyJson, nullable=False),
)

# What each run has used, by day and model. It outlasts the run. A row with no model counts the message itself.
spending = Table(
    "spending",
    metadata,
    Column("run_id", AnyText, primary_key=True),
    Column("node_id", AnyText, primary_key=True),
    Column("model", AnyText, primary_key=True),
    Column("day", AnyText, primary_key=True),
    Column("workflow_id", AnyText, nullable=False),
    Column("user_id", AnyText, nullable=False),
    Column("is_guest", Boolean, nullable=False),
    *(Column(name, BigInteger, nullable=False) for name in SPENDING_COUNTS),
    *(Column(name, Float, nullable=False) for name in SPENDING_COSTS),
    Column("is_summed", Boolean, nullable=False, server_default=false()),
    Index("ix_spending_day", "workflow_id", "day", "user_id"),
    Index("ix_spending_user", "workflow_id", "user_id"),
    Index("ix_spending_summed", "is_summed", "workflow_id", "day"),
)

# The sum of the rows of `spending` that are marked `is_summed`.
spending_sums = Table(
    "spending_sums",
    metadata,
    Column("workflow_id", AnyText, primary_key=True),
    Column("day", AnyText, primary_key=True),
    Column("model", AnyText, primary_key=True),
    *(Column(name, BigInteger, nullable=False) for name in SPENDING_COUNTS),
    *(Column(name, Float, nullable=False) for name in SPENDING_COSTS),
)

# What the model calls under way could cost. One whose cost stays unknown keeps its row, with no run.
reservations = Table(
    "reservations",
    metadata,
    Column("call_id", AnyText, primary_key=True),
    Column("run_id", AnyText, index=True),
    Column("workflow_id", AnyText, nullable=False, index=True),
    Column("user_id", AnyText, nullable=False),
    Column("is_guest", Boolean, nullable=False),
    Column("day", AnyText, nullable=False),
    Column("cost_usd", Float, nullable=False),
    Column("at", Float, nullable=False),
)

# The daily totals that have turned someone away, on the last day that one of the workflow's did.
reached_totals = Table(
    "reached_totals",
    metadata,
    Column("workflow_id", AnyText, primary_key=True),
    Column("day", AnyText, primary_key=True),
    Column("amount", AnyText, primary_key=True),
    Column("is_default", Boolean, primary_key=True),
    Column("is_told", Boolean, nullable=False),
)

workflows = Table(
    "workflows",
    metadata,
    Column("id", AnyText, primary_key=True),
    Column("document", AnyJson, nullable=False),
    Column("revision", AnyText, nullable=False),
    Column("updated_at", Float, nullable=False),
)

# A workflow has a row here only while its draft differs from its live version, which is in `workflows`.
workflow_drafts = Table(
    "workflow_drafts",
    metadata,
    Column("workflow_id", AnyText, primary_key=True),
    Column("document", AnyJson, nullable=False),
    Column("revision", AnyText, nullable=False),
    Column("updated_at", Float, nullable=False),
    Column("is_overtaken", Boolean, nullable=False),
)

# An id is here from its workflow's deletion until another workflow takes it.
deleted_workflows = Table(
    "deleted_workflows",
    metadata,
    Column("id", AnyText, primary_key=True),
    Column("name", AnyText, nullable=False),
    Column("user_folders", AnyJson, nullable=False),
    Column("deleted_at", Float, nullable=False),
)

workflow_history = Table(
    "workflow_history",
    metadata,
    Column("workflow_id", AnyText, primary_key=True),
    Column("revision", AnyText, primary_key=True),
    Column("saved_at", Float, nullable=False),
    Column("kept_at", Float, nullable=False),
    Column("document", AnyJson, nullable=False),
    Column("live_until", Float),
)

# `runs/history/search_index.py` says what the bits mean.
search_bands = Table(
    "search_bands",
    metadata,
    Column("band", Integer, primary_key=True),
    Column("segment", Integer, primary_key=True, index=True),
    Column("bits", LargeBinary, nullable=False),
)

run_events = Table(
    "run_events",
    metadata,
    Column("run_id", AnyText, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("event", AnyText, nullable=False),
)

run_requests = Table(
    "run_requests",
    metadata,
    Column("run_id", AnyText, primary_key=True),
    Column("call_id", AnyText, primary_key=True),
    Column("parts", AnyJson, nullable=False),
    Column("extends", AnyJson),
)

request_parts = Table(
    "request_parts",
    metadata,
    Column("conversation_id", AnyText, primary_key=True),
    Column("digest", AnyText, primary_key=True),
    Column("part", AnyText, nullable=False),
)
