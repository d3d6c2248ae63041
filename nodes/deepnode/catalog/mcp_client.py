"""One connection to an MCP server."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO, cast

import httpx
from anyio import BrokenResourceError, ClosedResourceError
from langchain_core.tools import BaseTool, StructuredTool
from langchain_mcp_adapters.interceptors import MCPToolCallRequest
from langchain_mcp_adapters.tools import load_mcp_tools
from mcp import ClientSession, McpError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from deepnode import ConfigError
from deepnode.catalog.mcp_content import argument_aliases, readable
from deepnode.catalog.mcp_limit import STDIO_ENCODING, limit_result
from deepnode.kit import clip, redact, setting_error, suggest

# A package runner may have to download the server first.
_START_SECONDS = 120
_CALL_SECONDS = 600
_PING_SECONDS = 5
_GONE = "the MCP server has stopped. A call that it was working on may or may not have taken effect."


@dataclass(frozen=True)
class Program:
    command: list[str]
    environment: dict[str, str] = field(repr=False)
    folder: Path


@dataclass(frozen=True)
class Address:
    url: str
    key: str = field(repr=False)
    headers: Mapping[str, str]


class _McpTool(StructuredTool):
    """LangChain would take arguments named `config` or `run_manager` for its own."""

    async def _arun(self, /, **arguments: Any) -> Any:  # type: ignore[override]
        assert self.coroutine
        return await self.coroutine(arguments)


async def _unwrap(request: MCPToolCallRequest, handler: Callable[[MCPToolCallRequest], Awaitable[Any]]) -> Any:
    """Arguments pass the adapter in a wrapper, because it would take one named `runtime` for its own."""
    return readable(await handler(request.override(args=request.args["wrapped"])))


def _http_client(server: Address) -> httpx.AsyncClient:
    headers = {**server.headers, **({"authorization": f"Bearer {server.key}"} if server.key else {})}
    client = httpx.AsyncClient(headers=headers, timeout=httpx.Timeout(30, read=None), follow_redirects=True)

    async def check_greeting(response: httpx.Response) -> None:
        """The SDK calls a 404 an ended session, and goes on waiting after a web page."""
        if response.is_redirect:
            return
        client.event_hooks = {"response": [limit_result]}
        kind = response.headers.get("content-type", "").lower()
        if response.is_error:
            raise ConnectionError(f"the URL answered {response.status_code} {response.reason_phrase}")
        if not kind.startswith(("application/json", "text/event-stream")):
            raise ConnectionError(f"the URL answered with {kind or 'no content type'}, which is not MCP")

    client.event_hooks = {"response": [check_greeting]}
    return client


async def _open(server: Program | Address, stack: AsyncExitStack, errors: TextIO) -> ClientSession:
    streams: Any
    if isinstance(server, Program):
        program, *args = server.command
        parameters = StdioServerParameters(
            command=program, args=args, env=server.environment, cwd=server.folder, encoding=STDIO_ENCODING
        )
        streams = await stack.enter_async_context(stdio_client(parameters, errors))
    else:
        client = await stack.enter_async_context(_http_client(server))
        streams = await stack.enter_async_context(streamable_http_client(server.url, http_client=client))
    return await stack.enter_async_context(ClientSession(*streams[:2]))


def _watched(tool: BaseTool, session: ClientSession, gone: asyncio.Future[None]) -> BaseTool:
    """The SDK waits for ever on a server that has died, and raises errors that say nothing."""
    call: Any = cast(StructuredTool, tool).coroutine
    schema: Any = tool.args_schema
    properties = schema.get("properties")
    if aliases := argument_aliases(properties if isinstance(properties, dict) else ()):
        required = [aliases.get(name, name) for name in schema.get("required") or ()]
        renamed = {aliases.get(name, name): shape for name, shape in properties.items()}
        schema = {**schema, "properties": renamed, "required": required}
    originals = {alias: name for name, alias in aliases.items()}

    async def heartbeat() -> None:
        while True:
            await asyncio.sleep(_PING_SECONDS)
            with suppress(McpError):
                await session.send_ping()

    async def watched(arguments: dict[str, Any]) -> Any:
        arguments = {originals.get(name, name): value for name, value in arguments.items()}
        work, pings = asyncio.create_task(call(wrapped=arguments)), asyncio.create_task(heartbeat())
        try:
            await asyncio.wait([work, gone], timeout=_CALL_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            if work.done():
                return work.result()
            raise RuntimeError(_GONE if gone.done() else f"the MCP server did not answer within {_CALL_SECONDS} s.")
        except (BrokenResourceError, ClosedResourceError, McpError) as error:
            is_gone = not isinstance(error, McpError) or str(error) in ("Connection closed", "Session terminated")
            raise RuntimeError(_GONE if is_gone else str(error)) from None
        finally:
            work.cancel()
            pings.cancel()

    return _McpTool(**{**dict(tool), "coroutine": watched, "args_schema": schema})


@asynccontextmanager
async def connect(server: Program | Address, wanted: Sequence[str], node_id: str) -> AsyncIterator[list[BaseTool]]:
    gone: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        try:
            async with AsyncExitStack() as stack:
                stack.callback(gone.cancel)
                session = await _open(server, stack, cast(TextIO, errors))
                async with asyncio.timeout(_START_SECONDS):
                    await session.initialize()
                    tools = {tool.name: tool for tool in await load_mcp_tools(session, tool_interceptors=[_unwrap])}
                for name in set(wanted) - set(tools):
                    raise setting_error("tools", f"the server has no tool '{name}'. {suggest(name, tools)}", node_id)
                yield [_watched(tools[name], session, gone) for name in dict.fromkeys(wanted or tools)]
        except Exception as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            if isinstance(cause, ConfigError):
                raise cause from None
            errors.seek(0)
            said = f" It printed: {printed[-500:]}" if (printed := redact(errors.read()).strip()) else ""
            why = clip(redact(str(cause)).partition("\n")[0].rstrip("."), 200) or type(cause).__name__
            if isinstance(cause, TimeoutError):
                why = f"no answer within {_START_SECONDS} s"
            message = f"the MCP server did not start: {why}. Check this setting.{said}"
            raise setting_error("url" if isinstance(server, Address) else "command", message, node_id) from None
