"""The table of runs, which only `deepnode.runs` may use. A change here needs a migration."""

from sqlalchemy import Boolean, Column, Float, Index, Integer, Table, false, text, true

from deepnode.storage.columns import AnyJson, AnyText
from deepnode.storage.tables import metadata


def _index_if_set(name: str, required: str, *columns: str) -> Index:
    """Most runs have no value in that column, and cost this index nothing."""
    is_set = text(f"{required} IS NOT NULL")
    return Index(name, *columns, sqlite_where=is_set, postgresql_where=is_set)


# `runs/record.py` says what each column means.
runs = Table(
    "runs",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", AnyText, nullable=False, unique=True),
    Column("kind", AnyText, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("workflow_id", AnyText, nullable=False),
    Column("workflow_version", AnyText, nullable=False),
    Column("base_dir", AnyText, nullable=False),
    Column("conversation_id", AnyText, nullable=False),
    Column("user_id", AnyText, nullable=False),
    Column("chat_id", AnyText),
    Column("sender_name", AnyText, nullable=False),
    Column("is_guest", Boolean, nullable=False),
    Column("owner_decides", Boolean, nullable=False),
    Column("trigger", AnyText, nullable=False),
    Column("text", AnyText, nullable=False),
    Column("payload", AnyJson, nullable=False),
    Column("history", AnyJson, nullable=False),
    Column("is_one_off", Boolean, nullable=False),
    Column("idempotency_key", AnyText),
    Column("replaces", AnyText),
    Column("parent_id", AnyText, index=True),
    Column("subagent", AnyText),
    Column("has_tasks", Boolean, nullable=False),
    Column("status", AnyText, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("waits_for", AnyText),
    Column("expires_at", Float),
    Column("decisions", AnyJson, nullable=False),
    Column("stop_request", AnyText),
    Column("ending", AnyText),
    Column("cause", AnyText),
    Column("output", AnyText, nullable=False),
    Column("error", AnyText),
    Column("actions", AnyJson, nullable=False),
    Column("needs_review", Boolean, nullable=False, index=True),
    Column("joined_to", AnyText),
    Column("joined_node", AnyText),
    Column("answers", AnyText),
    Column("deliver_at", Float, index=True),
    Column("sent_to_client", AnyJson, nullable=False),
    Column("is_cleared", Boolean, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("updated_at", Float, nullable=False),
    Column("is_personal", Boolean, nullable=False, server_default=true()),
    Column("exposure", AnyJson, nullable=False, server_default="{}"),
    Column("retry_at", Float),
    Column("postponed_since", Float),
    Column("run_again_as", AnyText),
    Column("claims", AnyJson, nullable=False, server_default="{}"),
    Column("rating", AnyText),
    Column("rating_comment", AnyText, nullable=False, server_default=""),
    Column("rating_review", AnyText),
    Column("is_draft", Boolean, nullable=False, server_default=false()),
    Column("author", AnyText, nullable=False, server_default=""),
    # Set on a hand-over that has ended, until a run has given its record to the agents.
    Column("is_unheard", Boolean),
    Index("ix_runs_conversation", "conversation_id", "status"),
    Index("ix_runs_status", "status"),
    # Lists pass over many rows of one user or conversation, so these hold all that is read on the way.
    Index("ix_runs_workflow", "workflow_id", "position", "user_id"),
    Index("ix_runs_recent", "workflow_id", "is_cleared", "updated_at", "conversation_id"),
    Index("ix_runs_user", "workflow_id", "user_id", "updated_at", "conversation_id", "is_cleared"),
    Index("ix_runs_turns", "conversation_id", "is_cleared", "position", "updated_at"),
    Index("ix_runs_workflow_status", "workflow_id", "status", "position"),
    Index("ix_runs_version", "workflow_version"),
    Index("ix_runs_idempotency", "workflow_id", "idempotency_key", unique=True),
    _index_if_set("ix_runs_rating", "rating", "rating", "position"),
    _index_if_set("ix_runs_workflow_rating", "rating", "workflow_id", "rating", "position"),
    _index_if_set("ix_runs_rating_review", "rating_review", "rating_review"),
    _index_if_set("ix_runs_unheard", "is_unheard", "conversation_id", "is_unheard"),
    sqlite_autoincrement=True,
)

untold_failures = Table("untold_failures", metadata, Column("run_id", AnyText, primary_key=True))
