"""A run's events and model requests, stored as they happen. Readers see only what is stored."""

import asyncio
import hashlib
import json
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from pydantic_core import to_json
from sqlalchemy import func, insert, select

from deepnode.runs.view import ModelRequest, RunMessage
from deepnode.spec.errors import NotFoundError, StorageError
from deepnode.spec.events import Event, Token
from deepnode.spec.secrets import redact
from deepnode.storage.storage import Storage
from deepnode.storage.tables import request_parts, run_events, run_requests, runs

_BATCH_SECONDS = 0.04
# How soon a reader notices what another process has written.
_POLL_SECONDS = 0.5
_PAGE = 500

Request = tuple[str, Sequence[Any], Sequence[Any]]


class EventLog:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._database = storage.database
        self._signals: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self.is_closing = False

    def notify(self, run_id: str) -> None:
        if signal := self._signals.pop(run_id, None):
            signal.set()

    def writer(self, run_id: str, conversation_id: str) -> "EventWriter":
        return EventWriter(self, self._storage, run_id, conversation_id)

    async def follow(self, run_id: str, after: int = 0) -> AsyncIterator[tuple[int, str]]:
        """Each event's number and JSON, until the run has ended or waits."""
        while not self.is_closing:
            changed = self._signals.setdefault(run_id, asyncio.Event())
            is_active, page = await self._storage.call(self._read, run_id, after)
            for after, event in page:
                yield after, event
            if len(page) == _PAGE:
                continue
            if not is_active:
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), _POLL_SECONDS)

    async def until_idle(self, run_id: str) -> None:
        async for _ in self.follow(run_id, after=2**31):
            pass

    def _read(self, run_id: str, after: int) -> tuple[bool, Sequence[Any]]:
        # The status first: a run's last events are stored before it changes.
        status = self._database.rows(select(runs.c.status).where(runs.c.id == run_id))[0].status
        query = select(run_events.c.number, run_events.c.event).where(
            run_events.c.run_id == run_id, run_events.c.number > after
        )
        return status in ("queued", "running"), self._database.rows(query.order_by("number").limit(_PAGE))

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
        self._run_id = run_id
        self._conversation_id = conversation_id
        self._events: list[Event] = []
        self._unstored: list[list[Event]] = []
        self._requests: list[Request] = []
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

    async def _flush_soon(self) -> None:
        await asyncio.sleep(_BATCH_SECONDS)
        self._timer = None
        with suppress(StorageError):  # The next flush stores them.
            await self.flush()

    async def flush(self, then: Callable[[], None] = lambda: None) -> None:
        """`then` runs straight after, with no reader in between."""
        if self._timer:
            self._timer.cancel()
        self._timer = None
        self._unstored.append(self._events)
        self._events = []

        def store() -> None:
            batches, requests = list(self._unstored), list(self._requests)
            self._store([event for batch in batches for event in batch], requests)
            del self._unstored[: len(batches)], self._requests[: len(requests)]
            then()

        await self._storage.call(store)
        self._log.notify(self._run_id)

    def _store(self, events: Sequence[Event], requests: Sequence[Request]) -> None:
        database, stored_parts = self._storage.database, set(self._stored_parts)
        with database.transaction() as connection:
            for call_id, messages, tools in requests:
                parts = [_as_json(part) for part in (tools, *map(RunMessage.of, messages))]
                digests = [hashlib.sha256(part.encode()).hexdigest()[:20] for part in parts]
                # Each request repeats the one before, so a conversation stores each part once.
                new = [
                    {"conversation_id": self._conversation_id, "digest": digest, "part": part}
                    for digest, part in zip(digests, parts, strict=True)
                    if digest not in stored_parts
                ]
                if new:
                    connection.execute(database.insert_if_absent(request_parts), new)
                stored_parts.update(digests)
                connection.execute(insert(run_requests), {"run_id": self._run_id, "call_id": call_id, "parts": digests})
            last = connection.scalar(select(func.max(run_events.c.number)).where(run_events.c.run_id == self._run_id))
            rows = [
                {"run_id": self._run_id, "number": number, "event": _as_json(event)}
                for number, event in enumerate(events, (last or 0) + 1)
            ]
            if rows:
                connection.execute(insert(run_events), rows)
        self._stored_parts = stored_parts


def _as_json(value: Any) -> str:
    return redact(to_json(value, fallback=str, inf_nan_mode="strings").decode())
