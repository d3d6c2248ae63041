"""Database format 4: Telegram's tables become those that all triggers and channels share."""

import json
import time
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Float, LargeBinary, Table, Text, column, table, text

from deepnode.storage.columns import AnyText

revision = "4"
down_revision = "3"

_TYPE = "trigger_telegram"
_TYPES = {"position": BigInteger, "content": LargeBinary}
_KINDS = {"document": "file", "deletion": "removal"}
_STRANGER_SECONDS = 30 * 24 * 3600


def upgrade() -> None:
    _move("bots", _create("triggers", "", "workflow_id node_id state detail", "name"), _trigger)
    _move("inbox", _create("inbox", "id", "position", "queue arrival"), _arrival)
    _move("turns", _create("deliveries", "run_id", "conversation_id position sender address", "progress_id"), _delivery)
    _move("questions", _create("questions", "key", "run_id approval_id sender", "reply message_id outcome"), _question)
    _move("outbox", _create("outbox", "id", "chat position reply content", ""), _waiting_reply)
    op.create_index("ix_inbox_queue", "inbox", ["source", "queue"])
    op.create_index("ix_deliveries_conversation", "deliveries", ["source", "conversation_id", "position"])
    op.create_index("ix_questions_run_id", "questions", ["run_id"])
    op.create_index("ix_outbox_chat", "outbox", ["source", "chat", "position"])
    notes = op.create_table(
        "trigger_notes",
        Column("node_type", AnyText, primary_key=True),
        Column("key", AnyText, primary_key=True),
        Column("value", Text, nullable=False),
        Column("expires_at", Float),
    )
    for key, value, expires_at in list(_notes()):
        op.execute(notes.insert().values(node_type=_TYPE, key=key, value=json.dumps(value), expires_at=expires_at))
    op.drop_table("telegram_strangers")
    op.drop_table("telegram_moved_chats")


def _create(name: str, key: str, required: str, optional: str) -> Table:
    return op.create_table(
        name,
        *(Column(each, AnyText, primary_key=True) for each in ["source", *key.split()]),
        *(Column(each, _TYPES.get(each, AnyText), nullable=False) for each in required.split()),
        *(Column(each, AnyText) for each in optional.split()),
        Column("at", Float, nullable=False),
    )


def _move(old_name: str, new: Table, convert: Callable[[Any], dict[str, Any]]) -> None:
    """Texts are copied as they are stored, with PostgreSQL's escapes, so they are not escaped again."""
    connection, as_stored = op.get_bind(), table(new.name, *map(column, new.c.keys()))
    for row in connection.execute(text(f"SELECT * FROM telegram_{old_name}")):
        values = {**row._asdict(), "source": f"telegram:{row.bot_id}", **convert(row)}
        connection.execute(as_stored.insert(), {name: values[name] for name in new.c.keys()})  # noqa: SIM118
    op.drop_table(f"telegram_{old_name}")


def _id(number: int | None) -> str | None:
    return None if number is None else str(number)


def _address(place: dict[str, Any]) -> dict[str, Any]:
    return {"chat": _id(place["chat"]), "thread": _id(place["topic"]), "reply_to": _id(place["reply_to"])}


def _reply(stored: str) -> str:
    old = json.loads(stored)
    same = {"file_name": old["file_name"], "question": old["question"], "message_id": _id(old["message_id"])}
    content = {"text": old["body"]["text"], "data": old["body"]["entities"]}
    return json.dumps({"to": _address(old["place"]), "kind": _KINDS.get(old["kind"], old["kind"]), **content, **same})


def _trigger(row: Any) -> dict[str, Any]:
    document = op.get_bind().scalar(text("SELECT document FROM workflows WHERE id = :id"), {"id": row.workflow_id})
    nodes = json.loads(document)["nodes"] if document else []
    node_id = next((node["id"] for node in nodes if node["type"] == _TYPE), "")
    return {"node_id": node_id, "name": row.username and f"@{row.username}"}


def _arrival(row: Any) -> dict[str, Any]:
    known = {"id": str(row.update_id), "position": row.update_id}
    if row.lane is None:
        return {**known, "queue": None, "arrival": None}
    first, *later = json.loads(row.body)
    place, _, sender = row.lane.rpartition(":")
    chat, _, topic = place.partition("/")
    message, to = first.get("message"), {"chat": chat, "thread": None if topic in ("", "None") else topic}
    arrival = {**known, "sender": sender, "to": to, "body": first, "later_parts": later}
    if message:
        to["reply_to"] = None if message["chat"].get("type", "private") == "private" else _id(message["message_id"])
        arrival["key"] = f"{chat}:{message['message_id']}"
        arrival["group"] = "" if row.is_whole else message.get("media_group_id") or ""
    return {**known, "queue": json.dumps([chat, to["thread"], sender]), "arrival": json.dumps(arrival)}


def _delivery(row: Any) -> dict[str, Any]:
    address = json.dumps(_address(json.loads(row.place)))
    return {"sender": str(row.user_id), "address": address, "progress_id": _id(row.progress_id)}


def _question(row: Any) -> dict[str, Any]:
    return {"sender": str(row.user_id), "reply": row.letter and _reply(row.letter), "message_id": _id(row.message_id)}


def _waiting_reply(row: Any) -> dict[str, Any]:
    return {"chat": str(row.chat_id), "reply": _reply(row.letter)}


def _notes() -> Iterator[tuple[str, Any, float | None]]:
    connection = op.get_bind()
    for chat_id, first_id in connection.execute(text("SELECT chat_id, first_id FROM telegram_moved_chats")):
        yield f"moved:{chat_id}", first_id, None
    strangers = text("SELECT bot_id, user_id AS id, name, username, at FROM telegram_strangers ORDER BY 1, at DESC")
    query = strangers.columns(name=AnyText, username=AnyText)
    for bot_id, rows in groupby(connection.execute(query), lambda row: row.bot_id):
        yield f"strangers:{bot_id}", [row._asdict() for row in rows], time.time() + _STRANGER_SECONDS
