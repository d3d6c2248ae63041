"""Database format 2: the Telegram bots."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, LargeBinary

from deepnode.storage.columns import AnyText

revision = "2"
down_revision = "1"


def _id(name: str) -> Column[Any]:
    return Column(name, BigInteger, primary_key=True, autoincrement=False)


def upgrade() -> None:
    op.create_table(
        "telegram_bots",
        _id("bot_id"),
        Column("workflow_id", AnyText, nullable=False),
        Column("username", AnyText),
        Column("state", AnyText, nullable=False),
        Column("detail", AnyText, nullable=False),
        Column("at", Float, nullable=False),
    )
    op.create_table(
        "telegram_inbox",
        _id("bot_id"),
        _id("update_id"),
        Column("lane", AnyText),
        Column("body", AnyText),
        Column("is_whole", Boolean, nullable=False),
        Column("at", Float, nullable=False),
    )
    op.create_index("ix_telegram_inbox_lane", "telegram_inbox", ["bot_id", "lane"])
    op.create_table(
        "telegram_turns",
        _id("bot_id"),
        Column("run_id", AnyText, primary_key=True),
        Column("conversation_id", AnyText, nullable=False),
        Column("position", BigInteger, nullable=False),
        Column("user_id", BigInteger, nullable=False),
        Column("place", AnyText, nullable=False),
        Column("progress_id", BigInteger),
        Column("at", Float, nullable=False),
    )
    op.create_index("ix_telegram_turns_conversation", "telegram_turns", ["bot_id", "conversation_id", "position"])
    op.create_table(
        "telegram_questions",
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
    op.create_table(
        "telegram_outbox",
        _id("bot_id"),
        Column("id", AnyText, primary_key=True),
        Column("chat_id", BigInteger, nullable=False),
        Column("position", BigInteger, nullable=False),
        Column("letter", AnyText, nullable=False),
        Column("content", LargeBinary, nullable=False),
        Column("at", Float, nullable=False),
    )
    op.create_index("ix_telegram_outbox_chat", "telegram_outbox", ["bot_id", "chat_id", "position"])
    op.create_table(
        "telegram_strangers",
        _id("bot_id"),
        _id("user_id"),
        Column("name", AnyText, nullable=False),
        Column("username", AnyText, nullable=False),
        Column("at", Float, nullable=False),
    )
    op.create_table(
        "telegram_moved_chats",
        _id("chat_id"),
        Column("first_id", BigInteger, nullable=False),
    )
