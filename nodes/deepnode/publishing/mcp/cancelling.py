"""Cancelling a call in the revisions before 2026-07-28, where that is a request of its own. Later ones just hang up.

It may reach another process than the call did. Every client counts its requests from the start, so each is given a
session id to tell it from the others with its key. Nothing is kept under that id.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.requests import Request

from deepnode.http_common.access import Caller
from deepnode.http_common.services import Services
from deepnode.storage.changes import Watch

SESSION_HEADER = "mcp-session-id"


def _topic(request: Request, call_id: object) -> str:
    caller: Caller = request.scope["caller"]
    return f"mcp-cancelled:{(caller.user_named(''), request.headers.get(SESSION_HEADER), str(call_id))}"


async def announce_cancellation(request: Request, call_id: object) -> None:
    services: Services = request.app.state.services
    database = services.storage.database

    def announce() -> None:
        with database.transaction():
            database.announce(_topic(request, call_id))

    await services.call(announce)


async def _heard(watch: Watch) -> None:
    while not watch.has_heard:
        await watch.changed()


@contextmanager
def watching_for_cancellation(request: Request, call_id: object) -> Iterator[asyncio.Task[None]]:
    """Its task is done once the client has cancelled this call."""
    services: Services = request.app.state.services
    with services.storage.database.changes.watch(_topic(request, call_id)) as watch:
        cancelled = asyncio.create_task(_heard(watch))
        try:
            yield cancelled
        finally:
            cancelled.cancel()
