"""Writes that share a commit with the next one that has to be waited for."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from deepnode.spec.errors import StorageError
from deepnode.storage.database import Database

Write = Callable[[], object]


class Batch:
    """Stores its writes in order. When the storage fails they are kept, and the next attempt begins with them."""

    def __init__(
        self, database: Database, call: Callable[..., Awaitable[Any]], seconds: float, companion: Write | None
    ) -> None:
        """`call` does one piece of work at a time. `companion` is part of every commit."""
        self._companion = companion
        self._database = database
        self._call = call
        self._seconds = seconds
        self._writes: list[Write] = []
        self._timer: asyncio.TimerHandle | None = None
        self._timed: asyncio.Task[None] | None = None
        self._is_closed = False

    def add(self, write: Write) -> None:
        """It is stored by the next `store`, which follows within `seconds` at the latest."""
        if not self._is_closed:
            self._writes.append(write)
            self._timer = self._timer or asyncio.get_running_loop().call_later(self._seconds, self._on_time)

    async def store(self, write: Write | None = None) -> None:
        if write and not self._is_closed:
            self._writes.append(write)
        if self._writes:
            await self.then(lambda: None)

    async def then(self, work: Callable[[], Any]) -> Any:
        """Stores what there is, and does blocking work straight after."""
        self._stop_timer()

        def store_and_work() -> Any:
            if writes := self._writes.copy():
                with self._database.transaction():
                    for write in writes:
                        self._attempt(write)
                    if self._companion:
                        self._companion()
                del self._writes[: len(writes)]
            return work()

        return await self._call(store_and_work)

    def _attempt(self, write: Write) -> None:
        try:
            write()
        except StorageError:
            raise
        except Exception:
            # What can never be stored would hold up all that follows it.
            self._writes.remove(write)
            raise

    async def close(self) -> None:
        """Stores what it can. Nothing is written later, when the lock that guards the writes is gone."""
        self._is_closed = True
        self._stop_timer()
        await self._store_if_possible()

    def _on_time(self) -> None:
        self._timer = None
        self._timed = asyncio.create_task(self._store_if_possible())

    async def _store_if_possible(self) -> None:
        with suppress(StorageError):
            await self.store()

    def _stop_timer(self) -> None:
        if timer := self._timer:
            timer.cancel()
        self._timer = None
