"""Stored queues that are worked off side by side, each in order."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from deepnode.plumbing.concurrency import backoff, cancel
from deepnode.spec.errors import StorageError
from deepnode.triggers.bindings import cause_of

Step = Callable[[str, asyncio.Event], Awaitable[bool]]
"""It is repeated for a queue until it returns False, which means that nothing is left."""


class Queues:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._running: dict[str, tuple[asyncio.Task[None], asyncio.Event]] = {}
        self._step: Step | None = None

    def __contains__(self, key: str) -> bool:
        return key in self._running

    def wake(self, key: str) -> None:
        """Does nothing in a process that is not working them off."""
        if key in self._running:
            self._running[key][1].set()
        elif self._step:
            woken = asyncio.Event()
            self._running[key] = (asyncio.create_task(self._work(self._step, key, woken)), woken)

    async def work_off(self, step: Step, stored: Callable[[], Awaitable[Iterable[str]]], sweep_seconds: float) -> None:
        """Until it is cancelled. The sweep finds what another process saved or left."""
        self._step = step
        try:
            while True:
                with suppress(StorageError):
                    for key in set(await stored()) - self._running.keys():
                        self.wake(key)
                await asyncio.sleep(sweep_seconds)
        finally:
            self._step = None
            await cancel(*(task for task, _ in self._running.values()))
            self._running.clear()

    async def _work(self, step: Step, key: str, woken: asyncio.Event) -> None:
        delays = backoff()
        while True:
            woken.clear()
            try:
                if not await step(key, woken) and not woken.is_set():
                    del self._running[key]
                    return
                delays = backoff()
            except Exception as error:
                # What a step works on is stored, and stays so until the step has succeeded.
                self._warn(f"{cause_of(error)} It will be tried again.")
                await asyncio.sleep(next(delays))
