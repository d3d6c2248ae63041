"""Visitors' large messages are parsed one at a time."""

import asyncio
from types import SimpleNamespace

import pytest
from starlette.datastructures import State

from deepnode.http_common.guard import Guard


@pytest.mark.parametrize(("size", "at_once"), [(2_000_000, 1), (2000, 3)])
async def test_only_large_messages_take_turns(storage, size, at_once):
    under_way, counts = [], []

    async def route(scope, receive, send):
        under_way.append(scope)
        await asyncio.sleep(0)
        counts.append(len(under_way))
        under_way.pop()

    async def receive():
        return {"type": "http.request", "body": bytes(size)}

    state = State({"token": "a-token", "services": SimpleNamespace(storage=storage)})
    guard, scope = (
        Guard(route, state),
        {"method": "POST", "path": "/c/flow/messages", "app": SimpleNamespace(state=state)},
    )
    await asyncio.gather(*(guard._answer(dict(scope), receive, None) for _ in range(3)))
    assert (len(counts), max(counts)) == (3, at_once)
