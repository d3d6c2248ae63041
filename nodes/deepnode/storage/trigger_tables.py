"""The tables of triggers and channels. A change here, or to the JSON in them, needs a migration."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Float, Index, Integer, Table

from deepnode.storage.columns import AnyJson, AnyText
from deepnode.storage.tables import metadata


def _of_a_source(name: str, *parts: Any) -> Table:
    source, at = Column("source", AnyText, primary_key=True), Column("at", Float, nullable=False)
    return Table(name, metadata, source, *parts, at)


triggers = _of_a_source(
    "triggers",
    Column("workflow_id", AnyText, nullable=False),
    Column("node_id", AnyText, nullable=False),
    Column("name", AnyText),
    Column("state", AnyText, nullable=False),
    Column("detail", AnyText, nullable=False),
)

trigger_notes = Table(
    "trigger_notes",
    metadata,
    Column("node_type", AnyText, primary_key=True),
    Column("key", AnyText, primary_key=True),
    Column("value", AnyJson, nullable=False),
    Column("expires_at", Float),
)


def strangers_key(source: str) -> str:
    """Of the note that lists the people whom a channel has turned away."""
    return f"strangers:{source.partition(':')[2] or source}"


# Once an arrival is handled, its queue and content are null: the id alone is kept, to know a repeat.
inbox = _of_a_source(
    "inbox",
    Column("id", AnyText, primary_key=True),
    Column("queue", AnyText),
    Column("position", BigInteger, nullable=False),
    Column("arrival", AnyText),
    Index("ix_inbox_queue", "source", "queue"),
)

# Runs whose answer has yet to reach the outbox.
deliveries = _of_a_source(
    "deliveries",
    Column("run_id", AnyText, primary_key=True),
    Column("conversation_id", AnyText, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("sender", AnyText, nullable=False),
    Column("address", AnyText, nullable=False),
    Column("progress_id", AnyText),
    Index("ix_deliveries_conversation", "source", "conversation_id", "position"),
)

# Approvals that were asked in a channel. One is open until it has an outcome.
questions = _of_a_source(
    "questions",
    Column("key", AnyText, primary_key=True),
    Column("run_id", AnyText, nullable=False, index=True),
    Column("approval_id", AnyText, nullable=False),
    Column("sender", AnyText, nullable=False),
    Column("reply", AnyText),
    Column("message_id", AnyText),
    Column("outcome", AnyText),
)

outbox = _of_a_source(
    "outbox",
    Column("id", AnyText, primary_key=True),
    Column("chat", AnyText, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("reply", AnyText, nullable=False),
    # Whom it answers, or which run it tells of, so that it can be erased with them.
    Column("sender", AnyText),
    Column("run_id", AnyText),
    Index("ix_outbox_chat", "source", "chat", "position"),
)

# Where each conversation was last written to from.
addresses = _of_a_source(
    "addresses",
    Column("conversation_id", AnyText, primary_key=True, index=True),
    Column("sender", AnyText, nullable=False),
    Column("handle", AnyText, nullable=False),
    Column("address", AnyText, nullable=False),
    Column("is_guest", Boolean, nullable=False),
)

# Schedule nodes, and the reminders that agents have set. A reminder has a message, and no cron if it is for once.
schedules = Table(
    "schedules",
    metadata,
    Column("id", AnyText, primary_key=True),
    Column("workflow_id", AnyText, nullable=False, index=True),
    Column("node_id", AnyText, nullable=False),
    Column("user_id", AnyText, nullable=False),
    Column("chat_id", AnyText),
    Column("text", AnyText, nullable=False),
    Column("reminder", AnyText),
    Column("cron", AnyText),
    Column("timezone", AnyText, nullable=False),
    Column("next_at", Float, nullable=False),
    # When to look at it again. It is null while it is paused. Each change is made only if this is still as it was read.
    Column("look_at", Float, index=True),
    Column("run_id", AnyText),
    Column("awaits_run", Boolean, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("skipped", Integer, nullable=False),
    Column("trouble", AnyText, nullable=False),
    Column("tells_owner", Boolean, index=True),
)
