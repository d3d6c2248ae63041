"""Stores one run's events and model requests: with each commit of the run, and a few times a second."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any, cast, get_args

from pydantic import TypeAdapter
from sqlalchemy import bindparam, func, insert, or_, select

from deepnode.runs import topics
from deepnode.runs.events.model_requests import RequestWriter, SentRequest, as_json
from deepnode.runs.events.open_spans import Boundary, OpenSpans
from deepnode.spec.events import Decided, Event, NodeFinished, Outcome, RunStatus, Token
from deepnode.spec.steps import StepResult
from deepnode.storage.database import Database
from deepnode.storage.storage import Storage
from deepnode.storage.tables import run_events

_BATCH_SECONDS = 0.04

_OF_RUN = run_events.c.run_id == bindparam("run")
_LAST_NUMBER = select(func.max(run_events.c.number)).where(_OF_RUN)
_ADD_EVENTS = insert(run_events)
_IS_BOUNDARY = or_(
    *(run_events.c.event.contains(f'"type":"{kind.model_fields["type"].default}"') for kind in get_args(Boundary))
)
_BOUNDARIES = select(run_events.c.event).where(_OF_RUN, _IS_BOUNDARY).order_by(run_events.c.number)


class EventWriter:
    """Its user holds the run's lock."""

    def __init__(self, storage: Storage, run_id: str, conversation_id: str) -> None:
        self._database = storage.database
        self._run_id = run_id
        self._requests = RequestWriter(storage.database, run_id, conversation_id)
        self._open_spans = OpenSpans()
        self._outcome: Outcome | None = None
        self._last_number: int | None = None
        # Of the events that are pending: how many were in the last attempt, and how many are stored all the same.
        self._unconfirmed = self._stored_unawares = 0
        self.batch = storage.batch(_BATCH_SECONDS)

    async def catch_up(self, saved: Mapping[str, StepResult]) -> None:
        """For a run that has begun before."""

        def read() -> None:
            parse = TypeAdapter[Boundary](Boundary).validate_json
            for row in self._database.rows(_BOUNDARIES, run=self._run_id):
                self._open_spans.see(parse(row.event))

        await self.batch.then(read)
        for event in list(self._open_spans.unreported({node: result.status for node, result in saved.items()})):
            self.add(event)

    def add(self, event: Event) -> None:
        if isinstance(event, Decided) and self._open_spans.knows(event):
            return
        if not isinstance(event, Token):
            if isinstance(event, NodeFinished) and event.status != "waiting":
                for ending in self._open_spans.calls_of(event.node):
                    self.add(ending.model_copy(update={"at": event.at}))
            self._open_spans.see(event)
        self.batch.collect(self._store_events, event)

    def keep_request(self, call_id: str, messages: Sequence[Any], tools: Sequence[Any]) -> None:
        self.batch.attach(partial(self._requests.store, SentRequest(call_id, [tools, *messages])))

    async def conclude(self, status: Outcome, ending: Callable[[], Outcome]) -> None:
        """`ending` ends or pauses the run. It returns the status, which is another if a person has just taken over."""

        def end() -> None:
            self._outcome = ending()

        for node_id in self._open_spans.open_nodes() if status != "waiting" else ():
            self.add(NodeFinished(node=node_id, status=status))
        self.add(RunStatus(status=status))
        try:
            await self.batch.store(end)
        finally:
            await self.batch.close()

    def _store_events(self, events: Sequence[Event]) -> None:
        if self._outcome:  # A commit stores its events last, so after the ending.
            events = [*events[:-1], RunStatus(status=self._outcome, at=events[-1].at)]
        if self._last_number is None or self._unconfirmed:
            found = self._database.first(_LAST_NUMBER, run=self._run_id)[0] or 0
            if self._unconfirmed and found != self._last_number:  # A commit that seemed to fail was stored.
                self._stored_unawares = self._unconfirmed
            self._last_number = found
        last, self._unconfirmed = self._last_number, len(events)
        rows = [
            {"run_id": self._run_id, "number": number, "event": as_json(event)}
            for number, event in enumerate(_with_tokens_joined(events[self._stored_unawares :]), last + 1)
        ]

        def note_stored() -> None:
            self._last_number, self._unconfirmed, self._stored_unawares = last + len(rows), 0, 0

        with self._database.transaction():
            self._database.change_each(_ADD_EVENTS, rows)
            self._database.announce(topics.of_run(self._run_id))
            self._database.after_commit(note_stored)


def _with_tokens_joined(events: Sequence[Event]) -> Iterator[Event]:
    for speaker, group in groupby(events, lambda event: isinstance(event, Token) and (event.node, event.lane)):
        if speaker:
            tokens = cast(list[Token], list(group))
            yield tokens[0].model_copy(update={"text": "".join(token.text for token in tokens)})
        else:
            yield from group


def append_events(database: Database, run_id: str, events: Sequence[Event]) -> None:
    """Blocking. For a run that nobody is working on, inside a transaction that holds its row."""
    last = database.first(_LAST_NUMBER, run=run_id)[0] or 0
    for number, event in enumerate(events, last + 1):
        database.change(_ADD_EVENTS, run_id=run_id, number=number, event=as_json(event))
    database.announce(topics.of_run(run_id))
