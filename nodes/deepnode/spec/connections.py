"""Tools that need a connection, which is opened once for a run and shared by its nodes."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any

_CLOSING_SECONDS = 5


@dataclass(frozen=True, eq=False)
class ConnectedTools:
    """What a tool node builds when its tools exist only while it is connected."""

    connect: Callable[[], AbstractAsyncContextManager[Sequence[Any]]]


class Connections:
    def __init__(self) -> None:
        self._open: dict[ConnectedTools, tuple[asyncio.Future[Sequence[Any]], asyncio.Task[None]]] = {}
        self._closing = asyncio.Event()

    @property
    def are_open(self) -> bool:
        return bool(self._open) and not any(holder.done() for _, holder in self._open.values())

    async def tools(self, source: ConnectedTools) -> Sequence[Any]:
        if source not in self._open:
            ready = asyncio.get_running_loop().create_future()
            self._open[source] = ready, asyncio.create_task(self._hold(source, ready))
        return await asyncio.shield(self._open[source][0])

    async def _hold(self, source: ConnectedTools, ready: asyncio.Future[Sequence[Any]]) -> None:
        """A task of its own, because a connection has to be closed by the task that opened it."""
        try:
            async with source.connect() as tools:
                ready.set_result(tools)
                await self._closing.wait()
        except Exception as error:
            # Later failures reach the model through the tools themselves.
            if not ready.done():
                ready.set_exception(error)
        finally:
            ready.cancel()

    async def close(self) -> None:
        self._closing.set()
        for ready, holder in self._open.values():
            if not ready.done():
                holder.cancel()
        if self._open:
            await asyncio.wait([holder for _, holder in self._open.values()], timeout=_CLOSING_SECONDS)
