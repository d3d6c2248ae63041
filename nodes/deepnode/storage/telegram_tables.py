"""The tables of the Telegram bots. A change here, or to the JSON in them, needs a migration."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Float, Index, LargeBinary, Table

from deepnode.storage.columns import AnyText
from deepnode.storage.tables import metadata


def _id(name: str) -> Column[Any]:
    return Column(name, BigInteger, primary_key=True, autoincrement=False)


bots = Table(
    "telegram_bots",
    metadata,
    _id("bot_id"),
    Column("workflow_id", AnyText, nullable=False),
    Column("username", AnyText),
    Column("state", AnyText, nullable=False),
    Column("detail", AnyText, nullable=False),
    Column("at", Float, nullable=False),
)

# Once an update is dealt with, its lane and body are null: the id alone is kept, to know a repeat.
inbox = Table(
    "telegram_inbox",
    metadata,
    _id("bot_id"),
    _id("update_id"),
    Column("lane", AnyText),
    Column("body", AnyText),
    Column("is_whole", Boolean, nullable=False),
    Column("at", Float, nullable=False),
    Index("ix_telegram_inbox_lane", "bot_id", "lane"),
)

# Runs whose answer has yet to reach the outbox.
turns = Table(
    "telegram_turns",
    metadata,
    _id("bot_id"),
    Column("run_id", AnyText, primary_key=True),
    Column("conversation_id", AnyText, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("user_id", BigInteger, nullable=False),
    Column("place", AnyText, nullable=False),
    Column("progress_id", BigInteger),
    Column("at", Float, nullable=False),
    Index("ix_telegram_turns_conversation", "bot_id", "conversation_id", "position"),
)

# Approvals that were asked with buttons. One is open until it has an outcome.
questions = Table(
    "telegram_questions",
    metadata,
    _id("bot_id"),
    Column("key", AnyText, primary_key=True),
    Column("run_id", AnyText, nullable=False, index=True),
    Column("approval_id", AnyText, nullable=False),
    Column("user_id", BigInteger, nullable=False),
    Column("letter", AnyText),
    Column("message_id", BigInteger),
    Column("outcome", AnyText),
    Column("at", Float, nullable=False),
)

outbox = Table(
    "telegram_outbox",
    metadata,
    _id("bot_id"),
    Column("id", AnyText, primary_key=True),
    Column("chat_id", BigInteger, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("letter", AnyText, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Column("at", Float, nullable=False),
    Index("ix_telegram_outbox_chat", "bot_id", "chat_id", "position"),
)

strangers = Table(
    "telegram_strangers",
    metadata,
    _id("bot_id"),
    _id("user_id"),
    Column("name", AnyText, nullable=False),
    Column("username", AnyText, nullable=False),
    Column("at", Float, nullable=False),
)

# A group that became a supergroup keeps its memory under its first id.
moved_chats = Table(
    "telegram_moved_chats",
    metadata,
    _id("chat_id"),
    Column("first_id", BigInteger, nullable=False),
)
