"""Describes a real tool call for its verdict."""

import asyncio
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import ToolCall
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from deepnode.agent.execution.context import Scope
from deepnode.agent.execution.journal import ASKED, DECISIONS
from deepnode.agent.files.permissions import Operation
from deepnode.agent.files.workspace import Workspace
from deepnode.agent.policy.rules import ToolRule
from deepnode.agent.policy.verdicts import Call
from deepnode.agent.tools.names import CHANGING_TOOLS, FILE_TOOLS
from deepnode.agent.tools.traits import Traits, traits_of
from deepnode.documents.urls import without_fragment
from deepnode.expressions.conditions import holds
from deepnode.spec.tool_settings import SignInNeededError

_OPERATIONS: dict[str, tuple[Operation, ...]] = {
    "read_file": ("read",),
    "write_file": ("write",),
    "edit_file": ("read", "write"),
    "delete": ("write",),
}


@dataclass(frozen=True)
class _FileUse:
    path: str | None = None
    permissions_ask: bool = False
    is_in_root: bool = False
    is_memory: bool = False


def path_argument(name: str) -> str:
    return "file_path" if name in _OPERATIONS else "path"


def _file_use(workspace: Workspace, call: ToolCall) -> _FileUse:
    """Blocking."""
    try:
        path = workspace.resolve(str(call["args"].get(path_argument(call["name"])) or "/"))
        if call["name"] not in _OPERATIONS:
            return _FileUse(path)
        modes = {mode for operation in _OPERATIONS[call["name"]] for mode in workspace.modes_below(operation, path)}
        if "deny" in modes:
            return _FileUse(path)  # The tool refuses it, so nobody is asked.
        return _FileUse(path, "ask" in modes, workspace.area(path) is workspace.main, workspace.is_memory(path))
    except OSError:
        return _FileUse()  # The tool refuses this path too.


def _as_sent(tool: BaseTool | None, arguments: Mapping[str, Any]) -> dict[str, Any]:
    schema = convert_to_openai_tool(tool)["function"].get("parameters") if tool else None
    properties = ((schema or {}).get("properties") or {}).items()
    defaults = {name: shape["default"] for name, shape in properties if isinstance(shape, dict) and "default" in shape}
    sent = traits_of(tool).as_sent({**defaults, **arguments, **traits_of(tool).fixed_values()})
    json.dumps(sent, allow_nan=False, default=str)  # NaN is neither over nor under any limit.
    return sent


def matcher(scope: Scope, tool: BaseTool | None, arguments: Mapping[str, Any]) -> Callable[[ToolRule], bool | None]:
    def matches(rule: ToolRule) -> bool | None:
        try:
            return holds(rule.when, {"args": _as_sent(tool, arguments), "user": scope.execution.user.as_variable()})
        except (ValueError, RecursionError, SignInNeededError):
            return None

    return matches


def _has_made_up_url(scope: Scope, traits: Traits, arguments: Mapping[str, Any]) -> bool:
    """A body carries a message as well as a URL does."""
    is_seen = scope.execution.exposure.is_seen(without_fragment(str(arguments.get("url") or "")))
    return traits.made_up_url is not None and (not is_seen or bool(arguments.get("body")))


def _is_marked_read_only(scope: Scope, tool_name: str) -> bool:
    """On a card of this execution, which goes on with the settings that it began with."""
    journal = scope.execution.journal
    marked = (key for key, decision in journal[DECISIONS].items() if decision.get("remember") == "read_only")
    return any(journal[ASKED][key]["approval"]["tool"] == tool_name for key in marked)


async def described(scope: Scope, tool: BaseTool | None, call: ToolCall) -> Call:
    execution, traits, name, arguments = scope.execution, traits_of(tool), call["name"], call["args"]
    config, exposure, reply_id = execution.config, execution.exposure, scope.tool_use.reply_id
    file = _FileUse()
    could_matter = config.tool_rules or config.permissions or config.memory_files or config.has_named_folder
    if traits.is_built_in and name in FILE_TOOLS and could_matter:
        file = await asyncio.to_thread(_file_use, execution.workspace, call)
        arguments = {**arguments, path_argument(name): file.path} if file.path else arguments

    outside, is_made_up = exposure.outside(reply_id), _has_made_up_url(scope, traits, arguments)
    changes_file = traits.is_built_in and name in CHANGING_TOOLS
    if traits.is_built_in:
        is_action = config.has_named_folder and (name == "execute" or (changes_file and file.is_in_root))
    else:
        is_action = traits.is_action(arguments) and not _is_marked_read_only(scope, name)
        is_action |= bool(outside) and is_made_up and traits.made_up_url == "action"
    after_outside_text = config.after_outside_text if traits.is_built_in else traits.after_outside_text
    return Call(
        names=(name, traits.wired_name or name),
        matches=matcher(scope, tool, arguments),
        is_guests=execution.control.run.is_for_guest,
        is_action=is_action,
        has_safe_defaults=traits.has_safe_defaults,
        permissions_ask=file.permissions_ask,
        remembers=bool(traits.remembers) or (changes_file and file.is_memory),
        fetches_made_up_url=is_made_up and traits.made_up_url == "refused",
        outside=outside,
        new_outside=exposure.outside(reply_id, only_new=True) if outside else (),
        is_allowed_after_outside=after_outside_text == "allow" or exposure.is_allowed(node_of(scope, traits)),
    )


def node_of(scope: Scope, traits: Traits) -> str:
    """Whose tool it is. One that a program passed in stands for itself."""
    return scope.execution.node_id if traits.is_built_in else traits.node or f"#{traits.wired_name}"
