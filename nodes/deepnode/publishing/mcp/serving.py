"""Hands a request to the SDK, which speaks both the current revision and the earlier ones."""

import json
import logging
import secrets
from contextlib import suppress
from typing import Any

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import Message, Send

from deepnode.publishing.mcp.cancelling import SESSION_HEADER, announce_cancellation
from deepnode.publishing.mcp.tools import Tools

logging.getLogger("mcp").setLevel(logging.CRITICAL)  # It logs each client that hangs up as a crash.
# The requests that are looked at here are small. A large one is parsed only once, by the SDK.
_SMALL_BYTES = 64 * 1024


def _small_message(body: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if len(body) <= _SMALL_BYTES and isinstance(message := json.loads(body), dict):
            return message
    return {}


async def serve(request: Request, send: Send) -> None:
    body, tools = await request.body(), Tools(request)
    sent, unread = _small_message(body), [{"type": "http.request", "body": body}]
    if sent.get("method") == "notifications/cancelled" and isinstance(params := sent.get("params"), dict):
        await announce_cancellation(request, params.get("requestId"))

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    async def pass_on(message: Message) -> None:
        if sent.get("method") == "initialize" and message.get("status") == 200:
            MutableHeaders(scope=message)[SESSION_HEADER] = secrets.token_hex(16)
        # A cancelled call's stream ends without a result, which its client would report as a fault.
        if not (tools.was_cancelled and message.get("more_body")):
            await send(message)

    # The server's own limit on a request's size has been applied by now.
    manager = StreamableHTTPSessionManager(tools.server, stateless=True, max_request_body_size=len(body) + 1)
    async with manager.run():
        await manager.handle_request(request.scope, receive, pass_on)
