"""A subagent's `background`: `task` hands the work to the host, and returns at once."""

import asyncio

from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import ToolMessage
from langchain_core.tools import StructuredTool, ToolException

from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.context import current_scope
from deepnode.agent.execution.journal import Kind
from deepnode.agent.middleware.base import OFF, Capability, Middleware, ToolHandler, ToolOutcome
from deepnode.agent.tools.names import TASK_TOOLS
from deepnode.spec.background import Assignment

# Such a call has a checkpoint here, so it stays here even if a server takes the run over.
_IN_FOREGROUND = Kind[bool]("in_foreground")
# A small model may repeat this to the user word for word.
_STARTED = "The task {id} is under way in the background. There is no result yet, and its report will arrive later."


class Backgrounding(Middleware):
    def __init__(self, names: list[str]) -> None:
        self._names = names

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        scope, call = current_scope.get(), request.tool_call
        execution, key = scope.execution, scope.tool_use.key
        name, text = call["args"].get("subagent_type"), str(call["args"].get("description") or "").strip()
        if call["name"] != "task" or name not in self._names or not text or execution.journal.get(_IN_FOREGROUND, key):
            return await handler(request)
        files = await asyncio.to_thread(execution.workspace.own_files)
        task = Assignment(execution.node_id, name, text, files, {}, execution.exposure.whole())
        if task_id := await execution.control.run.start_task(key, task):
            return ToolMessage(_STARTED.format(id=task_id), tool_call_id=call["id"])
        await execution.journal.note(_IN_FOREGROUND, key, True)
        return await handler(request)


async def _list_tasks() -> str:
    """Lists this conversation's background tasks."""
    return "\n".join(await current_scope.get().execution.control.run.tasks()) or "There are none."


async def _cancel_task(task_id: str) -> str:
    """Stops a background task."""
    if not await current_scope.get().execution.control.run.cancel_task(task_id.strip()):
        raise ToolException(f"Error: no such task is under way. The tasks are:\n{await _list_tasks()}")
    return "It is stopped, and will send no report."


def background(config: AgentConfig, *, is_lead: bool) -> Capability:
    if not (is_lead and config.background_subagents):
        return OFF
    listing, cancelling = TASK_TOOLS
    tools = [
        StructuredTool.from_function(coroutine=_list_tasks, name=listing, metadata={"read_only": True}),
        StructuredTool.from_function(coroutine=_cancel_task, name=cancelling, handle_tool_error=True),
    ]
    return Capability(tools, middleware=Backgrounding(config.background_subagents))
