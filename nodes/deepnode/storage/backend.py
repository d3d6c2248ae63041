"""What a kind of database provides: SQLite files in the data directory, or a PostgreSQL server."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, Checkpoint, CheckpointMetadata

from deepnode.storage.database import Database
from deepnode.storage.locks import Locks


class ConversationCheckpoints(Protocol):
    """Where each conversation's one checkpoint is."""

    @property
    def saver(self) -> BaseCheckpointSaver[Any]: ...

    def replace(self, thread: RunnableConfig, checkpoint: Checkpoint, metadata: CheckpointMetadata) -> None:
        """In one step, and so that a thread's storage does not grow with its turns."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Backend:
    database: Database
    locks: Locks
    saver: BaseCheckpointSaver[Any]
    """For executions. It writes in the transaction of the thread that calls it."""
    conversations: ConversationCheckpoints
    closing: tuple[Any, ...] = ()
    """Further connections."""
    scrub: Callable[[], None] = lambda: None
    """Blocking. Clears what was deleted out of the files. A database server looks after its own."""

    def close(self) -> None:
        parts: list[Any] = [self.conversations, self.locks, self.database, *self.closing]
        for part in parts:
            part.close()
