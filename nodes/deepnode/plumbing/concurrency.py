"""Helpers for background tasks: retry delays, interruptible sleep and cancellation."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from typing import Any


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
