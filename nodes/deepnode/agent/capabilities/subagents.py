"""`subagents`: the main agent hands tasks to helpers through `task`."""

from collections.abc import Mapping
from typing import Any

from deepagents.backends import StateBackend
from deepagents.middleware.subagents import SubAgentMiddleware
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.runnables import Runnable
from langgraph.errors import GraphBubbleUp
from pydantic import Field, create_model

from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.context import Scope, current_scope
from deepnode.agent.messages.history import correctable, error_result
from deepnode.agent.middleware.base import OFF, Capability, Middleware, ToolHandler, ToolOutcome, flagged, result_of
from deepnode.spec.errors import suggest
from deepnode.spec.events import SubagentFinished, SubagentStarted

_DESCRIPTION = (
    "Hands a task to a subagent{result}. The subagent sees nothing of this conversation, so put "
    "all that it needs into `description`, and say what it should report. Calls in one reply run in parallel. "
    "The user does not see the report.\n\nSubagents:\n{available_agents}"
)
_IN_BACKGROUND = (
    " Where it can, it works in the background: `task` then returns at once, and the report comes in a later message."
)
_SHARED_FILES = "Subagents share your files: give them paths, not contents."


class Delegation(Middleware):
    """Gives each delegation a scope of its own, by which its calls and events are told apart."""

    def __init__(self, names: list[str]) -> None:
        self._names = names

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        caller, call = current_scope.get(), request.tool_call
        if call["name"] != "task":
            return await handler(request)
        name = call["args"].get("subagent_type")
        if name not in self._names:
            problem = f"Error: there is no subagent named {name!r}. {suggest(name, self._names)}"
            return correctable(error_result(call, problem))
        task = str(call["args"].get("description") or "")
        if not task.strip():
            return correctable(error_result(call, "Error: say in `description` what the subagent should do."))
        scope = Scope(caller.execution, name, caller.tool_use)
        scope.emit(SubagentStarted, task=task)
        token = current_scope.set(scope)
        try:
            outcome = await handler(request)
        except GraphBubbleUp:
            raise
        except Exception:
            scope.emit(SubagentFinished, ok=False)
            raise
        finally:
            current_scope.reset(token)
        result = result_of(outcome)
        scope.emit(SubagentFinished, ok=result is not None and result.status != "error")
        return outcome


def subagents(config: AgentConfig, graphs: Mapping[str, Runnable[Any, Any]]) -> Capability:
    if not graphs:
        return OFF
    described = {each.name: each.description + (_IN_BACKGROUND if each.background else "") for each in config.subagents}
    result = "" if config.background_subagents else " and returns its report"
    library: SubAgentMiddleware[Any, Any] = SubAgentMiddleware(
        backend=StateBackend(),  # Required, but unused for subagents that are already compiled.
        subagents=[{"name": name, "description": text, "runnable": graphs[name]} for name, text in described.items()],
        task_description=_DESCRIPTION.format(result=result, available_agents="{available_agents}"),
    )
    (tool,) = library.tools
    library_arguments: Any = tool.args_schema
    arguments = create_model(
        "Task",
        __base__=library_arguments,
        description=(str, ...),
        subagent_type=(str, Field(json_schema_extra={"enum": list(graphs)})),
    )
    return Capability(
        [flagged(tool.model_copy(update={"args_schema": arguments}), runs_subagent=True)],
        _SHARED_FILES if config.enable_filesystem else "",
        Delegation(list(graphs)),
    )
