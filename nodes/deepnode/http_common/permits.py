"""Notices when open requests are no longer allowed. All that rest on one key, or on one page, share one check."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import Context
from dataclasses import dataclass

from deepnode.spec.errors import StorageError
from deepnode.storage.changes import Changes


@dataclass(frozen=True)
class Permit:
    name: str
    topic: str
    """It is announced when the permit may have been withdrawn."""
    holds: Callable[[], Awaitable[bool]]


async def _until_withdrawn(permit: Permit, changes: Changes) -> None:
    with changes.watch(permit.topic) as watch:
        while True:
            try:
                if not await permit.holds():
                    return
            except StorageError:
                watch.retry_soon()
            await watch.changed()


class Permits:
    def __init__(self) -> None:
        self._checks: dict[str, asyncio.Task[None]] = {}
        self._requests: Counter[asyncio.Task[None]] = Counter()

    @contextmanager
    def withdrawal(self, permit: Permit, changes: Changes) -> Iterator[asyncio.Task[None]]:
        """A task that ends once the permit no longer holds."""
        check = self._checks.get(permit.name)
        if check is None or check.done():  # A page can be switched on again.
            check = self._checks[permit.name] = asyncio.create_task(
                _until_withdrawn(permit, changes), context=Context()
            )
        self._requests[check] += 1
        try:
            yield check
        finally:
            self._requests[check] -= 1
            if not self._requests[check]:
                check.cancel()
                del self._requests[check]
                if self._checks.get(permit.name) is check:
                    del self._checks[permit.name]
