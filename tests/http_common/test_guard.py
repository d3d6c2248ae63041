"""What the guard does around a request."""

import asyncio
from collections.abc import AsyncIterator

from fastapi import FastAPI
from fastapi.datastructures import State
from fastapi.sse import EventSourceResponse

from deepnode.http_common.guard import Guard


async def test_a_reader_who_hangs_up_while_events_are_ready_is_no_error():
    app, has_hung_up, sent = FastAPI(), asyncio.Event(), []

    @app.get("/", response_class=EventSourceResponse)
    async def endless() -> AsyncIterator[int]:
        while True:
            yield 1

    async def receive():
        await has_hung_up.wait()
        return {"type": "http.disconnect"}

    async def send(message):
        sent.append(message)
        if len(sent) == 5:
            for _ in range(50):  # Until every buffer on the way is full.
                await asyncio.sleep(0)
            has_hung_up.set()
            await asyncio.Event().wait()

    scope = {"type": "http", "method": "GET", "path": "/", "headers": [], "query_string": b""}
    await Guard(app, State({"token": "token"}))(scope, receive, send)
    assert len(sent) == 5
