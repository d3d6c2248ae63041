"""A run's events and model requests, stored as they happen. Readers see only what is stored."""

import asyncio
import hashlib
import json
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from pydantic_core import to_json
from sqlalchemy import Connection, bindparam, func, insert, select

from deepnode.runs.records import RunRecords
from deepnode.runs.view import ModelRequest, RunMessage
from deepnode.spec.errors import NotFoundError, StorageError
from deepnode.spec.events import Event, Token
from deepnode.spec.secrets import redact
from deepnode.storage.batch import Write
from deepnode.storage.storage import Storage
from deepnode.storage.tables import request_parts, run_events, run_requests, runs

_BATCH_SECONDS = 0.04
# How soon a reader notices what was not announced to it.
_POLL_SECONDS = 0.5
_PAGE = 500

_OF_RUN = run_events.c.run_id == bindparam("run")
_EVENTS = (
    select(run_events.c.number, run_events.c.event)
    .where(_OF_RUN, run_events.c.number > bindparam("after"))
    .order_by(run_events.c.number)
    .limit(_PAGE)
)
_LAST_NUMBER = select(func.max(run_events.c.number)).where(_OF_RUN)
_ADD_EVENTS = insert(run_events)

Request = tuple[str, Sequence[Any], Sequence[Any]]


class EventLog:
    def __init__(self, storage: Storage, records: RunRecords) -> None:
        self._storage = storage
        self._database = storage.database
        self._records = records
        self._changed: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self._settled: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self.is_closing = False

    def hear(self, news: str) -> None:
        """From a writer in this process or another: a run's id, with a "." after it once it ends or waits."""
        for signals in (self._changed, self._settled) if news.endswith(".") else (self._changed,):
            if signal := signals.pop(news.removesuffix("."), None):
                signal.set()

    def writer(self, run_id: str, conversation_id: str) -> "EventWriter":
        return EventWriter(self, self._storage, run_id, conversation_id)

    async def follow(self, run_id: str, after: int = 0) -> AsyncIterator[tuple[int, str]]:
        """Each event's number and JSON, until the run has ended or waits. It outlasts a storage failure."""
        while not self.is_closing:
            changed = self._changed.setdefault(run_id, asyncio.Event())
            with suppress(StorageError):
                is_active, page = await self._storage.call(self._read, run_id, after)
                for after, event in page:
                    yield after, event
                if len(page) == _PAGE:
                    continue
                if not is_active:
                    return
            await _until(changed)

    async def until_idle(self, run_id: str) -> None:
        while not self.is_closing:
            settled = self._settled.setdefault(run_id, asyncio.Event())
            with suppress(StorageError):
                if not await self._storage.call(self._records.is_active, run_id):
                    return
            await _until(settled)

    def _read(self, run_id: str, after: int) -> tuple[bool, Sequence[Any]]:
        # The status first: a run's last events are stored with its change.
        return self._records.is_active(run_id), self._database.rows(_EVENTS, run=run_id, after=after)

    def request(self, run_id: str, call_id: str) -> ModelRequest:
        """Blocking."""
        wanted = (run_requests.c.run_id == run_id) & (run_requests.c.call_id == call_id)
        row = self._database.first(
            select(run_requests.c.parts, runs.c.conversation_id)
            .join(runs, runs.c.id == run_requests.c.run_id)
            .where(wanted)
        )
        if row is None:
            raise NotFoundError("This run has no such model call.")
        query = select(request_parts.c.digest, request_parts.c.part).where(
            request_parts.c.conversation_id == row.conversation_id, request_parts.c.digest.in_(row.parts)
        )
        stored = dict(tuple(part) for part in self._database.rows(query))
        tools, *messages = (json.loads(stored[digest]) for digest in row.parts)
        return ModelRequest(messages=messages, tools=tools)


class EventWriter:
    """Gathers one run's events, and stores them a few times a second."""

    def __init__(self, log: EventLog, storage: Storage, run_id: str, conversation_id: str) -> None:
        self._log = log
        self._storage = storage
        self._queue = storage.own_queue()
        self._run_id = run_id
        self._conversation_id = conversation_id
        self._events: list[Event] = []
        self._unstored: list[list[Event]] = []
        self._requests: list[Request] = []
        self._writes: list[Write] = []
        self._stored_parts: set[str] = set()
        self._timer: asyncio.Task[None] | None = None

    def add(self, event: Event) -> None:
        last = self._events[-1] if self._events else None
        if isinstance(event, Token) and isinstance(last, Token) and (last.node, last.lane) == (event.node, event.lane):
            self._events[-1] = last.model_copy(update={"text": last.text + event.text})
        else:
            self._events.append(event)
        self._timer = self._timer or asyncio.create_task(self._flush_soon())

    def keep_request(self, call_id: str, messages: Sequence[Any], tools: Sequence[Any]) -> None:
        self._requests.append((call_id, messages, tools))

    def with_next_events(self, write: Write) -> None:
        self._writes.append(write)

    async def _flush_soon(self) -> None:
        await asyncio.sleep(_BATCH_SECONDS)
        self._timer = None
        with suppress(StorageError):  # The next flush stores them.
            await self.flush()

    async def flush(self, ending: Write | None = None) -> None:
        """`ending` ends or pauses the run, in the same transaction."""
        if self._timer:
            self._timer.cancel()
        self._timer = None
        self._unstored.append(self._events)
        self._events = []
        news, database = f"{self._run_id}." if ending else self._run_id, self._storage.database

        def store() -> None:
            batches, requests, writes = list(self._unstored), list(self._requests), list(self._writes)
            with database.transaction() as connection:
                digests = self._store_requests(connection, requests)
                self._store_events(connection, [event for batch in batches for event in batch])
                for write in [*writes, ending] if ending else writes:
                    write()
                database.announce(news)
            del self._unstored[: len(batches)], self._requests[: len(requests)], self._writes[: len(writes)]
            self._stored_parts |= digests

        await self._storage.call_in(self._queue, store)
        self._log.hear(news)

    def _store_requests(self, connection: Connection, requests: Sequence[Request]) -> set[str]:
        """Each request repeats the one before, so a conversation stores each part once."""
        parts: dict[str, str] = {}
        rows = []
        for call_id, messages, tools in requests:
            texts = [_as_json(part) for part in (tools, *map(RunMessage.of, messages))]
            digests = [hashlib.sha256(text.encode()).hexdigest()[:20] for text in texts]
            parts.update(zip(digests, texts, strict=True))
            rows.append({"run_id": self._run_id, "call_id": call_id, "parts": digests})
        new = [
            {"conversation_id": self._conversation_id, "digest": digest, "part": part}
            for digest, part in parts.items()
            if digest not in self._stored_parts
        ]
        for table, added in ((request_parts, new), (run_requests, rows)):
            if added:
                connection.execute(self._storage.database.insert_if_absent(table), added)
        return set(parts)

    def _store_events(self, connection: Connection, events: Sequence[Event]) -> None:
        if events:
            first = (connection.scalar(_LAST_NUMBER, {"run": self._run_id}) or 0) + 1
            rows = [
                {"run_id": self._run_id, "number": number, "event": _as_json(event)}
                for number, event in enumerate(events, first)
            ]
            connection.execute(_ADD_EVENTS, rows)


async def _until(signal: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_POLL_SECONDS):
            await signal.wait()


def _as_json(value: Any) -> str:
    return redact(to_json(value, fallback=str, inf_nan_mode="strings").decode())
