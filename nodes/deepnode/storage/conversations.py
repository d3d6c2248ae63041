"""Remembered conversations: one whole checkpoint per thread in checkpoints.db."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointMetadata, empty_checkpoint
from langgraph.checkpoint.sqlite import SqliteSaver
from sqlalchemy import delete, select

from deepnode.spec.errors import StorageError
from deepnode.spec.identity import node_thread_id
from deepnode.storage.database import Database, connect, explaining_failures
from deepnode.storage.deltas import replayed_messages
from deepnode.storage.files import TableFiles
from deepnode.storage.tables import threads

_FORMAT = 1
_LATEST = "SELECT max(checkpoint_id), metadata FROM checkpoints WHERE thread_id = ? AND checkpoint_ns = ''"


@dataclass(frozen=True)
class History:
    messages: list[AnyMessage] = field(default_factory=list)
    saved_by: str | None = None
    """The execution whose turn is the last in it. None if it is empty, or a host's own agent wrote it last."""


def _config(thread_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": ""}}


class Conversations:
    def __init__(self, path: Path, database: Database) -> None:
        self._path = path
        self._database = database
        self._saver = SqliteSaver(connect(path))
        self._saver.setup()

    def thread_id(self, conversation_id: str, node_id: str) -> str:
        """The first node to ask keeps the bare id for good; any other gets its own."""
        known = (threads.c.conversation_id == conversation_id) & (threads.c.node_id == node_id)
        for candidate in (conversation_id, node_thread_id(conversation_id, node_id)):
            if row := self._database.first(select(threads.c.id).where(known)):
                return str(row.id)
            claim = {"id": candidate, "conversation_id": conversation_id, "node_id": node_id}
            if self._database.put(threads, claim, replace=False):
                break
        return candidate

    def thread_ids(self, conversation_id: str) -> list[str]:
        query = select(threads.c.id).where(threads.c.conversation_id == conversation_id)
        return [row.id for row in self._database.rows(query)]

    def release(self, conversation_id: str) -> None:
        """For when all its threads are cleared: the next node to ask gets the bare id."""
        self._database.change(delete(threads).where(threads.c.conversation_id == conversation_id))

    def files(self, thread_id: str) -> TableFiles:
        return TableFiles(self._database, f"thread:{thread_id}")

    def load(self, thread_id: str) -> History:
        with explaining_failures(self._path):
            saved = self._saver.get_tuple(_config(thread_id))
            if saved is None:
                return History()
            if "deepnode_format" not in saved.metadata:
                return History(replayed_messages(self._saver, saved))
        metadata = dict(saved.metadata)
        if metadata["deepnode_format"] != _FORMAT:
            raise StorageError(f"A newer deepnode saved the conversation '{thread_id}'. Upgrade deepnode.")
        messages = saved.checkpoint["channel_values"].get("messages", [])
        return History(messages, str(metadata.get("execution_id")))

    def save(self, thread_id: str, messages: list[AnyMessage], execution_id: str) -> None:
        checkpoint = empty_checkpoint()
        checkpoint["channel_values"] = {"messages": messages}
        checkpoint["channel_versions"] = {"messages": self._saver.get_next_version(None, None)}
        ours = {"deepnode_format": _FORMAT, "execution_id": execution_id}
        metadata = cast(CheckpointMetadata, {"source": "update", "step": 0, "parents": {}, **ours})
        with explaining_failures(self._path):
            with self._saver.cursor(transaction=False) as cursor:
                latest, written_by = cursor.execute(_LATEST, (thread_id,)).fetchone()
            # Reusing the id replaces the row in one step, so a thread's storage does not grow with its turns.
            # What a host's own agent wrote is left as it is.
            if latest and "deepnode_format" in json.loads(written_by or "{}"):
                checkpoint["id"] = latest
            self._saver.put(_config(thread_id), checkpoint, metadata, checkpoint["channel_versions"])

    def clear(self, thread_id: str) -> None:
        with explaining_failures(self._path):
            self._saver.delete_thread(thread_id)
        self.files(thread_id).delete("/")

    def close(self) -> None:
        self._saver.conn.close()
