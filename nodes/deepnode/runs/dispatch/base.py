"""Works off the saved runs in the background: conversations side by side, and people's first."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager

from deepnode.runs.dispatch.prebuilding import keep_prebuilding
from deepnode.runs.head_start import LocalWorker
from deepnode.runs.history.objects import Readiness
from deepnode.runs.service import Runs
from deepnode.spec.errors import StorageError
from deepnode.storage.storage import Storage

logger = logging.getLogger("deepnode")

SERVER_DRAIN_SECONDS = 3
_SWEEP_SECONDS = 2


class Dispatcher(ABC):
    """A subclass decides which process advances a conversation, and when."""

    def __init__(self, storage: Storage, *, works: bool = True, worker: LocalWorker | None = None) -> None:
        self._works = works
        self.runs = Runs(storage, self._wake, works=works, worker=worker)
        self._storage = storage
        self._queues = self.runs.records.queues
        self._is_closing = False
        self._trouble = ""

    @abstractmethod
    def running(self) -> AbstractAsyncContextManager[None]:
        """A run that is cut off at the end stays as it is saved, and goes on in the next process."""

    @abstractmethod
    async def _wake(self, conversation_id: str, /, *, is_urgent: bool) -> None:
        """Has the conversation advanced soon."""

    @abstractmethod
    async def _sweep(self) -> None:
        """Wakes what a crash, a storage failure or another process left."""

    async def readiness(self) -> Readiness:
        def look() -> Readiness:
            queued, oldest = self._queues.backlog()
            waited = max(time.time() - oldest, 0) if oldest else 0
            counts = {"queued": queued, "postponed": self._queues.postponed()}
            return Readiness(database=True, worker=self._has_worker(), oldest_seconds=round(waited, 1), **counts)

        try:
            return await self._storage.call_in("readiness", look)
        except StorageError as error:
            self._warn(error)
            return Readiness(database=False)

    def _has_worker(self) -> bool:
        """Blocking."""
        return self._works and not self._is_closing

    async def _sweep_and_prebuild(self) -> None:
        await asyncio.gather(
            self._storage.database.listen(self._storage.call),
            self._keep_sweeping(),
            *([keep_prebuilding(self._storage, self.runs)] if self._works else []),
        )

    async def _keep_sweeping(self) -> None:
        while True:
            try:
                await self._storage.call(self.runs.enforce_time_limits)
                await self._sweep()
            except StorageError as error:
                self._warn(error)
            await asyncio.sleep(_SWEEP_SECONDS)

    def _warn(self, error: StorageError) -> None:
        """An outage is logged once, however often work is tried again during it."""
        if str(error) != self._trouble:
            logger.warning("%s", error)
        self._trouble = str(error)

    async def _advance(self, conversation_id: str, is_urgent: bool = True) -> None:
        """Works off the conversation's queue until it is empty, has to wait, or is another process's."""
        try:
            while not self._is_closing and (queue := await self._storage.call(self._queues.of, conversation_id)):
                if not queue[0].can_go_on:
                    return None
                if is_urgent and not queue[0].is_urgent:  # It must not take a person's place.
                    return await self._wake(conversation_id, is_urgent=False)
                if not await self.runs.try_work(queue[0].id):
                    return None
                self._trouble = ""
                if len(queue) == 1:
                    return None  # Whatever has come since has woken the conversation again.
        except StorageError as error:
            self._warn(error)
