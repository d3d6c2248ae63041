"""Remembered conversations: one whole checkpoint per thread."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, count
from typing import Any, cast

from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointMetadata, empty_checkpoint
from sqlalchemy import Table, bindparam, delete, select, update

from deepnode.spec.errors import StorageError
from deepnode.spec.exposure import Exposure
from deepnode.spec.identity import Speaker, encode_id, moved_to, node_thread_id, workflow_of
from deepnode.storage.backend import ConversationCheckpoints
from deepnode.storage.database import Database
from deepnode.storage.deltas import replayed_messages
from deepnode.storage.files import TableFiles
from deepnode.storage.recall import Recall
from deepnode.storage.seeking import LatestFirst
from deepnode.storage.tables import threads

_FORMAT = 1
_OWN_THREAD = select(threads.c.id).where(
    threads.c.conversation_id == bindparam("conversation"), threads.c.node_id == bindparam("node")
)


@dataclass(frozen=True)
class History:
    messages: list[AnyMessage] = field(default_factory=list)
    saved_by: str | None = None
    """The execution whose turn is the last in it. None if it is empty, or a host's own agent wrote it last."""
    exposure: Exposure | None = None
    """None if whoever saved it kept no record of that."""


def _config(thread_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": ""}}


def rows_of_workflow(database: Database, table: Table, workflow_id: str, user: str | None = None) -> list[Any]:
    """From a table that knows a workflow and a user only by its `conversation_id`."""
    ending, ids = Speaker("").conversation_id(workflow_id), table.c.conversation_id
    query = select(table).where(ids.endswith(ending, autoescape=True))
    if user is not None:
        # ";" follows ":", so this range holds the user's conversations, and an index serves it.
        query = query.where(ids >= f"{encode_id(user)}:", ids < f"{encode_id(user)};")
    # SQLite's comparison ignores case.
    return [row for row in database.rows(query) if row.conversation_id.endswith(ending)]


def move_rows(database: Database, table: Table, conversation_ids: Iterable[str], workflow_id: str) -> None:
    """Puts the rows of these conversations under another workflow's id."""
    for each in set(conversation_ids):
        moving = update(table).filter_by(conversation_id=each)
        database.change(moving.values(conversation_id=moved_to(each, workflow_id)))


class Conversations:
    def __init__(self, checkpoints: ConversationCheckpoints, database: Database) -> None:
        self._checkpoints = checkpoints
        self._saver = checkpoints.saver
        self._database = database
        self.recall = Recall(database)

    def thread_id(self, conversation_id: str, node_id: str) -> str:
        """The first node to ask keeps the bare id for good; any other gets its own.

        A thread keeps its id when its conversation is moved, so both can be taken. A number is then added.
        """
        own = node_thread_id(conversation_id, node_id)
        for candidate in chain([conversation_id, own], (f"{own}##{number}" for number in count(2))):
            if known := self.known_thread_id(conversation_id, node_id):
                return known
            claim: dict[str, Any] = {"id": candidate, "conversation_id": conversation_id, "node_id": node_id}
            claim |= {"workflow_id": workflow_of(conversation_id), "claimed_at": time.time()}
            if self._database.put(threads, claim, replace=False):
                break
        return candidate

    def has_moved(self, thread_id: str, conversation_id: str) -> bool:
        """Whether a thread that is named after this conversation now belongs to another."""
        query = select(threads.c.id).where(threads.c.id == thread_id, threads.c.conversation_id != conversation_id)
        return self._database.first(query) is not None

    def known_thread_id(self, conversation_id: str, node_id: str) -> str | None:
        row = self._database.first(_OWN_THREAD, conversation=conversation_id, node=node_id)
        return str(row.id) if row else None

    def thread_ids(self, conversation_id: str) -> list[str]:
        query = select(threads.c.id).where(threads.c.conversation_id == conversation_id)
        return [row.id for row in self._database.rows(query)]

    def threads_of(self, workflow_id: str, user: str | None = None) -> Sequence[Any]:
        """Rows with `id`, `conversation_id` and `node_id`. They outlast a conversation's pruned runs."""
        if user is not None:
            return rows_of_workflow(self._database, threads, workflow_id, user)
        return self._database.rows(select(threads).filter_by(workflow_id=workflow_id))

    def remembered(self, workflow_id: str, search: str = "") -> Iterator[str]:
        """The conversations that have a thread, the newest first. Those without the ASCII words are left out."""
        words = [encode_id(word) for word in search.split() if word.isascii()]
        has_words = (threads.c.conversation_id.icontains(word, autoescape=True) for word in words)
        wanted = (threads.c.workflow_id == workflow_id, *has_words)
        return LatestFirst(threads.c.conversation_id, threads.c.claimed_at, *wanted).read(self._database)

    def has_any(self, workflow_id: str) -> bool:
        return self._database.first(select(threads.c.id).filter_by(workflow_id=workflow_id).limit(1)) is not None

    def move(self, workflow_id: str, new_id: str) -> None:
        """Inside a transaction. Threads keep their ids, because their checkpoints may be in another file."""
        move_rows(self._database, threads, (row.conversation_id for row in self.threads_of(workflow_id)), new_id)
        self._database.change(update(threads).filter_by(workflow_id=workflow_id).values(workflow_id=new_id))

    def release(self, conversation_id: str) -> None:
        """For when all its threads are cleared: the next node to ask gets the bare id."""
        self._database.change(delete(threads).where(threads.c.conversation_id == conversation_id))

    def files(self, thread_id: str) -> TableFiles:
        return TableFiles(self._database, f"thread:{thread_id}")

    def load(self, thread_id: str) -> History:
        saved = self._saver.get_tuple(_config(thread_id))
        if saved is None:
            return History()
        if "deepnode_format" not in saved.metadata:
            return History(replayed_messages(self._saver, saved))
        metadata = dict(saved.metadata)
        if metadata["deepnode_format"] != _FORMAT:
            raise StorageError(f"A newer deepnode saved the conversation '{thread_id}'. Upgrade deepnode.")
        messages = saved.checkpoint["channel_values"].get("messages", [])
        recorded: Any = metadata.get("deepnode_exposure")
        exposure = None if recorded is None else Exposure.from_stored(recorded)
        return History(messages, str(metadata.get("execution_id")), exposure)

    def last_used(self, thread_id: str) -> float | None:
        """When its last turn was saved, in seconds since 1970. None if it holds none."""
        saved = self._saver.get_tuple(_config(thread_id))
        return datetime.fromisoformat(saved.checkpoint["ts"]).timestamp() if saved else None

    def save(self, thread_id: str, history: History) -> None:
        checkpoint = empty_checkpoint()
        checkpoint["channel_values"] = {"messages": history.messages}
        checkpoint["channel_versions"] = {"messages": self._saver.get_next_version(None, None)}
        exposure = history.exposure and history.exposure.as_stored()
        ours = {"deepnode_format": _FORMAT, "execution_id": history.saved_by, "deepnode_exposure": exposure}
        metadata = cast(CheckpointMetadata, {"source": "update", "step": 0, "parents": {}, **ours})
        self._checkpoints.replace(_config(thread_id), checkpoint, metadata)

    def clear(self, thread_id: str, *, keeps_recall: bool = False) -> None:
        if not keeps_recall:
            self.recall.forget_thread(thread_id)
        if keeps_recall and self.recall.has_any(thread_id):
            self.save(thread_id, History([], ""))  # Pruning and retention go by its time.
        else:
            self._saver.delete_thread(thread_id)
        self.files(thread_id).delete("/")
