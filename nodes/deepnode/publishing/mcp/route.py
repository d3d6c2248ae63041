"""The route of the MCP server. The SDK is slow to load and optional, so it waits for the first request."""

import asyncio
from importlib import import_module
from importlib.util import find_spec

from starlette.requests import Request
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from deepnode.spec.errors import DeepNodeError


class _Endpoint:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if find_spec("mcp") is None:
            raise DeepNodeError("MCP support is not installed. In deepnode's folder, run: pip install '.[mcp]'")
        module = await asyncio.to_thread(import_module, "deepnode.publishing.mcp.tools")
        await module.serve(Request(scope), receive, send)


# A mount would answer with a redirect. With no sessions, there is nothing for a GET to listen to.
ROUTE = Route("/mcp", _Endpoint(), methods=["POST"], include_in_schema=False)
