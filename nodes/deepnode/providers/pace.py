"""Slows this process's calls to a model whose provider is busy or down. People's calls go first."""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakKeyDictionary

from deepnode.providers.failures import ProviderError

PATIENT_SECONDS = 2
"""A call that can be postponed holds its worker through no longer a pause."""

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_GUESSED_PAUSE = 30
_LONGEST_PAUSE = 60
_LONGEST_QUEUE_SECONDS = 30
_FORGOTTEN_SECONDS = 120
_LOOK_SECONDS = 1
# Of what a provider was seen to take at once, the rest stays free for people.
_BACKGROUND_SHARE = 0.8
_SECONDS_FOR_ONE_MORE = {"people": 2, "background": 10}


class Pace:
    """After a 429, no more calls are sent at once than the provider had then accepted. That limit slowly rises."""

    def __init__(self) -> None:
        self._in_flight = 0
        self._accepted = 0
        self._limited_at = -math.inf
        self._queues: dict[str, deque[asyncio.Future[None]]] = {"people": deque(), "background": deque()}
        self._failure: ProviderError | None = None
        self._paused_until = 0.0
        self._next_pause = _FIRST_PAUSE_SECONDS

    @property
    def pause_left(self) -> float:
        return max(self._paused_until - time.monotonic(), 0)

    @asynccontextmanager
    async def turn(self, *, is_background: bool) -> AsyncIterator[None]:
        """Around one request. One in the background gets the latest failure, unsent, if it would have to wait long."""
        await self._enter("background" if is_background else "people")
        try:
            while is_background and (pause := self.pause_left):
                if pause > PATIENT_SECONDS:
                    raise self._unsent(pause)
                await asyncio.sleep(pause)
            try:
                yield
            except ProviderError as failure:
                self._learn(failure)
                raise
            self._next_pause = _FIRST_PAUSE_SECONDS
        finally:
            self._leave()

    def _room(self, whose: str) -> float:
        calm = time.monotonic() - self._limited_at
        if calm > _FORGOTTEN_SECONDS:
            return math.inf
        share = self._accepted * (_BACKGROUND_SHARE if whose == "background" else 1)
        return max(math.floor(share), 1) + calm // _SECONDS_FOR_ONE_MORE[whose]

    async def _enter(self, whose: str) -> None:
        admitted, began = asyncio.get_running_loop().create_future(), time.monotonic()
        self._queues[whose].append(admitted)
        self._admit()
        try:
            while not admitted.done():
                if whose == "background" and time.monotonic() - began > _LONGEST_QUEUE_SECONDS:
                    raise self._unsent(_LONGEST_QUEUE_SECONDS)
                await asyncio.wait([admitted], timeout=_LOOK_SECONDS)
                self._admit()
        except BaseException:
            if admitted.done():
                self._leave()
            else:
                self._queues[whose].remove(admitted)
            raise

    def _leave(self) -> None:
        self._in_flight -= 1
        self._admit()

    def _admit(self) -> None:
        for whose, queue in self._queues.items():
            while queue and self._in_flight < self._room(whose):
                self._in_flight += 1
                queue.popleft().set_result(None)

    def _learn(self, failure: ProviderError) -> None:
        if failure.kind not in ("busy", "unreachable"):
            return
        now, others = time.monotonic(), self._in_flight - 1
        self._failure = failure
        if failure.status == 429:
            self._accepted, self._limited_at = others, now
        if failure.retry_after is not None:
            self._paused_until = max(self._paused_until, now + min(failure.retry_after, _LONGEST_PAUSE))
        elif not self.pause_left and not (failure.status == 429 and others):
            self._paused_until = now + self._next_pause
            self._next_pause = min(self._next_pause * 2, _LONGEST_GUESSED_PAUSE)

    def _unsent(self, seconds: float) -> ProviderError:
        latest = self._failure
        assert latest is not None
        return ProviderError(latest.model, latest.kind, latest.said, latest.status, seconds)


_paces: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[tuple[str, int], Pace]] = WeakKeyDictionary()


def pace_of(origin: str, account: int) -> Pace:
    """For one model at one address and with one key, since that is what providers limit."""
    paces = _paces.setdefault(asyncio.get_running_loop(), {})
    return paces.get((origin, account)) or paces.setdefault((origin, account), Pace())
