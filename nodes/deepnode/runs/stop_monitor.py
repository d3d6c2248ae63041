"""Passes on to the runs of this process what happens elsewhere: a stop, a person who takes over, or a lost lock."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import Context
from dataclasses import dataclass

from deepnode.runs import topics
from deepnode.runs.records import RunRecords
from deepnode.spec.control import StopSignal
from deepnode.spec.endings import Stop
from deepnode.spec.errors import StorageError
from deepnode.spec.handover import Takeover
from deepnode.storage.locks import HeldLock, locks_relied_on, require_locks
from deepnode.storage.storage import Storage

_SECONDS = 0.25


@dataclass(frozen=True)
class _Watched:
    stop: StopSignal
    takeover: Takeover
    locks: tuple[HeldLock, ...]
    scope: asyncio.Timeout


class StopMonitor:
    def __init__(self, storage: Storage, records: RunRecords) -> None:
        self._storage = storage
        self._records = records
        self._watched: dict[str, _Watched] = {}
        self._polling: asyncio.Task[None] | None = None

    def stop(self, run_id: str, stop: Stop) -> bool:
        """False if this process is not working on it."""
        if watched := self._watched.get(run_id):
            watched.stop.set(stop)
        return watched is not None

    async def look_for_takeovers(self) -> None:
        for run_id in await self._storage.call(self._records.running_beside_people):
            if watched := self._watched.get(run_id):
                watched.takeover.begin()

    @asynccontextmanager
    async def over(self, run_id: str, stop: StopSignal, takeover: Takeover) -> AsyncIterator[None]:
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll(), context=Context())
        if run_id in self._watched:
            raise StorageError("An attempt that lost its lock is still ending. The run goes on after it.")
        try:
            async with asyncio.timeout(None) as scope:
                self._watched[run_id] = _Watched(stop, takeover, locks_relied_on(), scope)
                yield
        except TimeoutError:
            require_locks(locks_relied_on())
            raise
        finally:
            del self._watched[run_id]

    async def _poll(self) -> None:
        with self._storage.database.changes.watch(topics.STOPS) as watch:
            watch.wake(has_heard=False)  # A stop may have come before this task began.
            while True:
                await asyncio.sleep(_SECONDS)
                if not self._watched:
                    return
                # They could store nothing more, and another process may already be going on with them.
                for watched in self._watched.values():
                    if any(lock.is_lost() for lock in watched.locks) and not watched.scope.expired():
                        watched.scope.reschedule(0)
                try:
                    if await watch.changed(0):
                        for run_id, cause in (await self._storage.call(self._records.stop_requests)).items():
                            self.stop(run_id, Stop.because(cause))
                        await self.look_for_takeovers()
                except StorageError:
                    watch.retry_soon()
