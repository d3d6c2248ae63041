"""`enable_reflection`: the agent notes what it knows before and after each lookup, and may not repeat a lookup."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, cast

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.tools import StructuredTool

from deepnode.agent.capabilities.research.queries import gist
from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.context import Scope, current_scope
from deepnode.agent.execution.journal import Journal, Kind
from deepnode.agent.messages.history import error_result
from deepnode.agent.middleware.base import (
    OFF,
    Capability,
    Middleware,
    ModelHandler,
    ToolHandler,
    ToolOutcome,
    result_of,
    sent_back_once,
)
from deepnode.plumbing.text import clip
from deepnode.spec.events import Reflected

_PROMPT = (
    "Before a lookup ({lookups}), and after each result, call `reflect`. It can go in the same reply as your next "
    "lookup. Start with a broad query, then narrow down on what is missing. Never repeat or merely reword a query."
)
_REFLECT_FIRST = "Not run: first call `reflect` with what you know and what is missing. Then make this call again."
_REPEATED = "You have made this lookup before, so here is its earlier result. Ask something new, or answer.\n\n"


class Reflection(TypedDict):
    agent: str
    known: str
    missing: str
    lane: str | None
    """The scope's id, under the name that stored journals have."""
    at: float


_REFLECTIONS = Kind[Reflection]("reflection")
_LOOKUPS = Kind[str]("lookup")


def reflections_in(journal: Journal) -> list[Reflection]:
    return sorted(journal[_REFLECTIONS].values(), key=lambda entry: entry["at"])


def last_reflection(scope: Scope) -> str:
    """The agent's latest reflection, to add to a summary that would otherwise drop it."""
    own = [each for each in reflections_in(scope.execution.journal) if each["lane"] == scope.id]
    return clip(f"Your last reflection. Known: {own[-1]['known']} Missing: {own[-1]['missing']}", 2000) if own else ""


async def _reflect(known: str, missing: str) -> str:
    scope = current_scope.get()
    entry = Reflection(agent=scope.agent, known=known, missing=missing, lane=scope.id, at=scope.execution.seconds_used)
    await scope.execution.journal.note(_REFLECTIONS, scope.tool_use.key, entry)
    scope.emit(Reflected, known=known, missing=missing)
    return "Noted."


@dataclass
class ReflectFirst(Middleware):
    lookups: Collection[str]
    applies: Callable[[Scope], bool]

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        scope, call = current_scope.get(), request.tool_call
        if call["name"] not in self.lookups or not self.applies(scope):
            return await handler(request)
        if _since_reflecting(request.state["messages"], self.lookups) != "reflected":
            return error_result(call, _REFLECT_FIRST)
        journal, key = scope.execution.journal, gist(call["name"], call["args"])
        if earlier := journal.get(_LOOKUPS, key):
            return ToolMessage(_REPEATED + earlier, tool_call_id=call["id"])
        outcome = await handler(request)
        if (result := result_of(outcome)) and result.status != "error":
            await journal.note(_LOOKUPS, key, str(result.text))
        return outcome


def _since_reflecting(messages: Sequence[AnyMessage], lookups: Collection[str]) -> str:
    """What came last in this turn: a reflection, a lookup's result, or neither."""
    for message in reversed(messages):
        if isinstance(message, ToolMessage) and message.name in lookups and message.status != "error":
            return "looked up"
        if isinstance(message, AIMessage) and any(
            call["name"] == "reflect" and {"known", "missing"} <= set(call["args"]) for call in message.tool_calls
        ):
            return "reflected"
    return "neither"


@dataclass
class LastCheck(Middleware):
    """Makes the agent go on if it answers before reflecting on a result, or with open todos."""

    lookups: Collection[str]
    applies: Callable[[Scope], bool]

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        response, objections = await handler(request), {}
        reply, state = response.result[0], cast(Mapping[str, Any], request.state)
        if not isinstance(reply, AIMessage) or reply.tool_calls or not self.applies(current_scope.get()):
            return response
        if _since_reflecting(state["messages"], self.lookups) == "looked up":
            objections["reflect"] = "Call `reflect` on the last results before you answer."
        if left := [todo["content"] for todo in state.get("todos", ()) if todo["status"] != "completed"]:
            objections["todos"] = f"These todos are open: {'; '.join(left)}. Finish them, or say why you leave them."
        return await sent_back_once(request, handler, reply, objections)


def reflection(config: AgentConfig, lookups: Collection[str], applies: Callable[[Scope], bool]) -> Capability:
    if not (config.enable_reflection and lookups):
        return OFF
    tool = StructuredTool.from_function(
        coroutine=_reflect,
        name="reflect",
        description="Records what you know so far, and what is still missing.",
        metadata={"read_only": True},
    )
    return Capability([tool], _PROMPT.format(lookups=", ".join(lookups)), ReflectFirst(lookups, applies))


def last_check(config: AgentConfig, lookups: Collection[str], applies: Callable[[Scope], bool]) -> Capability:
    return Capability(middleware=LastCheck(lookups, applies)) if config.enable_reflection else OFF
