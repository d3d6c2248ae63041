"""One connection to an MCP server."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, TextIO, cast

from anyio import BrokenResourceError, ClosedResourceError
from langchain_core.tools import BaseTool, StructuredTool
from langchain_mcp_adapters.interceptors import MCPToolCallRequest
from langchain_mcp_adapters.tools import load_mcp_tools
from mcp import ClientSession, McpError

from deepnode import ConfigError, OutcomeUnknownError
from deepnode.catalog.any_arguments import AnyArgumentsTool
from deepnode.catalog.argument_aliases import argument_aliases
from deepnode.catalog.mcp_content import readable
from deepnode.catalog.mcp_fixed import with_fixed_arguments
from deepnode.catalog.mcp_transports import START_SECONDS, Address, Program, first_cause, open_session
from deepnode.kit import clip, redact, setting_error, suggest

_CALL_SECONDS = 600
_PING_SECONDS = 5
_GONE = "the MCP server has stopped. A call that it was working on may or may not have taken effect."


async def _unwrap(request: MCPToolCallRequest, handler: Callable[[MCPToolCallRequest], Awaitable[Any]]) -> Any:
    """Arguments pass the adapter in a wrapper, because it would take one named `runtime` for its own."""
    return readable(await handler(request.override(args=request.args["wrapped"])))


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
            raise OutcomeUnknownError(
                _GONE if gone.done() else f"the MCP server did not answer within {_CALL_SECONDS} s."
            )
        except (BrokenResourceError, ClosedResourceError, McpError) as error:
            is_gone = not isinstance(error, McpError) or str(error) in ("Connection closed", "Session terminated")
            raise (OutcomeUnknownError(_GONE) if is_gone else RuntimeError(str(error))) from None
        finally:
            work.cancel()
            pings.cancel()

    return AnyArgumentsTool(**{**dict(tool), "coroutine": watched, "args_schema": schema})


@asynccontextmanager
async def connect(
    server: Program | Address, wanted: Sequence[str], read_only: Sequence[str], fixed: Mapping[str, str], node_id: str
) -> AsyncIterator[list[BaseTool]]:
    gone: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        try:
            async with AsyncExitStack() as stack:
                stack.callback(gone.cancel)
                session = await open_session(server, stack, cast(TextIO, errors))
                async with asyncio.timeout(START_SECONDS):
                    tools = {tool.name: tool for tool in await load_mcp_tools(session, tool_interceptors=[_unwrap])}
                for setting, names in (("tools", wanted), ("read_only", read_only)):
                    for name in set(names) - set(tools):
                        raise setting_error(
                            setting, f"the server has no tool '{name}'. {suggest(name, tools)}", node_id
                        )
                for name in read_only:
                    tools[name].metadata = {**(tools[name].metadata or {}), "read_only": True}
                offered = [_watched(tools[name], session, gone) for name in dict.fromkeys(wanted or tools)]
                yield with_fixed_arguments(offered, fixed, node_id) if fixed else offered
        except Exception as error:
            cause = first_cause(error)
            if isinstance(cause, ConfigError):
                raise cause from None
            errors.seek(0)
            said = f" It printed: {printed[-500:]}" if (printed := redact(errors.read()).strip()) else ""
            why = clip(redact(str(cause)).partition("\n")[0].rstrip("."), 200) or type(cause).__name__
            if isinstance(cause, TimeoutError):
                why = f"no answer within {START_SECONDS} s"
            message = f"the MCP server did not start: {why}. Check this setting.{said}"
            raise setting_error("url" if isinstance(server, Address) else "command", message, node_id) from None
