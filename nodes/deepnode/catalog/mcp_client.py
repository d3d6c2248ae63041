"""The tools of an MCP server, as an agent gets them."""

import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from typing import Any, TextIO, cast

from langchain_core.tools import BaseTool, ToolException
from mcp import types

from deepnode import ConfigError
from deepnode.catalog.any_arguments import AnyArgumentsTool
from deepnode.catalog.argument_aliases import argument_aliases
from deepnode.catalog.mcp_connection import Connection
from deepnode.catalog.mcp_content import content_of
from deepnode.catalog.mcp_fixed import with_fixed_arguments
from deepnode.catalog.mcp_transports import START_SECONDS, Address, Program, first_cause
from deepnode.kit import clip, redact, setting_error, suggest, well_formed


def _as_tool(listed: types.Tool, connection: Connection, read_only: Sequence[str]) -> BaseTool:
    is_read_only = listed.name in read_only or bool(listed.annotations and listed.annotations.read_only_hint)
    schema = listed.input_schema
    properties: Any = schema.get("properties")
    if aliases := argument_aliases(properties if isinstance(properties, dict) else ()):
        required = [aliases.get(name, name) for name in schema.get("required") or ()]
        renamed = {aliases.get(name, name): shape for name, shape in properties.items()}
        schema = {**schema, "properties": renamed, "required": required}
    originals = {alias: name for name, alias in aliases.items()}

    async def call(arguments: dict[str, Any]) -> Any:
        arguments = {originals.get(name, name): value for name, value in arguments.items()}
        result = await connection.call(listed.name, well_formed(arguments), is_read_only=is_read_only)
        if result.is_error:
            raise ToolException(content_of(result) or "The tool failed, and did not say why.")
        artifact = None if result.structured_content is None else {"structured_content": result.structured_content}
        return content_of(result), artifact

    return AnyArgumentsTool(
        name=listed.name,
        description=listed.description or "",
        args_schema=schema,
        coroutine=call,
        response_format="content_and_artifact",
        metadata={"read_only": is_read_only},
        handle_tool_error=lambda error: error.args[0],
    )


@asynccontextmanager
async def connect(
    server: Program | Address, wanted: Sequence[str], read_only: Sequence[str], fixed: Mapping[str, str], node_id: str
) -> AsyncIterator[list[BaseTool]]:
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        connection = Connection(server, cast(TextIO, errors))
        try:
            async with aclosing(connection):
                tools = {tool.name: tool for tool in await connection.tools()}
                for setting, names in (("tools", wanted), ("read_only", read_only)):
                    for name in set(names) - set(tools):
                        raise setting_error(
                            setting, f"the server has no tool '{name}'. {suggest(name, tools)}", node_id
                        )
                offered = [_as_tool(tools[name], connection, read_only) for name in dict.fromkeys(wanted or tools)]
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
