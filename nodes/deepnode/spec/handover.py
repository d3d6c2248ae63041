"""A conversation's hand-over to a person, as an agent meets it."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

T = TypeVar("T")

DEFAULT_TIMEOUT_HOURS = 24.0
PERSON_COMMAND = "/person"
OWNER = "owner"
"""The author of a reply that was sent with the server's token."""


class Takeover:
    """Tells a run that a person has its conversation. Unlike a stop, it cuts off model calls and nothing else."""

    def __init__(self) -> None:
        self.has_begun = False
        self._calls: set[asyncio.Future[Any]] = set()

    def begin(self) -> None:
        """On the run's event loop."""
        self.has_begun = True
        for call in self._calls:
            call.cancel()

    async def unless_begun(self, call_model: Callable[[], Awaitable[T]]) -> T | None:
        """None if it begins before the call has returned."""
        if self.has_begun:
            return None
        self._calls.add(call := asyncio.ensure_future(call_model()))
        try:
            reply = await call
        except asyncio.CancelledError:
            if not self.has_begun or ((own := asyncio.current_task()) and own.cancelling()):
                raise
            return None
        finally:
            self._calls.discard(call)
        return None if self.has_begun else reply
