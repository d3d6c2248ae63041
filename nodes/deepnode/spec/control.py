"""The line between a running node and whoever runs it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from deepnode.spec.approvals import Decision
from deepnode.spec.connections import Connections
from deepnode.spec.events import Event, Notice
from deepnode.spec.secrets import redact

STOPPED_BY_USER = "you asked"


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

    def progress(self, text: str) -> None:
        """Tells whoever watches the run what a slow step is doing."""
        self.emit(Notice(node=self.node_id, agent=self.node_id, kind="progress", text=redact(text)))

    def emit(self, event: Event) -> None:
        if self.listener:
            self.listener(event)
