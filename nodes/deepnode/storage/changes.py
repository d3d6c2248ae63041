"""Wakes those who wait for stored data to change, in whichever process it was changed.

A transaction announces topics, such as a run. An announcement carries no data, so whoever is woken reads again.
Begin to watch first, and read then: a change in between is not lost.
"""

import asyncio
import hashlib
import math
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

# A process that does not hear the others has to look for itself. Many watchers each look less often.
_DEAF_SECONDS = 0.5
_DEAF_LOOKS_A_SECOND = 200
# For what nobody announces, such as a change that was made by hand.
_UNANNOUNCED_SECONDS = 600
_RETRY_SECONDS = 0.5


def code_of(topic: str) -> str:
    """What is passed between processes. It is short, and holds nobody's id."""
    return hashlib.blake2b(topic.encode(errors="surrogatepass"), digest_size=8).hexdigest()


class Watch:
    def __init__(self, changes: "Changes") -> None:
        self._changes = changes
        self._loop = asyncio.get_running_loop()
        self._woken = asyncio.Event()
        self._looked_at = time.monotonic()
        self._retry_at = math.inf
        self.has_heard = False
        """Whether one of its topics has been announced, as it is also woken in doubt."""

    def wake(self, *, has_heard: bool) -> None:
        """From any thread."""
        self.has_heard |= has_heard
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._woken.set)

    def retry_soon(self) -> None:
        """For a read that has failed, as its change is not announced again."""
        self._retry_at = time.monotonic() + max(_RETRY_SECONDS, self._changes.seconds_apart)

    async def changed(self, seconds: float = math.inf) -> bool:
        """Waits until it is time to read again. False if `seconds` passed first."""
        unprompted = _UNANNOUNCED_SECONDS if self._changes.is_listening else self._changes.seconds_apart
        until_due = min(self._looked_at + unprompted, self._retry_at) - time.monotonic()
        with suppress(TimeoutError):
            async with asyncio.timeout(min(seconds, until_due)):
                await self._woken.wait()
        if seconds < until_due and not self._woken.is_set():
            return False
        self._woken.clear()
        self._looked_at, self._retry_at = time.monotonic(), math.inf
        return True


class Changes:
    """Thread-safe."""

    def __init__(self) -> None:
        self._watches: dict[str, set[Watch]] = {}
        self._count = 0
        # The collector may close a generator's watch while this thread holds it.
        self._changing = threading.RLock()
        self.is_listening = False
        """Whether this process hears what the others announce."""

    @property
    def seconds_apart(self) -> float:
        """Between the looks of a watcher that cannot rely on being woken."""
        return max(_DEAF_SECONDS, self._count / _DEAF_LOOKS_A_SECOND)

    @contextmanager
    def watch(self, topic: str) -> Iterator[Watch]:
        watch, code = Watch(self), code_of(topic)
        with self._changing:
            self._watches.setdefault(code, set()).add(watch)
            self._count += 1
        try:
            yield watch
        finally:
            with self._changing:
                self._count -= 1
                self._watches[code].remove(watch)
                if not self._watches[code]:
                    del self._watches[code]

    def hear(self, codes: Iterable[str]) -> None:
        with self._changing:
            woken = [watch for code in codes for watch in tuple(self._watches.get(code, ()))]
        for watch in woken:
            watch.wake(has_heard=True)

    def wake_all(self) -> None:
        with self._changing:
            woken = [watch for watches in tuple(self._watches.values()) for watch in tuple(watches)]
        for watch in woken:
            watch.wake(has_heard=False)

    @contextmanager
    def listening(self) -> Iterator[None]:
        """While nothing can be missed. All read again at its start and its end, as something may have been."""
        self.is_listening = True
        self.wake_all()
        try:
            yield
        finally:
            self.is_listening = False
            self.wake_all()
