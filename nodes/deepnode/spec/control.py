"""The line between a running node and whoever runs it."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Protocol

from deepnode.plumbing.redaction import redact
from deepnode.spec.background import Assignment
from deepnode.spec.connections import Connections
from deepnode.spec.endings import ASKED_TO_STOP, Stop
from deepnode.spec.events import Event, Notice
from deepnode.spec.exposure import Exposure
from deepnode.spec.handover import Takeover
from deepnode.spec.pauses import Decision
from deepnode.spec.usage import Usage


class StopSignal:
    """Set once, from any thread; awaited on any event loop."""

    def __init__(self) -> None:
        self._stop: Future[Stop] = Future()
        # A running future cannot be cancelled, so one waiter giving up does not end it for the rest.
        self._stop.set_running_or_notify_cancel()

    def set(self, stop: Stop = ASKED_TO_STOP) -> None:
        with suppress(InvalidStateError):
            self._stop.set_result(stop)

    @property
    def given(self) -> Stop | None:
        return self._stop.result() if self._stop.done() else None

    @property
    def reason(self) -> str | None:
        return self.given.reason if self.given else None

    async def wait(self) -> str:
        return (await asyncio.wrap_future(self._stop)).reason


@dataclass(frozen=True)
class LateMessage:
    """One that was sent while the run was under way."""

    id: str
    text: str
    files: Mapping[str, bytes] = field(default_factory=dict)
    answers: str = ""
    """The id of the question that it answered, if it did."""
    exposure: Exposure = field(default_factory=Exposure)
    is_record: bool = False
    """Whether deepnode wrote it, to tell what was said while a person had the conversation."""

    @property
    def words(self) -> str:
        return self.text if self.text.strip() else ", ".join(self.files) or "(nothing)"


class RunContext:
    """The run that a node works in, and what it can do for the node. By default, nothing. Any loop may call it."""

    takes_early_decisions = False
    """Whether a call can be decided while other work of the node goes on."""
    starts_tasks = False
    """Whether a task can go into the background."""
    is_for_guest = False
    is_personal = True
    """Whether the conversation is one person's alone. Only then are their memory files used."""
    may_be_recalled = True
    """False for a draft's run and a webhook's, which later conversations must not find."""
    user_timezone = ""
    """The user's own, if they have one."""
    owner_decides = False
    """Whether an approval goes to the owner, unless a setting says who approves."""
    is_from_user = True
    """False for the message of a schedule or a webhook, for a task and for its report."""
    is_unattended = False
    """Whether a schedule or a webhook sent the message, so that the agent may have nothing to report."""
    waits_out_outages = False
    """Whether nobody watches it, so that it gives way to people, and is postponed while its provider is away."""
    repeats = False
    """Whether a schedule sends the message again and again. The agent is then told that it may stay silent."""
    history: Sequence[tuple[str, str]] = ()
    """The earlier messages of a client that keeps the conversation itself."""
    is_one_off = False
    """Whether the agent is to remember nothing of this message."""
    thread_ids: Mapping[str, str] = MappingProxyType({})
    """By node: its thread in the run's conversation, if the run has claimed that for it."""

    def stored_files(self) -> Mapping[str, int]:
        """Blocking. By the hash of their bytes: the sizes of the files that the workflow keeps for this user."""
        return {}

    async def decisions(self) -> Sequence[Decision]:
        """Those that have been made so far, also since the node began or resumed."""
        return ()

    async def messages(self, node_id: str, *, take_new: bool) -> Sequence[LateMessage]:
        """All that are this node's, in order. With `take_new`, those that wait become its own, for good."""
        return ()

    async def refusal(self, call_id: str, estimate: Callable[[], float]) -> Stop | None:
        """Why a model call may not start, if it may not. `estimate` gives what it could cost, in dollars."""
        return None

    def withdraw(self, call_id: str) -> None:
        """The provider turned the call down, so no usage will follow."""

    def book_cut_off(self, call_id: str, node_id: str, so_far: Usage) -> None:
        """The call was cut off. `so_far` is the node's running total, with the call's estimate in it."""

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
    """For a caller in the same process, whose later messages are simply in a list."""

    taken: list[LateMessage] = field(default_factory=list)
    waiting: list[LateMessage] = field(default_factory=list)

    async def messages(self, node_id: str, *, take_new: bool) -> Sequence[LateMessage]:
        while take_new and self.waiting:
            self.taken.append(self.waiting.pop(0))
        return list(self.taken)


class Staff(Protocol):
    """The people who can take over a run's conversation."""

    takeover: Takeover
    records: Sequence[LateMessage]
    """What was said in the hand-overs that the agents have yet to hear of, the oldest first."""
    can_be_asked: bool

    async def ask(self, reason: str, timeout_hours: float) -> bool:
        """Hands the conversation over, unless it is already. False if a person has only just given it back."""

    async def run_outlasts_handover(self) -> bool:
        """Whether the run waits until the conversation is back. Otherwise the person answers in its place."""


class Save(Protocol):
    async def __call__(self, result: Any, clean_up: Callable[[], object] | None = None, /) -> None:
        """`clean_up` deletes the node's recovery data, in the result's transaction.

        Until then a crash loses nothing, so that transaction may be the one that ends the run.
        """


@dataclass(frozen=True)
class Control:
    listener: Callable[[Event], None] | None = None
    """Receives progress, on the node's event loop. Models stream only when there is one."""
    stop: StopSignal = field(default_factory=StopSignal)
    decisions: Sequence[Decision] = ()
    save: Save | None = None
    """Stores the result. A node with recovery data calls it before deleting that data."""
    connections: Connections = field(default_factory=Connections)
    keep_request: Callable[[str, Sequence[Any], Sequence[Any]], None] | None = None
    """Is given each model call's id, messages and tools, from any thread."""
    node_id: str = ""
    run: RunContext = field(default_factory=RunContext)
    staff: Staff | None = None
    """None where no person can take over."""
    assignment: Assignment | None = None
    exposure: Exposure = field(default_factory=Exposure)
    """What comes with the input: the message's outside text, and all that earlier agents were exposed to."""
    has_model_input: bool = False
    """Whether an earlier agent's words can be in the input."""

    def progress(self, text: str) -> None:
        """Tells whoever watches the run what a slow step is doing."""
        self.emit(Notice(node=self.node_id, agent=self.node_id, kind="progress", text=redact(text)))

    def emit(self, event: Event) -> None:
        if self.listener:
            self.listener(event)
