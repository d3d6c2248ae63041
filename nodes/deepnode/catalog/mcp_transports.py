"""Opens a session with an MCP server: a program, a URL with streamable HTTP, or one with the older SSE transport."""

import asyncio
import os
import sysconfig
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, TextIO

from mcp import Client, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from deepnode import Endpoint
from deepnode.catalog.mcp_http import HttpClient, RequestError
from deepnode.catalog.mcp_limit import EVENT_BYTES, STDIO_ENCODING

# A package runner may have to download the server first.
START_SECONDS = 120
# How a server with the older transport answers the newer one's first request.
_TRY_OLDER = (400, 404, 405)


@dataclass(frozen=True)
class Program:
    command: list[str]
    environment: dict[str, str] = field(repr=False)
    folder: Path


@dataclass(frozen=True)
class Address:
    url: str
    credential: Endpoint | None
    headers: Mapping[str, str]


def _parameters(server: Program) -> StdioServerParameters:
    program, *args = server.command
    # A server that was installed beside deepnode is found even if that environment is not activated.
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), sysconfig.get_path("scripts")])
    environment = {"PATH": path, **server.environment}
    return StdioServerParameters(
        command=program, args=args, env=environment, cwd=server.folder, encoding=STDIO_ENCODING
    )


async def _transport(server: Program | Address, stack: AsyncExitStack, errors: TextIO, *, is_older: bool) -> Any:
    if isinstance(server, Program):
        return stdio_client(_parameters(server), errors)
    http = HttpClient(server.credential, server.headers, is_older=is_older)
    if is_older:
        return sse_client(server.url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=EVENT_BYTES)
    await stack.enter_async_context(http)
    return streamable_http_client(
        server.url, http_client=http, max_sse_event_size=EVENT_BYTES, keep_open_on_network_error=True
    )


async def _tolerantly(message: Any, send: Callable[[Any], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
    """The SDK is strict. It refuses all of a server's tools if one schema does not say that it is an object."""
    result = await send(message)
    if message.method == "tools/call":
        result.setdefault("resultType", "complete")  # The specification says to read its absence so.
    elif message.method == "tools/list" and isinstance(result.get("tools"), list):
        for tool in (each for each in result["tools"] if isinstance(each, dict)):
            tool.pop("outputSchema", None)
            schema = tool.get("inputSchema")
            given = schema.items() if isinstance(schema, dict) else ()
            tool["inputSchema"] = {name: value for name, value in given if value is not None} | {"type": "object"}
    return result


@asynccontextmanager
async def _session(server: Program | Address, errors: TextIO, *, is_older: bool) -> AsyncIterator[Client]:
    async with AsyncExitStack() as stack:
        client = Client(
            await _transport(server, stack, errors, is_older=is_older),
            mode="legacy" if is_older else "auto",
            client_info=types.Implementation(name="deepnode", version=version("deepnode")),
            # An action that has been carried out must not look failed because its result differs from a schema.
            validate_tool_results=False,
            middleware=[_tolerantly],
        )
        async with asyncio.timeout(START_SECONDS):
            await stack.enter_async_context(client)
        yield client


def first_cause(error: BaseException) -> BaseException:
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _status_of(error: Exception) -> int | None:
    cause = first_cause(error)
    return cause.status if isinstance(cause, RequestError) else None


def _may_be_older(server: Program | Address, error: Exception) -> bool:
    if isinstance(server, Address):
        return _status_of(error) in _TRY_OLDER
    # Some programs exit when their first message is the current revision's, and not `initialize`.
    return isinstance(first_cause(error), ConnectionClosedError)


async def open_session(server: Program | Address, stack: AsyncExitStack, errors: TextIO) -> Client:
    try:
        return await stack.enter_async_context(_session(server, errors, is_older=False))
    except Exception as error:
        if not _may_be_older(server, error):
            raise
        errors.seek(0)
        errors.truncate()
        try:
            return await stack.enter_async_context(_session(server, errors, is_older=True))
        except Exception as second:
            says_more = isinstance(server, Program) or _status_of(second) in (401, 403)
            raise (second if says_more else error) from None
