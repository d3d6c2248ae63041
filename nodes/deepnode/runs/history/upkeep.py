"""Keeps the search index and the sums of spending up with the runs. Lists are right without it, but slower."""

import asyncio
from contextlib import suppress

from deepnode.runs.history.search_index import SearchIndex
from deepnode.runs.usage.sums import sum_some_spending
from deepnode.spec.errors import StorageError
from deepnode.storage.storage import Storage

_LOOK_SECONDS = 300
# After an upgrade there is much to do, and messages must not wait for it.
_REST_SECONDS = 0.1


class Upkeep:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    async def run(self) -> None:
        """Until it is cancelled. Every server does this, one at a time."""
        while True:
            with suppress(StorageError):  # The supervisor tells of an outage.
                if lock := await self._storage.try_lock("upkeep"):
                    with lock:
                        await catch_up(self._storage, _REST_SECONDS)
            await asyncio.sleep(_LOOK_SECONDS)


async def catch_up(storage: Storage, rest_seconds: float = 0) -> None:
    index = SearchIndex(storage.database)
    for segment in await storage.call_slow(index.missing_segments):
        await storage.call_slow(index.add, segment)
        await asyncio.sleep(rest_seconds)
    while await storage.call_slow(sum_some_spending, storage.database):  # noqa: ASYNC110
        await asyncio.sleep(rest_seconds)
