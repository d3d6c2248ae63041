"""Which tool calls are actions, and their record in the journal."""

import asyncio
import time
from typing import Literal

from langchain_core.messages import ToolCall
from langchain_core.tools import BaseTool

from deepnode.agent.execution.context import Scope
from deepnode.agent.execution.journal import ACTIONS
from deepnode.agent.execution.waiting import waiting_id
from deepnode.agent.files.workspace import Workspace
from deepnode.spec.actions import IS_ACTION, Action, recorded

_CHANGE_A_FILE = ("write_file", "edit_file", "delete")


async def is_action(scope: Scope, tool: BaseTool | None, call: ToolCall) -> bool:
    """A wired tool says so itself. The built-in ones act only in a folder that the owner named."""
    marked = ((tool and tool.metadata) or {}).get(IS_ACTION)
    if marked is not None:
        return bool(marked(call["args"]) if callable(marked) else marked)
    config = scope.execution.config
    if not (config.enable_filesystem and config.filesystem_backend == "filesystem" and config.filesystem_root_dir):
        return False
    if call["name"] in _CHANGE_A_FILE:
        return await asyncio.to_thread(_is_in_root, scope.execution.workspace, str(call["args"].get("file_path")))
    return call["name"] == "execute"


def _is_in_root(workspace: Workspace, path: str) -> bool:
    try:
        return workspace.area(workspace.resolve(path)) is workspace.main
    except OSError:
        return False  # The tool refuses this path too.


def note_action(scope: Scope, call: ToolCall) -> None:
    """It is stored with the call's own entry, before the call starts."""
    journal = scope.execution.journal
    decision = journal.decision(waiting_id(scope))
    approved_by = (decision.by or "user") if decision else None
    action = Action(
        tool=call["name"], args=recorded(call["args"]), outcome="unknown", approved_by=approved_by, at=time.time()
    )
    journal.note_outcome(ACTIONS, scope.tool_use.key, action.model_dump())


def note_action_outcome(scope: Scope, outcome: Literal["done", "failed"]) -> None:
    """Does nothing for a call that is no action."""
    journal, key = scope.execution.journal, scope.tool_use.key
    if action := journal.get(ACTIONS, key):
        journal.note_outcome(ACTIONS, key, action | {"outcome": outcome})
