"""A body that stops coming is given up on, and holds no memory meanwhile."""

import asyncio
import http.client
import tracemalloc
from contextlib import ExitStack, closing

import httpx
import pytest

from deepnode.http_common import bodies
from deepnode.http_common.bodies import Body
from deepnode.http_common.errors import SlowBodyError
from deepnode.spec.limits import MEGABYTE
from tests.support.nodes import made_public, model_config, workflow
from tests.support.paying import PAYING_TOOL
from tests.support.server import TOKEN

IMPATIENT = f"""{PAYING_TOOL}
from deepnode.http_common import bodies

bodies._SILENCE_SECONDS = 1
"""
ROUTES = [
    ("POST", "/c/helper/messages"),
    ("POST", "/v1/chat/completions"),
    ("POST", "/mcp"),
    ("POST", "/hooks/helper/hook"),
    ("POST", "/telegram/1"),
    ("POST", "/api/v1/uploads?name=a.txt"),
    ("POST", "/api/v1/workflows/helper/runs"),
    ("PUT", "/api/v1/workflows/helper"),
    ("PUT", "/api/v1/workflows/helper/nodes/agent/file?path=/a.txt"),
    ("PATCH", "/api/v1/credentials/a"),
]


def test_thirty_bodies_that_fall_silent_get_408_and_lose_their_connections(server, provider):
    server.put(made_public(workflow(model_config(provider))))
    server.install_plugin(IMPATIENT, pay="PAY")
    server.api.get("/node-types")
    headers = {"authorization": f"Bearer {TOKEN}", "x-visitor": "a" * 40, "content-length": "200000"}
    with ExitStack() as stack:
        connections = []
        for method, path in ROUTES * 3:
            connections.append(stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", server.port))))
            connections[-1].request(method, path, b" " * 1000, headers)
        for connection in connections:
            with connection.getresponse() as answer:
                assert answer.status == 408
                assert answer.will_close is True
                assert b"send it again" in answer.read()
    assert server.runs() == []


def test_a_body_without_a_length_is_still_limited(server):
    answer = httpx.post(f"{server.url}/hooks/helper/hook", content=iter([b" " * MEGABYTE] * 2))
    assert (answer.status_code, answer.json()["detail"]) == (413, "The body is larger than the limit of 1 MB.")


async def test_what_has_arrived_waits_on_disk(tmp_path):
    silent, go_on = asyncio.Semaphore(0), asyncio.Event()

    async def messages():
        for number in range(32):
            yield {"type": "http.request", "body": bytes([number]) * 65536, "more_body": True}
        silent.release()
        await go_on.wait()
        yield {"type": "http.request", "body": b"end"}

    with ExitStack() as stack:
        stack.callback(tracemalloc.stop)
        tracemalloc.start()
        waiting = [stack.enter_context(closing(Body(messages().__anext__, tmp_path))) for _ in range(30)]
        arriving = asyncio.gather(*(body.take_in() for body in waiting))
        for _ in waiting:
            await silent.acquire()
        held, _ = tracemalloc.get_traced_memory()
        go_on.set()
        await arriving
        assert held < 2 * MEGABYTE  # Of 60.
        assert waiting[0].content.read() == b"".join(bytes([number]) * 65536 for number in range(32)) + b"end"


async def test_a_trickle_does_not_keep_a_request_open(tmp_path, monkeypatch):
    monkeypatch.setattr(bodies, "_SILENCE_SECONDS", 0.2)

    async def one_more_byte():
        await asyncio.sleep(0.01)
        return {"type": "http.request", "body": b" ", "more_body": True}

    with closing(Body(one_more_byte, tmp_path)) as body, pytest.raises(SlowBodyError):
        await body.take_in()
