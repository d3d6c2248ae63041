"""`enable_reflection`: the agent takes stock around each lookup, repeats none, and drops no todo."""

from collections.abc import Collection, Sequence
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.tools import StructuredTool

from deepnode.agent.capabilities.research.queries import gist
from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.context import Scope, current_scope, current_tool_use
from deepnode.agent.execution.limits import LimitReached
from deepnode.agent.messages.history import error_result
from deepnode.agent.middleware.base import (
    OFF,
    Capability,
    Middleware,
    ModelHandler,
    ToolHandler,
    ToolOutcome,
    result_of,
    sent_back,
)
from deepnode.providers.failures import ProviderError
from deepnode.spec.events import Notice, Reflected, Token, TokensDiscarded

_PROMPT = (
    "Before a lookup ({lookups}), and after each result, call `reflect`. It can go in the same reply as your next "
    "lookup. Start with a broad query, then narrow down on what is missing. Never repeat or merely reword a query."
)
_REFLECT_FIRST = "Not run: first call `reflect` with what you know and what is missing. Then make this call again."
_REPEATED = "You have made this lookup before, so here is its earlier result. Ask something new, or answer.\n\n"


async def _reflect(known: str, missing: str) -> str:
    scope = current_scope.get()
    journal = scope.execution.journal
    entry = {"agent": scope.agent, "known": known, "missing": missing}
    await journal.note(
        "reflection", current_tool_use.get().key, {**entry, "lane": scope.id, "at": scope.execution.seconds_used}
    )
    scope.emit(Reflected, known=known, missing=missing)
    return "Noted."


class Reflection(Middleware):
    """Outside approvals, so that nobody is asked about a lookup that would be refused."""

    def __init__(self, lookups: Collection[str]) -> None:
        self._lookups = lookups

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        scope, call = current_scope.get(), request.tool_call
        if call["name"] not in self._lookups or not scope.is_thorough:
            return await handler(request)
        if _since_reflecting(request.state["messages"], self._lookups) != "reflected":
            return error_result(call, _REFLECT_FIRST)
        journal, key = scope.execution.journal, gist(call["name"], call["args"])
        if earlier := journal.get("lookup", key):
            return ToolMessage(_REPEATED + earlier, tool_call_id=call["id"])
        outcome = await handler(request)
        if (result := result_of(outcome)) and result.status != "error":
            await journal.note("lookup", key, str(result.text))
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


class LastCheck(Middleware):
    """Sends an answer back, once per agent, if a result was not reflected on or todos are open."""

    def __init__(self, lookups: Collection[str]) -> None:
        self._lookups = lookups

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        scope, response = current_scope.get(), await handler(request)
        reply = response.result[0]
        if not isinstance(reply, AIMessage) or reply.tool_calls or not scope.is_thorough:
            return response
        objections = await self._objections(scope, request.state)
        if not objections:
            return response
        try:
            return await sent_back(request, handler, reply, " ".join(objections))
        except (LimitReached, ProviderError) as error:
            # The first answer is paid for, and better than none.
            scope.emit(TokensDiscarded)
            scope.emit(Notice, kind="warning", text=f"The first answer stands, as asking again failed: {error}")
            scope.emit(Token, text=str(reply.text))
            return response

    async def _objections(self, scope: Scope, state: Any) -> list[str]:
        found = {}
        if _since_reflecting(state["messages"], self._lookups) == "looked up":
            found["reflect"] = "Call `reflect` on the last results before you answer."
        if open_todos := [todo["content"] for todo in state.get("todos", ()) if todo["status"] != "completed"]:
            found["todos"] = f"These todos are open: {'; '.join(open_todos)}. Finish them, or say why you leave them."
        new = {
            kind: text
            for kind, text in found.items()
            if not scope.execution.journal.get("sent_back", f"{scope.id}/{kind}")
        }
        for kind in new:
            await scope.execution.journal.note("sent_back", f"{scope.id}/{kind}", True)
        return list(new.values())


def reflection(config: AgentConfig, lookups: Collection[str]) -> Capability:
    if not (config.enable_reflection and lookups):
        return OFF
    tool = StructuredTool.from_function(
        coroutine=_reflect,
        name="reflect",
        description="Records what you know so far, and what is still missing.",
        metadata={"read_only": True},
    )
    return Capability([tool], _PROMPT.format(lookups=", ".join(lookups)), Reflection(lookups))


def last_check(config: AgentConfig, lookups: Collection[str]) -> Capability:
    return Capability(middleware=LastCheck(lookups)) if config.enable_reflection else OFF
