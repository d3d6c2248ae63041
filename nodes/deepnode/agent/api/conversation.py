"""One user's conversation with a workflow, for a host that has no built node at hand."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AnyMessage

from deepnode.agent.api.blocking import run_blocking
from deepnode.agent.execution.input import adopted
from deepnode.agent.execution.journal import Journal
from deepnode.spec.identity import Speaker
from deepnode.spec.storage_handle import StorageHandle
from deepnode.storage.storage import Storage, shared_storage, storage_behind


@dataclass(frozen=True)
class Waiting:
    """An execution that waits for decisions or answers."""

    node_id: str
    execution_id: str
    is_remembered: bool
    """Whether it began with memory on."""
    messages: list[AnyMessage]
    """Its input."""
    approvals: list[dict[str, Any]]
    usage: dict[str, Any]
    """So far. The result of resuming it includes this."""
    questions: list[dict[str, Any]] = field(default_factory=list)


class Conversation:
    """That of the state's `user_context`, over all nodes of the workflow."""

    def __init__(
        self,
        state: Mapping[str, Any],
        *,
        workflow_id: str | int = "default",
        storage: Storage | StorageHandle | None = None,
    ) -> None:
        self._id = Speaker.of(state).conversation_id(str(workflow_id))
        self._storage = storage_behind(storage) if storage else shared_storage()

    def messages(self) -> list[AnyMessage]:
        """What the first node with memory on remembers. A turn joins it when it ends."""
        first = min(self._own({self._id, *self._thread_ids()}), key=len, default=None)
        return adopted(self._storage.conversations.load(first)).messages if first else []

    def waiting(self) -> list[Waiting]:
        """With memory on or off, in the order in which they paused."""
        return run_blocking(self._waiting())

    def forget(self) -> None:
        """Clears every node's memory and attachments, and what waits. A turn that is running goes first."""
        for slot in {*self._thread_ids(), *self._slots()}:
            run_blocking(self._storage.clear_thread(slot))
        self._storage.conversations.release(self._id)

    def _thread_ids(self) -> list[str]:
        return self._storage.conversations.thread_ids(self._id)

    def _slots(self) -> set[str]:
        return self._own({self._id, *self._storage.executions.slots_starting(f"{self._id}#")})

    def _own(self, slots: set[str]) -> set[str]:
        """Not those of a deleted workflow that had the same id."""
        return {slot for slot in slots if not self._storage.conversations.has_moved(slot, self._id)}

    async def _waiting(self) -> list[Waiting]:
        storage, found = self._storage, []
        slots = await storage.call(self._slots)
        records = [record for slot in slots for record in await storage.call(storage.executions.in_slot, slot, "")]
        paused = [record for record in records if record.status == "waiting"]
        for record in sorted(paused, key=lambda record: record.paused_at or 0):
            journal = Journal(storage, record.id)
            await journal.load()
            if pause := journal.pending():
                waiting = Waiting(
                    node_id=pause.requests[0].node,
                    execution_id=record.host_id,
                    is_remembered=record.data["thread_id"] is not None,
                    messages=record.data["messages"],
                    approvals=[approval.model_dump() for approval in pause.approvals],
                    usage=journal.usage().model_dump(),
                    questions=[question.model_dump() for question in pause.questions],
                )
                found.append(waiting)
        return found
