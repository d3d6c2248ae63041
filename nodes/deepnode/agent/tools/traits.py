"""What the agent knows about a tool, read from its metadata."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from deepnode.spec.actions import IS_ACTION
from deepnode.spec.node import WiredNode
from deepnode.spec.tool_settings import (
    AS_SENT,
    CHECK_ARGUMENTS,
    FIXED_NAMES,
    FIXED_VALUES,
    REMEMBERS,
    SAFE_DEFAULTS,
    TRUSTED,
    ActingToolConfig,
    ToolConfig,
)

_TRAITS = "deepnode_traits"
_NODE = "deepnode_node"


@dataclass(frozen=True, kw_only=True)
class Traits:
    """By default, those of a tool that deepnode builds in."""

    is_built_in: bool = True
    wired_name: str = ""
    node: str = ""
    node_settings: frozenset[str] = frozenset()
    has_safe_defaults: bool = True
    is_trusted: bool = True
    after_outside_text: Literal["ask", "allow"] | None = None
    made_up_url: Literal["refused", "action"] | None = None
    remembers: tuple[str, str] | None = None
    """The kind of thing that it keeps for later, and the argument that has its text."""
    argument_names: Collection[str] | None = None
    """If those that are sent differ from its schema's."""
    is_action: Callable[[Mapping[str, Any]], bool] = lambda _arguments: False
    as_sent: Callable[[Mapping[str, Any]], dict[str, Any]] = dict
    check_arguments: Callable[[Mapping[str, Any]], object] | None = None
    fixed_names: Collection[str] = ()
    fixed_values: Callable[[], dict[str, Any]] = dict


_BUILT_IN = Traits()


def is_read_only(tool: BaseTool | None) -> bool:
    metadata = (tool and tool.metadata) or {}
    return bool(metadata.get("read_only") or metadata.get("readOnlyHint"))


def traits_of(tool: BaseTool | None) -> Traits:
    traits: Traits = ((tool and tool.metadata) or {}).get(_TRAITS, _BUILT_IN)
    return traits


def argument_names(tool: BaseTool) -> Collection[str] | None:
    """Those that a rule can test. None if the tool takes any."""
    if names := traits_of(tool).argument_names:
        return names
    schema = convert_to_openai_tool(tool)["function"].get("parameters") or {}
    return (
        None
        if schema.get("additionalProperties")
        else [*(schema.get("properties") or ()), *traits_of(tool).fixed_names]
    )


def from_node(tool: BaseTool, node: WiredNode) -> BaseTool:
    return tool.model_copy(update={"metadata": {**(tool.metadata or {}), _NODE: node}})


def with_traits(tool: BaseTool) -> dict[str, Any]:
    """The metadata for a wired tool. A node's settings go before what its tools say of themselves."""
    metadata = dict(tool.metadata or {})
    node: WiredNode | None = metadata.pop(_NODE, None)
    acts = metadata.get(IS_ACTION, not is_read_only(tool))
    traits = Traits(
        is_built_in=False,
        wired_name=tool.name,
        has_safe_defaults=node is not None or bool(metadata.get(SAFE_DEFAULTS)),
        is_trusted=metadata.get(TRUSTED) is not False,
        remembers=metadata.get(REMEMBERS),
        is_action=acts if callable(acts) else lambda _arguments: bool(acts),
        as_sent=metadata.get(AS_SENT, dict),
        check_arguments=metadata.get(CHECK_ARGUMENTS),
        fixed_names=metadata.get(FIXED_NAMES, ()),
        fixed_values=metadata.get(FIXED_VALUES, dict),
    )
    if node:
        traits = replace(traits, node=node.id, node_settings=frozenset(type(node.config).model_fields))
    if node and isinstance(node.config, ToolConfig):
        traits = replace(
            traits,
            is_trusted=node.config.is_trusted(),
            made_up_url=node.config.made_up_url(),
            argument_names=node.config.argument_names(tool.name),
        )
    if node and isinstance(node.config, ActingToolConfig):
        traits = replace(traits, after_outside_text=node.config.after_outside_text)
    return metadata | {_TRAITS: traits}
