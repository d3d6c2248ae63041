"""One process does all the work, with a task for each busy conversation."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import Context

from deepnode.runs.dispatch.base import SERVER_DRAIN_SECONDS, Dispatcher
from deepnode.spec.errors import StorageError
from deepnode.storage.storage import Storage


class InProcessDispatcher(Dispatcher):
    """Its process holds the server lock."""

    def __init__(self, storage: Storage) -> None:
        super().__init__(storage, worker=self)
        self._draining: dict[str, asyncio.Task[None]] = {}
        self._woken: set[str] = set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        sweeping = asyncio.create_task(self._sweep_and_prebuild())
        try:
            yield
        finally:
            self._is_closing = True
            sweeping.cancel()
            tasks = [sweeping, *self._draining.values()]
            await asyncio.wait(tasks, timeout=SERVER_DRAIN_SECONDS)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _sweep(self) -> None:
        for conversation_id in await self._storage.call(self._records.busy_conversations):
            if conversation_id not in self._draining:
                await self._wake(conversation_id)

    async def _wake(self, conversation_id: str) -> None:
        self._woken.add(conversation_id)
        if conversation_id not in self._draining:
            self.start(conversation_id)

    def is_free_for(self, conversation_id: str) -> bool:
        return not self._is_closing and conversation_id not in self._draining

    def start(self, conversation_id: str, work: Callable[[], Awaitable[None]] | None = None) -> None:
        # A run may wake another, which must not take on its locks or count as its work.
        self._draining[conversation_id] = asyncio.create_task(self._drain(conversation_id, work), context=Context())

    async def _drain(self, conversation_id: str, work: Callable[[], Awaitable[None]] | None) -> None:
        try:
            if work:
                await self._do(work)
            while conversation_id in self._woken:
                self._woken.remove(conversation_id)
                await self._advance(conversation_id)
        finally:
            del self._draining[conversation_id]

    async def _do(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
            self._trouble = ""
        except StorageError as error:
            self._warn(error)
