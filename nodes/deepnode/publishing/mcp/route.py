"""The route of the MCP server. The SDK is slow to load and optional, so it waits for the first request."""

import asyncio
from importlib import import_module

from starlette.requests import Request
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from deepnode.catalog.mcp_extra import require_mcp_extra


class _Endpoint:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        require_mcp_extra()
        module = await asyncio.to_thread(import_module, "deepnode.publishing.mcp.serving")
        await module.serve(Request(scope, receive), send)


# A mount would answer with a redirect. With no sessions, there is nothing for a GET to listen to.
ROUTE = Route("/mcp", _Endpoint(), methods=["POST"], include_in_schema=False)
