"""Background work that waits its turn, and outlasts trouble."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, Generic, TypeVar

from deepnode.spec.secrets import redact

logger = logging.getLogger("deepnode")

Key = TypeVar("Key")


def backoff(longest: float = 30) -> Iterator[float]:
    delay = 0.5
    while True:
        yield delay
        delay = min(delay * 2, longest)


async def nap(signal: asyncio.Event, seconds: float) -> None:
    """Sleeps until the signal is set, at most this long, and clears it."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await signal.wait()
    signal.clear()


async def cancel(*tasks: asyncio.Task[Any]) -> None:
    """Returns once they have ended. One that is already cleaning up is left to finish that."""
    for task in tasks:
        if not task.cancelling():
            task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


class Lanes(Generic[Key]):
    """Lanes run side by side. Each repeats its step until that returns False, which means that nothing is left."""

    def __init__(self, step: Callable[[Key, asyncio.Event], Awaitable[bool]]) -> None:
        self._step = step
        self._running: dict[Key, tuple[asyncio.Task[None], asyncio.Event]] = {}
        self._is_closed = False

    def __contains__(self, key: Key) -> bool:
        return key in self._running

    def wake(self, key: Key) -> None:
        if key in self._running:
            self._running[key][1].set()
        elif not self._is_closed:
            woken = asyncio.Event()
            self._running[key] = (asyncio.create_task(self._work(key, woken)), woken)

    def start(self, keys: Iterable[Key]) -> None:
        """Those that are not running."""
        for key in set(keys) - self._running.keys():
            self.wake(key)

    async def close(self) -> None:
        self._is_closed = True
        await cancel(*(task for task, _ in self._running.values()))

    async def _work(self, key: Key, woken: asyncio.Event) -> None:
        delays = backoff()
        while True:
            woken.clear()
            try:
                if not await self._step(key, woken) and not woken.is_set():
                    del self._running[key]
                    return
                delays = backoff()
            except Exception as error:
                # What a step works on is stored, and stays so until the step has succeeded.
                logger.warning("A Telegram bot will try again after this: %s", redact(str(error) or repr(error)))
                await asyncio.sleep(next(delays))
