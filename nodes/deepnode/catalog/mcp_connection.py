"""A run's connection to an MCP server, which outlasts a refused request and a session that the server has ended."""

import asyncio
from contextlib import AsyncExitStack
from typing import Any, TextIO

from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from pydantic import ValidationError

from deepnode import OutcomeUnknownError
from deepnode.catalog.mcp_http import RATE_LIMIT_TRIES, RequestError
from deepnode.catalog.mcp_limit import TOO_LARGE
from deepnode.catalog.mcp_transports import START_SECONDS, Address, Program, first_cause, open_session
from deepnode.kit import clip

_CALL_SECONDS = 600
_UNKNOWN = "The call may or may not have taken effect."
_NEW_SESSION = "[The server had ended its session, so this call ran in a new one. What it held in memory is lost.]"


class Connection:
    def __init__(self, server: Program | Address, errors: TextIO) -> None:
        """`errors` gets what a program prints."""
        self._server = server
        self._errors = errors
        self._client: Client | None = None
        self._opening = asyncio.Lock()
        self._closing = asyncio.Event()
        self._holders: list[asyncio.Task[None]] = []

    async def _hold(self, opened: asyncio.Future[Client]) -> None:
        """A task of its own, because a session has to be closed by the task that opened it."""
        try:
            async with AsyncExitStack() as stack:
                opened.set_result(await open_session(self._server, stack, self._errors))
                await self._closing.wait()
        except Exception as error:
            # Later failures reach the calls themselves.
            if not opened.done():
                opened.set_exception(error)

    async def _session(self, ended: Client | None = None) -> Client:
        """An ended session is not closed yet, so that each of its calls still learns its own outcome."""
        async with self._opening:
            if self._client is None or self._client is ended:
                opened: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
                self._holders.append(holder := asyncio.create_task(self._hold(opened)))
                try:
                    self._client = await opened
                except asyncio.CancelledError:
                    holder.cancel()
                    raise
            return self._client

    async def aclose(self) -> None:
        self._closing.set()
        await asyncio.gather(*self._holders, return_exceptions=True)

    async def tools(self) -> list[types.Tool]:
        client = await self._session()
        async with asyncio.timeout(START_SECONDS):
            pages = [await client.list_tools()]
            while cursor := pages[-1].next_cursor:
                pages.append(await client.list_tools(cursor=cursor))
        return [tool for page in pages for tool in page.tools]

    async def call(self, name: str, arguments: dict[str, Any], *, is_read_only: bool) -> types.CallToolResult:
        """Raises an OutcomeUnknownError unless it is certain that the call has failed."""
        try:
            async with asyncio.timeout(_CALL_SECONDS):
                return await self._call_within_rate(name, arguments, RATE_LIMIT_TRIES if is_read_only else 1)
        except TimeoutError:
            raise OutcomeUnknownError(f"the MCP server did not answer within {_CALL_SECONDS} s. {_UNKNOWN}") from None
        except ValidationError:
            raise OutcomeUnknownError(f"the MCP server's answer is not a tool's result. {_UNKNOWN}") from None
        except RequestError as error:
            cause = str(error).rstrip(".")
            if error.may_have_run:
                raise OutcomeUnknownError(f"{cause}. {_UNKNOWN}") from None
            raise RuntimeError(f"{cause}. The call was not carried out.") from None
        except MCPError as error:
            raise _explained(error) from None

    async def _call_within_rate(self, name: str, arguments: dict[str, Any], tries: int) -> types.CallToolResult:
        """The HTTP client holds each request back for as long as the server has asked."""
        for _ in range(tries - 1):
            try:
                return await self._call_in_session(name, arguments)
            except RequestError as error:
                if error.status != 429:
                    raise
        return await self._call_in_session(name, arguments)

    async def _call_in_session(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        client = await self._session()
        try:
            return await client.call_tool(name, arguments)
        except SessionNotFoundError:
            pass  # The protocol's way to say that the call was not taken in, so sending it again repeats nothing.
        try:
            client = await self._session(ended=client)
        except Exception as error:
            cause = str(first_cause(error)) or type(first_cause(error)).__name__
            raise RequestError(f"the MCP server has ended its session, and opens no new one: {cause}") from None
        result = await client.call_tool(name, arguments)
        return result.model_copy(update={"content": [*result.content, types.TextContent(text=_NEW_SESSION)]})


def _explained(error: MCPError) -> Exception:
    if isinstance(error, ConnectionClosedError):
        return OutcomeUnknownError(f"the MCP server has stopped, or the connection broke. {_UNKNOWN}")
    if error.message == TOO_LARGE:
        return OutcomeUnknownError(TOO_LARGE)
    # The SDK makes up errors with these codes for an answer that it cannot use, so they need not be the server's own.
    is_doubtful = error.code in (types.PARSE_ERROR, types.CONNECTION_CLOSED, types.INVALID_REQUEST)
    if is_doubtful and not isinstance(error, SessionNotFoundError):
        return OutcomeUnknownError(f"{clip(error.message, 200).rstrip('.')}. {_UNKNOWN}")
    return RuntimeError(error.message)
