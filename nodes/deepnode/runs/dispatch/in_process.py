"""One process does all the work, with a task for each busy conversation that there is room for."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import Context
from functools import partial

from deepnode.runs.dispatch.base import SERVER_DRAIN_SECONDS, Dispatcher
from deepnode.spec.errors import StorageError
from deepnode.storage.storage import Storage

# By whether a person waits for them. Each run holds about three files open.
_AT_ONCE = {True: 200, False: 40}


class InProcessDispatcher(Dispatcher):
    """Its process holds the server lock."""

    def __init__(self, storage: Storage) -> None:
        super().__init__(storage, worker=self)
        self._draining: dict[str, asyncio.Task[None]] = {}
        self._at_work: Counter[bool] = Counter()
        self._woken: dict[bool, dict[str, None]] = {True: {}, False: {}}
        """By urgency, in order: the conversations that wait for a task."""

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
        for conversation_id, is_urgent in (await self._storage.call(self._queues.busy)).items():
            if conversation_id not in self._draining:
                self._woken[is_urgent][conversation_id] = None
        self._start_woken()

    async def _wake(self, conversation_id: str, /, *, is_urgent: bool) -> None:
        self._woken[is_urgent][conversation_id] = None
        self._start_woken()

    def _start_woken(self) -> None:
        for is_urgent, woken in self._woken.items():
            while self._has_room(is_urgent=is_urgent):
                if (next_id := next((each for each in woken if each not in self._draining), None)) is None:
                    break
                del woken[next_id]
                self.start(next_id, partial(self._advance, next_id, is_urgent), is_urgent=is_urgent)

    def _has_room(self, *, is_urgent: bool) -> bool:
        return not self._is_closing and self._at_work[is_urgent] < _AT_ONCE[is_urgent]

    def is_free_for(self, conversation_id: str, *, is_urgent: bool) -> bool:
        return self._has_room(is_urgent=is_urgent) and conversation_id not in self._draining

    def start(self, conversation_id: str, work: Callable[[], Awaitable[None]], *, is_urgent: bool) -> None:
        def make_room(_task: object) -> None:
            del self._draining[conversation_id]
            self._at_work[is_urgent] -= 1
            self._start_woken()

        self._at_work[is_urgent] += 1
        # A run may wake another, which must not take on its locks or count as its work.
        self._draining[conversation_id] = asyncio.create_task(self._do(work), context=Context())
        self._draining[conversation_id].add_done_callback(make_room)

    async def _do(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
            self._trouble = ""
        except StorageError as error:
            self._warn(error)
