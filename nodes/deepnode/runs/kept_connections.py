"""Keeps a run's connections open through a short pause, so that a browser server still has its page."""

import asyncio
from contextlib import suppress

from deepnode.spec.connections import Connections

KEPT_SECONDS = 300
_MOST_RUNS = 20


class KeptConnections:
    def __init__(self) -> None:
        self._kept: dict[str, tuple[Connections, asyncio.Event]] = {}
        self._closers: set[asyncio.Task[None]] = set()

    def take(self, run_id: str) -> Connections:
        """Those that the run had when it paused in this process, or else new ones."""
        if run_id not in self._kept:
            return Connections()
        connections, taken = self._kept.pop(run_id)
        taken.set()
        return connections

    async def keep(self, run_id: str, connections: Connections) -> None:
        if not connections.are_open or len(self._kept) >= _MOST_RUNS:
            return await connections.close()
        self._kept[run_id] = connections, (taken := asyncio.Event())
        self._closers.add(closer := asyncio.create_task(self._close_later(run_id, connections, taken)))
        closer.add_done_callback(self._closers.discard)
        return None

    async def _close_later(self, run_id: str, connections: Connections, taken: asyncio.Event) -> None:
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(taken.wait(), KEPT_SECONDS)
        finally:
            if not taken.is_set():
                del self._kept[run_id]
                await connections.close()
