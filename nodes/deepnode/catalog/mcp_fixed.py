"""Takes the fixed arguments out of an MCP server's tools, and puts their values into each call."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.tools import BaseTool

from deepnode.catalog.any_arguments import AnyArgumentsTool
from deepnode.catalog.argument_aliases import argument_aliases
from deepnode.catalog.fixed_arguments import fixed_name, fixed_value, personal_names, refuse_personal
from deepnode.kit import clip, setting_error, suggest


def _properties(tool: Any) -> dict[str, Any]:
    listed = tool.args_schema.get("properties")
    return listed if isinstance(listed, dict) else {}


def with_fixed_arguments(tools: Sequence[BaseTool], fixed: Mapping[str, str], node_id: str) -> list[BaseTool]:
    """Each applies to the tools that have an argument of its name."""
    aliases = argument_aliases(fixed)
    fixed = {aliases.get(name, name): source for name, source in fixed.items()}
    known = sorted({name for tool in tools for name in _properties(tool)})
    for name in sorted(set(fixed) - {fixed_name(fixed, each) for each in known}):
        message = f"none of its tools has an argument '{clip(name, 60)}'. {suggest(name, known)}"
        raise setting_error("fixed_arguments", message, node_id)
    return [_with_fixed(tool, fixed) for tool in tools]


def _with_fixed(tool: Any, fixed: Mapping[str, str]) -> BaseTool:
    shapes = _properties(tool)
    own = {argument: fixed[name] for argument in shapes if (name := fixed_name(fixed, argument))}

    def values() -> dict[str, Any]:
        return {name: fixed_value(own[name], shapes[name] if isinstance(shapes[name], dict) else {}) for name in own}

    def check(arguments: Mapping[str, Any]) -> None:
        for name in (name for name in arguments if fixed_name(fixed, name)):
            raise ValueError(f"It has no argument '{name}'.")
        refuse_personal(arguments, personal_names(fixed))

    async def call(arguments: dict[str, Any]) -> Any:
        check(arguments)
        return await tool.coroutine(arguments | values())

    schema = tool.args_schema | {
        "properties": {name: shape for name, shape in shapes.items() if name not in own},
        "required": [name for name in tool.args_schema.get("required") or () if name not in own],
    }
    metadata = (tool.metadata or {}) | {"check_arguments": check, "fixed_names": list(own), "fixed_values": values}
    return AnyArgumentsTool(**{**dict(tool), "coroutine": call, "args_schema": schema, "metadata": metadata})
