"""Tells an open page when what it shows has changed. The page then asks for what is new."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, nullcontext

from fastapi.responses import StreamingResponse

from deepnode.http_common.services import Services
from deepnode.spec.errors import StorageError

# Proxies close a connection that is silent for a minute, or for half of one.
_KEEP_ALIVE_SECONDS = 25


def version_stream(
    services: Services,
    topic: str,
    read_version: Callable[[], str],
    *,
    seconds_apart: float = 0,
    seat: AbstractContextManager[bool] | None = None,
) -> StreamingResponse:
    """Server-sent events that each hold a version: the present one, and then every other.

    `read_version` is blocking. If no `seat` is free, the stream ends after its first event.
    """

    async def lines() -> AsyncIterator[str]:
        told = None
        with seat or nullcontext(True) as may_stay, services.storage.database.changes.watch(topic) as watch:
            sent_at = time.monotonic()
            while not services.runs.events.is_closing:
                try:
                    if (version := await services.call(read_version)) != told:
                        told, sent_at = version, time.monotonic()
                        yield f"data: {version}\n\n"
                except StorageError:
                    watch.retry_soon()
                if not may_stay:
                    return
                await asyncio.sleep(seconds_apart)
                while not await watch.changed(sent_at + _KEEP_ALIVE_SECONDS - time.monotonic()):
                    sent_at = time.monotonic()
                    yield ":\n\n"

    return StreamingResponse(lines(), media_type="text/event-stream", headers={"x-accel-buffering": "no"})
