"""Opens a session with an MCP server: a program, a URL with streamable HTTP, or one with the older SSE transport."""

import asyncio
import os
import sysconfig
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

import httpx
from mcp import ClientSession, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from deepnode import Endpoint, InputError
from deepnode.catalog.mcp_limit import STDIO_ENCODING, limit_result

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


class _RefusedError(ConnectionError):
    def __init__(self, response: httpx.Response) -> None:
        advice = ". It needs a key or a sign-in" if response.status_code == 401 else ""
        super().__init__(f"the URL answered {response.status_code} {response.reason_phrase}{advice}")
        self.status = response.status_code


class _Bearer(httpx.Auth):
    def __init__(self, credential: Endpoint) -> None:
        self._credential = credential

    async def async_auth_flow(self, request: httpx.Request) -> AsyncGenerator[httpx.Request, httpx.Response]:
        renew = self._credential.renew
        key = await renew("") if renew else self._credential.key
        request.headers["authorization"] = f"Bearer {key}"
        if (yield request).status_code == 401 and renew:
            request.headers["authorization"] = f"Bearer {await renew(key)}"
            yield request


def _http_client(server: Address) -> httpx.AsyncClient:
    auth, timeout = _Bearer(server.credential) if server.credential else None, httpx.Timeout(30, read=None)
    client = httpx.AsyncClient(headers=server.headers, auth=auth, timeout=timeout, follow_redirects=True)
    may_renew = bool(server.credential and server.credential.renew)

    async def check_greeting(response: httpx.Response) -> None:
        """The SDK calls a 404 an ended session, and goes on waiting after a web page."""
        nonlocal may_renew
        if response.is_redirect:
            return
        if response.status_code == 401 and may_renew:
            may_renew = False
            return
        client.event_hooks = {"response": [limit_result]}
        kind = response.headers.get("content-type", "").lower()
        if response.is_error:
            raise _RefusedError(response)
        if not kind.startswith(("application/json", "text/event-stream")):
            raise ConnectionError(f"the URL answered with {kind or 'no content type'}, which is not MCP")
        await limit_result(response)

    client.event_hooks = {"response": [check_greeting]}
    return client


def _parameters(server: Program) -> StdioServerParameters:
    program, *args = server.command
    # A server that was installed beside deepnode is found even if that environment is not activated.
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), sysconfig.get_path("scripts")])
    environment = {"PATH": path, **server.environment}
    return StdioServerParameters(
        command=program, args=args, env=environment, cwd=server.folder, encoding=STDIO_ENCODING
    )


@asynccontextmanager
async def _session(server: Program | Address, errors: TextIO, *, is_older: bool) -> AsyncIterator[ClientSession]:
    async with AsyncExitStack() as stack:
        async with asyncio.timeout(START_SECONDS):
            transport: Any
            if isinstance(server, Program):
                transport = stdio_client(_parameters(server), errors)
            elif is_older:
                transport = sse_client(server.url, httpx_client_factory=lambda *_, **__: _http_client(server))
            else:
                client = await stack.enter_async_context(_http_client(server))
                transport = streamable_http_client(server.url, http_client=client)
            streams = await stack.enter_async_context(transport)
            session = await stack.enter_async_context(ClientSession(*streams[:2]))
            await session.initialize()
        yield session


def first_cause(error: BaseException) -> BaseException:
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _status_of(error: Exception) -> int | None:
    cause = first_cause(error)
    return cause.status if isinstance(cause, _RefusedError) else None


async def open_session(server: Program | Address, stack: AsyncExitStack, errors: TextIO) -> ClientSession:
    try:
        return await stack.enter_async_context(_session(server, errors, is_older=False))
    except Exception as error:
        if _status_of(error) not in _TRY_OLDER:
            raise
        try:
            return await stack.enter_async_context(_session(server, errors, is_older=True))
        except Exception as second:
            is_about_key = _status_of(second) in (401, 403) or isinstance(first_cause(second), InputError)
            raise (second if is_about_key else error) from None
