"""A run's stored events, for any number of readers. They see only what is stored."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from weakref import WeakValueDictionary

from sqlalchemy import bindparam, func, select

from deepnode.runs.events.writer import EventWriter
from deepnode.runs.records import RunRecords
from deepnode.spec.errors import StorageError
from deepnode.storage.storage import Storage
from deepnode.storage.tables import run_events

# How soon a reader notices what was not announced to it.
_POLL_SECONDS = 0.5
# A reader that has stopped reading holds one page.
_PAGE = 200
_PAGE_CHARACTERS = 100_000

_UNREAD = (run_events.c.run_id == bindparam("run")) & (run_events.c.number > bindparam("after"))
_SIZES = select(run_events.c.number, func.length(run_events.c.event)).where(_UNREAD).order_by("number").limit(_PAGE)
_EVENTS = (
    select(run_events.c.number, run_events.c.event)
    .where(_UNREAD, run_events.c.number <= bindparam("last"))
    .order_by("number")
)


class EventLog:
    def __init__(self, storage: Storage, records: RunRecords) -> None:
        self._storage = storage
        self._database = storage.database
        self._records = records
        self._changed: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self._settled: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self._at_work: set[str] = set()
        self.is_closing = False

    @contextmanager
    def at_work(self, run_id: str) -> Iterator[None]:
        """Until its writer says that it has settled, the database need not be asked."""
        self._at_work.add(run_id)
        try:
            yield
        finally:
            self._at_work.discard(run_id)

    def hear(self, news: str) -> None:
        """From a writer in this process or another: a run's id, with a "." after it once it ends or waits."""
        if news.endswith("."):
            self._at_work.discard(news.removesuffix("."))
        for signals in (self._changed, self._settled) if news.endswith(".") else (self._changed,):
            if signal := signals.pop(news.removesuffix("."), None):
                signal.set()

    def writer(self, run_id: str, conversation_id: str) -> EventWriter:
        return EventWriter(self._storage, run_id, conversation_id, self.hear)

    async def follow(self, run_id: str, after: int = 0) -> AsyncIterator[tuple[int, str]]:
        """Each event's number and JSON, until the run has ended or waits. It outlasts a storage failure."""
        while not self.is_closing:
            changed = self._changed.setdefault(run_id, asyncio.Event())
            with suppress(StorageError):
                is_active, page, has_more = await self._storage.call(self._read, run_id, after)
                for after, event in page:
                    yield after, event
                if has_more:
                    continue
                if not is_active:
                    return
            await _until(changed)

    async def until_idle(self, run_id: str) -> None:
        while not self.is_closing:
            settled = self._settled.setdefault(run_id, asyncio.Event())
            with suppress(StorageError):
                if run_id not in self._at_work and not await self._storage.call(self._records.is_active, run_id):
                    return
            await _until(settled)
            if settled.is_set():
                return

    def questions_of(self, run_id: str) -> dict[str, str]:
        """Blocking. By id: the questions that a run has asked, answered or not."""
        asked = run_events.c.event.contains('"question"')
        rows = self._database.rows(select(run_events.c.event).where(run_events.c.run_id == run_id, asked))
        events = (json.loads(row.event) for row in rows)
        return {each["question"]["id"]: each["question"]["question"] for each in events if each["type"] == "question"}

    def _read(self, run_id: str, after: int) -> tuple[bool, Sequence[Any], bool]:
        # The status first: a run's last events are stored with its change.
        is_active, last, room = self._records.is_active(run_id), after, _PAGE_CHARACTERS
        sizes = self._database.rows(_SIZES, run=run_id, after=after)
        for number, size in sizes:
            if room > 0:
                last, room = number, room - size
        page = self._database.rows(_EVENTS, run=run_id, after=after, last=last) if sizes else ()
        return is_active, page, room <= 0 or len(page) == _PAGE


async def _until(signal: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_POLL_SECONDS):
            await signal.wait()
