"""The line between a running node and whoever runs it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from deepnode.plumbing.redaction import redact
from deepnode.spec.background import Assignment
from deepnode.spec.connections import Connections
from deepnode.spec.events import Event, Notice
from deepnode.spec.pauses import Decision

STOPPED_BY_USER = "you asked"
DAILY_LIMIT = "the daily limit is reached"
NO_ANSWER = "The model gave no answer, even when asked again."


def reason_to_supersede(arrived_at: float, paused_at: float | None) -> str | None:
    """Why earlier work that nobody is running ends for a message, or None if the message waits behind it.

    Work that has not paused was cut off. A message from before a pause cannot be a reply to it, so it waits.
    """
    if paused_at is None:
        return "it was cut off, and a newer message arrived before it was resumed"
    return "a newer message arrived while it waited for approval" if arrived_at >= paused_at else None


class StopSignal:
    """Set once, from any thread; awaited on any event loop."""

    def __init__(self) -> None:
        self._reason: Future[str] = Future()
        # A running future cannot be cancelled, so one waiter giving up does not end it for the rest.
        self._reason.set_running_or_notify_cancel()

    def set(self, reason: str = STOPPED_BY_USER) -> None:
        with suppress(InvalidStateError):
            self._reason.set_result(reason)

    @property
    def reason(self) -> str | None:
        return self._reason.result() if self._reason.done() else None

    async def wait(self) -> str:
        return await asyncio.wrap_future(self._reason)


@dataclass(frozen=True)
class LateMessage:
    """One that was sent while the run was under way."""

    id: str
    text: str
    files: Mapping[str, bytes] = field(default_factory=dict)
    answers: str = ""
    """The id of the question that it answered, if it did."""

    @property
    def words(self) -> str:
        return self.text if self.text.strip() else ", ".join(self.files) or "(nothing)"


class RunContext:
    """What whoever runs a node can do for it while it works. By default, nothing. Any event loop may call it."""

    takes_early_decisions = False
    may_stay_silent = False
    """Whether a schedule asks, and not a person, so that there may be nothing to say."""
    history: Sequence[tuple[str, str]] = ()
    is_passing = False
    """These two are the message's."""

    async def decisions(self) -> Sequence[Decision]:
        """Those that have been made so far, also since the node began or resumed."""
        return ()

    async def messages(self, node_id: str, *, take_new: bool) -> Sequence[LateMessage]:
        """All that are this node's, in order. With `take_new`, those that wait become its own, for good."""
        return ()

    async def refusal(self, call_id: str, estimate: Callable[[], float]) -> str | None:
        """Why a model call may not start, if it may not. `estimate` gives what it could cost, in dollars."""
        return None

    def withdraw(self, call_id: str) -> None:
        """The call has failed, and no usage will follow."""

    async def start_task(self, key: str, task: Assignment) -> str | None:
        """Returns the task's id, which is the same for the same key. None if it cannot go into the background."""
        return None

    async def tasks(self) -> Sequence[str]:
        """A line about each of the conversation's latest background tasks."""
        return ()

    async def cancel_task(self, task_id: str) -> bool:
        """False if the conversation has no such task under way."""
        return False


@dataclass
class InProcessRun(RunContext):
    """A host in the same process, whose messages are simply in a list."""

    taken: list[LateMessage] = field(default_factory=list)
    waiting: list[LateMessage] = field(default_factory=list)

    async def messages(self, node_id: str, *, take_new: bool) -> Sequence[LateMessage]:
        while take_new and self.waiting:
            self.taken.append(self.waiting.pop(0))
        return list(self.taken)


@dataclass(frozen=True)
class Control:
    listener: Callable[[Event], None] | None = None
    """Receives progress, on the node's event loop. Models stream only when there is one."""
    stop: StopSignal = field(default_factory=StopSignal)
    decisions: Sequence[Decision] = ()
    save: Callable[[Any], Awaitable[None]] | None = None
    """Stores the result. A node with recovery data calls it before deleting that data."""
    connections: Connections = field(default_factory=Connections)
    keep_request: Callable[[str, Sequence[Any], Sequence[Any]], None] | None = None
    """Is given each model call's id, messages and tools, from any thread."""
    node_id: str = ""
    run: RunContext = field(default_factory=RunContext)
    assignment: Assignment | None = None

    def progress(self, text: str) -> None:
        """Tells whoever watches the run what a slow step is doing."""
        self.emit(Notice(node=self.node_id, agent=self.node_id, kind="progress", text=redact(text)))

    def emit(self, event: Event) -> None:
        if self.listener:
            self.listener(event)
