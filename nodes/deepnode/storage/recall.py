"""The turns that an agent with `enable_recall` can find again. Blocking.

They belong to their thread, so whatever erases or moves a conversation takes them along.
"""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, delete, literal, select, tuple_

from deepnode.spec.identity import encode_id
from deepnode.storage.database import Database
from deepnode.storage.recall_table import recalled_turns as turns
from deepnode.storage.tables import threads

_AT_ONCE = 1000


class RecalledTurn(NamedTuple):
    thread_id: str
    id: str
    """That of its last message."""
    at: float
    day: str
    """As the model was told it."""
    asked: str
    """Empty if the agent wrote unasked."""
    answer: str
    exposure: dict[str, Any]
    """The stored `Exposure` that comes with these words."""


def _of_user(workflow_id: str, user: str) -> ColumnElement[bool]:
    # ";" follows ":", so this range holds the user's conversations, and an index serves it.
    is_theirs = (threads.c.conversation_id >= f"{encode_id(user)}:", threads.c.conversation_id < f"{encode_id(user)};")
    return turns.c.thread_id.in_(select(threads.c.id).where(*is_theirs, threads.c.workflow_id == workflow_id))


class Recall:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, turn: RecalledTurn) -> None:
        self._database.put(turns, turn._asdict())

    def of_user(self, workflow_id: str, user: str) -> Iterator[RecalledTurn]:
        """In no useful order."""
        key = (turns.c.thread_id, turns.c.id)
        query = first = select(turns).where(_of_user(workflow_id, user)).order_by(*key).limit(_AT_ONCE)
        while rows := self._database.rows(query):
            yield from (RecalledTurn(**row._asdict()) for row in rows)
            last = (literal(value, column.type) for column, value in zip(key, rows[-1], strict=False))
            query = first.where(tuple_(*key) > tuple_(*last))

    def has_any(self, thread_id: str) -> bool:
        return self._database.first(select(turns.c.id).filter_by(thread_id=thread_id).limit(1)) is not None

    def forget_user(self, workflow_id: str, user: str) -> None:
        self._database.change(delete(turns).where(_of_user(workflow_id, user)))

    def forget_thread(self, thread_id: str) -> None:
        self._database.change(delete(turns).filter_by(thread_id=thread_id))

    def forget_turns(self, thread_id: str, message_ids: Collection[str | None]) -> None:
        """Those that end with one of these messages."""
        self._database.change(delete(turns).filter_by(thread_id=thread_id).where(turns.c.id.in_(message_ids)))
