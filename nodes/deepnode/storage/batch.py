"""Writes that share a commit with the next one that has to be waited for.

The batches of one queue share their pending writes, so a run's events, journal and checkpoints always agree.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from typing import Any, TypeVar

from deepnode.spec.errors import StorageError
from deepnode.storage.database import Database

T = TypeVar("T")
Write = Callable[[], object]

_TIMER_RESOLUTION = 0.001


@dataclass(slots=True)
class _Entry:
    owner: "Batch"
    write: Callable[..., object]
    item: object = None
    is_settled: bool = False
    added_at: float = field(default_factory=time.monotonic)


class Pending(list[_Entry]):
    """Anyone adds to it, and only the queue's jobs take from its start."""


class Batch:
    """Stores its writes in order. When the storage fails they are kept, and the next attempt begins with them."""

    def __init__(
        self, database: Database, call: Callable[..., Awaitable[Any]], pending: Pending, seconds: float
    ) -> None:
        self._database = database
        self._call = call
        self._pending = pending
        self._seconds = seconds
        self._timer: asyncio.TimerHandle | None = None
        self._timed: asyncio.Task[None] | None = None
        self._is_closed = False

    def attach(self, write: Write) -> None:
        """From any thread. It waits for the next commit, whenever that is."""
        if not self._is_closed:
            self._pending.append(_Entry(self, write))

    def add(self, write: Write) -> None:
        """It is stored by the next `store`, which follows within `seconds` at the latest."""
        self.attach(write)
        self._start_timer()

    def collect(self, write_all: Callable[[list[T]], object], item: T) -> None:
        """Like `add`. At the end of a commit, `write_all` is given all of its items at once."""
        if not self._is_closed:
            self._pending.append(_Entry(self, write_all, item))
        self._start_timer()

    async def store(self, write: Write | None = None) -> None:
        if write:
            self.attach(write)
        if self._pending:
            await self.then(lambda: None)

    async def then(self, work: Callable[[], Any]) -> Any:
        """Stores what there is, and does blocking work straight after."""
        self._stop_timer()
        # Taken here, as the storage's thread could look between two writes that belong together.
        entries = self._pending.copy()

        def store_and_work() -> Any:
            self._commit([entry for entry in entries if not entry.is_settled])
            del self._pending[: len(list(takewhile(lambda entry: entry.is_settled, self._pending)))]
            return work()

        return await self._call(store_and_work)

    def _commit(self, entries: list[_Entry]) -> None:
        if not entries:
            return
        collected: defaultdict[Callable[..., object], list[_Entry]] = defaultdict(list)
        with self._database.transaction():
            for entry in entries:
                if entry.item is None:
                    _attempt(entry.write, [entry])
                else:
                    collected[entry.write].append(entry)
            for write_all, group in collected.items():
                _attempt(partial(write_all, [entry.item for entry in group]), group)
            self._database.after_commit(partial(_settle, entries))

    async def close(self) -> None:
        """Stores what it can. Nothing is written later, when the lock that guards the writes is gone."""
        self._is_closed = True
        self._stop_timer()
        try:
            await self._store_if_possible()
        finally:
            _settle([entry for entry in self._pending.copy() if entry.owner is self])

    def _start_timer(self) -> None:
        if not (self._timer or self._is_closed):
            self._timer = asyncio.get_running_loop().call_later(self._seconds, self._on_time)

    def _on_time(self) -> None:
        self._timer = None
        if (oldest := self._oldest_unstored()) is None:
            return
        # Another batch's commit may have taken along what the timer was set for.
        if (seconds_left := oldest.added_at + self._seconds - time.monotonic()) > _TIMER_RESOLUTION:
            self._timer = asyncio.get_running_loop().call_later(seconds_left, self._on_time)
        else:
            self._timed = asyncio.create_task(self._store_if_possible())

    def _oldest_unstored(self) -> _Entry | None:
        return next((entry for entry in self._pending.copy() if entry.owner is self and not entry.is_settled), None)

    async def _store_if_possible(self) -> None:
        if self._oldest_unstored():
            with suppress(StorageError):
                await self.store()

    def _stop_timer(self) -> None:
        if timer := self._timer:
            timer.cancel()
        self._timer = None


def _attempt(write: Write, entries: list[_Entry]) -> None:
    try:
        write()
    except StorageError:
        raise
    except Exception:
        _settle(entries)  # What can never be stored would hold up all that follows it.
        raise


def _settle(entries: list[_Entry]) -> None:
    for entry in entries:
        entry.is_settled = True
