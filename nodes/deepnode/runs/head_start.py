"""A run's way from the request that saves it to a worker in the same process, which then has nothing to load."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Protocol

from deepnode.runs.records import SavedRun
from deepnode.storage.locks import HeldLock
from deepnode.workflow.building import BuiltWorkflow


class LocalWorker(Protocol):
    def is_free_for(self, conversation_id: str, *, is_urgent: bool) -> bool:
        """Whether it could begin on a run of this conversation at once."""

    def start(self, conversation_id: str, work: Callable[[], Awaitable[None]], *, is_urgent: bool) -> None:
        """For a conversation that it is free for. Whatever is woken there meanwhile follows this work."""


@dataclass(frozen=True)
class HeadStart:
    """The worker has it before the run is saved, so no stop and no later message can slip in between."""

    run_id: str
    lock: HeldLock
    built: BuiltWorkflow
    _begun: asyncio.Future[SavedRun | None] = field(default_factory=asyncio.Future)

    def complete(self, begun: SavedRun | None) -> None:
        """None if the run was refused, or has to queue."""
        if not self._begun.done():
            self._begun.set_result(begun)

    async def begun(self) -> SavedRun | None:
        return await self._begun
