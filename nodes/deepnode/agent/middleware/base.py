"""What a capability adds to an agent, and the names that its middleware is written in."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import AIMessage, SystemMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.types import Command

from deepnode.agent.execution.context import current_scope
from deepnode.agent.execution.headroom import REACHED, spare_room
from deepnode.agent.execution.journal import Kind
from deepnode.agent.execution.limits import LimitReached
from deepnode.agent.messages.history import aside
from deepnode.providers.failures import ProviderError
from deepnode.spec.events import Notice, Token, TokensDiscarded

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
_SENT_BACK = Kind[bool]("sent_back")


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


def with_prompt(request: ModelRequest[Any], text: str) -> ModelRequest[Any]:
    prompt = "\n\n".join(filter(None, [request.system_prompt, text]))
    return request.override(system_message=SystemMessage(prompt)) if text else request


async def sent_back(
    request: ModelRequest[Any], handler: ModelHandler, answer: AIMessage, objection: str
) -> ModelResponse[Any]:
    """Asks again. Neither the refused answer nor the objection is saved."""
    scope = current_scope.get()
    scope.emit(TokensDiscarded)
    scope.emit(Notice, kind="sent_back", text=f"The answer was sent back: {objection}")
    return await handler(request.override(messages=[*request.messages, answer, aside(objection)]))


async def sent_back_once(
    request: ModelRequest[Any], handler: ModelHandler, answer: AIMessage, objections: Mapping[str, str]
) -> ModelResponse[Any]:
    """Each agent hears each objection once, by its key. If asking again fails, the first answer stands."""
    scope = current_scope.get()
    journal, new = scope.execution.journal, []
    # To act on an objection takes one call, and to answer again another.
    if not objections or (scope.id or "") in journal[REACHED] or spare_room(scope).calls < 1:
        return ModelResponse([answer])
    for key, objection in objections.items():
        if not journal.get(_SENT_BACK, f"{scope.id}/{key}"):
            await journal.note(_SENT_BACK, f"{scope.id}/{key}", True)
            new.append(objection)
    try:
        return await sent_back(request, handler, answer, " ".join(new)) if new else ModelResponse([answer])
    except (LimitReached, ProviderError) as error:
        scope.emit(TokensDiscarded)
        scope.emit(Notice, kind="warning", text=f"The first answer stands, as asking again failed: {error}")
        scope.emit(Token, text=str(answer.text))
        return ModelResponse([answer])
