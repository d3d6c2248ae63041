"""A run's stored events, for any number of readers. They see only what is stored."""

import json
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import bindparam, func, select

from deepnode.runs import topics
from deepnode.runs.events.writer import EventWriter
from deepnode.runs.records import Activity, RunRecords
from deepnode.spec.errors import StorageError
from deepnode.storage.changes import code_of
from deepnode.storage.storage import Storage
from deepnode.storage.tables import run_events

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
        self._changes = storage.database.changes
        self._at_work: set[str] = set()
        self.is_closing = False

    def close(self) -> None:
        """Ends all waiting, as open streams would hold a shutdown up."""
        self.is_closing = True
        self._changes.wake_all()

    @contextmanager
    def at_work(self, run_id: str) -> Iterator[None]:
        """Meanwhile, the database need not be asked whether it has settled."""
        self._at_work.add(run_id)
        try:
            yield
        finally:
            self._at_work.discard(run_id)
            self._changes.hear([code_of(topics.of_settling(run_id))])

    def writer(self, run_id: str, conversation_id: str) -> EventWriter:
        return EventWriter(self._storage, run_id, conversation_id)

    async def follow(
        self, run_id: str, after: int = 0, *, is_for_owner: bool = False
    ) -> AsyncIterator[tuple[int, str]]:
        """Each event's number and JSON, until the run has ended or waits. It outlasts a storage failure.

        Once a person has taken over, only the owner gets any more of what the agent wrote.
        """
        with self._changes.watch(topics.of_run(run_id)) as watch:
            while not self.is_closing:
                try:
                    activity, page, has_more = await self._storage.call(self._read, run_id, after)
                except StorageError:
                    watch.retry_soon()
                else:
                    for after, event in page:
                        if is_for_owner or not activity.is_silenced or json.loads(event)["type"] != "token":
                            yield after, event
                    if has_more:
                        continue
                    if not activity.is_active:
                        return
                await watch.changed()

    async def until_idle(self, run_id: str) -> None:
        with self._changes.watch(topics.of_settling(run_id)) as watch:
            while not (self.is_closing or watch.has_heard):
                try:
                    if run_id not in self._at_work and not await self._storage.call(self._records.is_active, run_id):
                        return
                except StorageError:
                    watch.retry_soon()
                await watch.changed()

    def questions_of(self, run_id: str) -> dict[str, str]:
        """Blocking. By id: the questions that a run has asked, answered or not."""
        asked = run_events.c.event.contains('"question"')
        rows = self._database.rows(select(run_events.c.event).where(run_events.c.run_id == run_id, asked))
        events = (json.loads(row.event) for row in rows)
        return {each["question"]["id"]: each["question"]["question"] for each in events if each["type"] == "question"}

    def _read(self, run_id: str, after: int) -> tuple[Activity, Sequence[Any], bool]:
        # The status first: a run's last events are stored with its change.
        activity, last, room = self._records.activity(run_id), after, _PAGE_CHARACTERS
        sizes = self._database.rows(_SIZES, run=run_id, after=after)
        for number, size in sizes:
            if room > 0:
                last, room = number, room - size
        page = self._database.rows(_EVENTS, run=run_id, after=after, last=last) if sizes else ()
        return activity, page, room <= 0 or len(page) == _PAGE
