"""`enable_todos`: the agent keeps a todo list."""

from langchain.agents.middleware import TodoListMiddleware
from langchain.agents.middleware.types import ToolCallRequest
from langgraph.types import Command

from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.context import current_scope
from deepnode.agent.messages.history import error_result
from deepnode.agent.middleware.base import (
    OFF,
    Capability,
    Middleware,
    ToolHandler,
    ToolOutcome,
    calling_reply,
    flagged,
    with_result,
)
from deepnode.spec.events import PlanUpdated

_DESCRIPTION = (
    "Replaces your todo list, which the user can see. Send the whole list each time, and call this at most "
    "once per reply."
)
_PROMPT = (
    "For work of three or more steps, plan it with `write_todos` first. Mark a step `in_progress` when you "
    "start it and `completed` as soon as it is done, in the same reply as your next call. Skip the list for simple "
    "requests. Give your answer after the last update."
)
# Its task is one step of the main agent's plan, and each update can cost a call of the limit that all share.
_SUBAGENT_PROMPT = "Use `write_todos` only if your task has many parts."


class Planning(Middleware):
    """Stands in for TodoListMiddleware's hooks, which cost a checkpoint per model call."""

    state_schema = TodoListMiddleware.state_schema

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        if request.tool_call["name"] != "write_todos":
            return await handler(request)
        if sum(call["name"] == "write_todos" for call in calling_reply(request).tool_calls) > 1:
            return error_result(
                request.tool_call,
                "Error: write_todos was called more than once in parallel, so the list is unchanged. "
                "Call it once, with the whole list.",
            )
        outcome = await handler(request)
        if isinstance(outcome, Command) and isinstance(outcome.update, dict):
            current_scope.get().emit(PlanUpdated, todos=outcome.update["todos"])
            return with_result(outcome, content="The todo list is updated.")
        return outcome


def planning(config: AgentConfig, *, is_lead: bool) -> Capability:
    if not config.enable_todos:
        return OFF
    tools = [flagged(tool, read_only=True) for tool in TodoListMiddleware(tool_description=_DESCRIPTION).tools]
    return Capability(tools, _PROMPT if is_lead else _SUBAGENT_PROMPT, Planning())
