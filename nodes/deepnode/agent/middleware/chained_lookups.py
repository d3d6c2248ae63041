"""A model that gives up on a lookup for want of a value is pointed to the tool that gives it, and then back."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool

from deepnode.agent.execution.context import ToolUse, current_scope
from deepnode.agent.execution.journal import TOOL_CALLS
from deepnode.agent.middleware.base import ModelHandler, sent_back_once
from deepnode.agent.tools.suppliers import suppliers
from deepnode.spec.events import Token, TokensDiscarded


class _Outcome(NamedTuple):
    call: ToolCall
    result: ToolMessage
    use: ToolUse


def _rounds(messages: Sequence[AnyMessage]) -> Iterator[list[_Outcome]]:
    """This turn's calls with their results, newest first."""
    results: dict[str | None, ToolMessage] = {}
    for message in takewhile(lambda each: not isinstance(each, HumanMessage), reversed(messages)):
        if isinstance(message, ToolMessage):
            results[message.tool_call_id] = message
        elif isinstance(message, AIMessage):
            yield [
                _Outcome(call, results[call["id"]], ToolUse(str(message.id), place))
                for place, call in enumerate(message.tool_calls)
                if call["id"] in results
            ]


def next_lookup(request: ModelRequest[Any]) -> dict[str, str]:
    """What to tell a model that has just answered, if it left a lookup unfinished.

    The keys name no tool, so that a model that is lost is not led from one tool to the next.
    """
    rounds = list(_rounds(request.messages))
    offered = [tool for tool in request.tools if isinstance(tool, BaseTool)]
    worked = [{call["name"] for call, result, _ in each if result.status != "error"} for each in rounds]
    # Only a round in which nothing worked counts, and only as the last or the one before it.
    place = next((place for place, names in enumerate(worked[:2]) if not names), None)
    if place is None:
        return {}
    earlier = set().union(*worked[place:])
    for call, result, use in rounds[place]:
        if not current_scope.get().execution.journal.get(TOOL_CALLS, use.key):
            continue  # It never ran: a person or a rule refused it, and that stands.
        if not (found := suppliers(call, result.text, offered)):
            continue
        tool, (argument, names) = call["name"], found
        if place == 0 and earlier.isdisjoint(names):
            others = " or ".join(names)
            return {"supplier": f"If you can, call {others} to get the {argument}, then call {tool} again."}
        if place == 1 and worked[0] <= set(names):
            return {"supplied": f"If that gave the right {argument}, call {tool} with it."}
    return {}


async def urged_on(
    request: ModelRequest[Any], handler: ModelHandler, answer: AIMessage, advice: dict[str, str]
) -> ModelResponse[Any]:
    """The value may really not exist. So unless a call follows, the user gets the answer that was meant for them."""
    response = await sent_back_once(request, handler, answer, advice)
    second = response.result[0]
    if second is answer or (isinstance(second, AIMessage) and second.tool_calls):
        return response
    scope = current_scope.get()
    scope.emit(TokensDiscarded)
    scope.emit(Token, text=str(answer.text))
    return ModelResponse([answer])
