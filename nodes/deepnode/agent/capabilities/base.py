"""What a capability adds to an agent, and the names that its middleware is written in."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.types import Command

Middleware = AgentMiddleware[Any, Any, Any]
ModelHandler = Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
ToolOutcome = ToolMessage | Command[Any]
ToolHandler = Callable[[ToolCallRequest], Awaitable[ToolOutcome]]


@dataclass(frozen=True)
class Capability:
    tools: Sequence[BaseTool] = ()
    prompt: str = ""
    middleware: Middleware | None = None


OFF = Capability()


def calling_reply(request: ToolCallRequest) -> AIMessage:
    """The model's reply that made this call."""
    return next(message for message in reversed(request.state["messages"]) if isinstance(message, AIMessage))


def result_of(outcome: ToolOutcome) -> ToolMessage | None:
    """A tool that changes the graph's state returns its result inside a Command."""
    if isinstance(outcome, ToolMessage):
        return outcome
    update = getattr(outcome, "update", None)
    messages = update.get("messages", ()) if isinstance(update, dict) else ()
    return next((message for message in messages if isinstance(message, ToolMessage)), None)


def with_result(outcome: ToolOutcome, **changes: Any) -> ToolOutcome:
    old = result_of(outcome)
    if old is None:
        return outcome
    new = old.model_copy(update=changes)
    if isinstance(outcome, ToolMessage):
        return new
    update: Any = outcome.update
    return replace(outcome, update={**update, "messages": [new if m is old else m for m in update["messages"]]})


def flagged(tool: BaseTool, **flags: bool) -> BaseTool:
    return tool.model_copy(update={"metadata": {**(tool.metadata or {}), **flags}})
