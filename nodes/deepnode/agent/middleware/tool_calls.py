"""Every tool call gets a result: a failure becomes an error for the model, and no side effect is repeated."""

import asyncio
from dataclasses import replace
from functools import wraps
from typing import Any

from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp

from deepnode.agent.execution.actions import note_action, note_action_outcome
from deepnode.agent.execution.context import ToolUse, current_scope
from deepnode.agent.execution.journal import TOOL_CALLS, ToolCallEntry
from deepnode.agent.execution.limits import LimitReached
from deepnode.agent.messages.history import OUTCOME_UNKNOWN, error_result
from deepnode.agent.middleware.base import (
    Capability,
    Middleware,
    ToolHandler,
    ToolOutcome,
    calling_reply,
    result_of,
    with_result,
)
from deepnode.agent.tools.schemas import repaired
from deepnode.agent.tools.traits import is_read_only, with_traits
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip, well_formed
from deepnode.spec.actions import OutcomeUnknownError
from deepnode.spec.errors import StorageError
from deepnode.spec.events import ToolFinished, ToolStarted
from deepnode.spec.user import calling_user
from deepnode.storage.encoding import pack

_SHOWN_CHARACTERS = 2000


class ToolResults(Middleware):
    """Outermost: names the call for the layers inside, and reports the result."""

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        call, reply = request.tool_call, calling_reply(request)
        use = ToolUse(str(reply.id), [each["id"] for each in reply.tool_calls].index(call["id"]))
        current_scope.set(scope := replace(current_scope.get(), calling=use))
        calling_user.set(replace(scope.execution.user, timezone=scope.execution.control.run.user_timezone))
        scope.execution.calls_under_way[use.key] = scope
        try:
            outcome = with_result(await handler(request), name=call["name"])
        finally:
            del scope.execution.calls_under_way[use.key]
        result = result_of(outcome)
        scope.emit(
            ToolFinished,
            call_id=use.key,
            tool=call["name"],
            ok=result is None or result.status != "error",
            result=clip(str(result.text), _SHOWN_CHARACTERS) if result else "",
            is_made_up=request.tool is None,
        )
        return outcome


def _has_flag(tool: BaseTool | None, name: str) -> bool:
    return bool(((tool and tool.metadata) or {}).get(name))


class ToolRuns(Middleware):
    """Around the tool itself: notes the call before it starts, and catches what it raises."""

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        scope, call = current_scope.get(), request.tool_call
        journal, use = scope.execution.journal, scope.tool_use
        changes_nothing = is_read_only(request.tool)
        runs_subagent = _has_flag(request.tool, "runs_subagent")
        has_begun = journal.get(TOOL_CALLS, use.key)
        if has_begun and not (changes_nothing or runs_subagent):
            return error_result(call, OUTCOME_UNKNOWN)
        scope.emit(ToolStarted, call_id=use.key, tool=call["name"], args=call["args"])
        if not has_begun:
            if scope.is_acting:
                note_action(scope, call)
            shown = "" if changes_nothing else clip(f"{call['name']} {call['args']}", 200)
            await journal.note(TOOL_CALLS, use.key, ToolCallEntry(lane=scope.id, shown=shown))
        is_outcome_known = True
        try:
            outcome = await handler(request)
        except StorageError:
            raise
        except GraphBubbleUp:
            if runs_subagent or _has_flag(request.tool, "asks_user"):
                raise
            outcome = error_result(call, "Error: this tool tried to pause the run, which only approvals can do.")
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            outcome = error_result(call, "Error: the tool cancelled its own work.")
        except LimitReached as limit:
            outcome = error_result(call, f"Stopped because {limit}.{journal.side_effects(use.key)}")
        except Exception as error:
            is_outcome_known = not isinstance(error, OutcomeUnknownError | TimeoutError)
            outcome = error_result(call, f"Error: {str(error) or type(error).__name__}{journal.side_effects(use.key)}")
        result = result_of(outcome)
        if is_outcome_known:
            note_action_outcome(scope, "failed" if result and result.status == "error" else "done")
        if result is None:
            return outcome
        return with_result(outcome, content=_presentable(result.content), artifact=_storable(result.artifact))


def _storable(artifact: object) -> object:
    try:
        pack(artifact)
    except (TypeError, ValueError):
        return None
    return artifact


def _presentable(content: object) -> object:
    if isinstance(content, list):
        return [_presentable(block) for block in content] or "(no output)"
    if isinstance(content, dict):
        return {**content, "text": _presentable(content["text"])} if "text" in content else content
    return redact(well_formed(content)) or "(no output)" if isinstance(content, str) else content


def tool_results() -> Capability:
    return Capability(middleware=ToolResults())


def tool_runs() -> Capability:
    return Capability(middleware=ToolRuns())


def as_offered(tool: BaseTool, name: str) -> BaseTool:
    """A wired tool under its offered name, unable to end the turn without an answer, or to end the process."""
    changes: dict[str, Any] = {"name": name, "return_direct": False, "metadata": with_traits(tool)}
    if isinstance(tool.args_schema, dict):
        changes["args_schema"] = repaired(tool.args_schema)
    if function := getattr(tool, "func", None):

        @wraps(function)
        def contained(*args: Any, **kwargs: Any) -> Any:
            try:
                return function(*args, **kwargs)
            except SystemExit as exit_request:  # As argparse and click do on a bad argument.
                raise RuntimeError(f"the tool exited with {exit_request.code!r}") from None

        changes["func"] = contained
    return tool.model_copy(update=changes)
