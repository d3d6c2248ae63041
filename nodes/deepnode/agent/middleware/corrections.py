"""Helps a model that gets a call wrong: its arguments are read as meant, and it is not left to give up."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from deepnode.agent.messages.history import CORRECTABLE, correctable, error_result
from deepnode.agent.messages.replies import UNREADABLE_CALLS
from deepnode.agent.middleware.base import (
    Capability,
    Middleware,
    ModelHandler,
    ToolHandler,
    ToolOutcome,
    calling_reply,
    sent_back_once,
)
from deepnode.agent.middleware.chained_lookups import next_lookup, urged_on
from deepnode.agent.middleware.repeats import IS_REPEAT
from deepnode.agent.tools.arguments import as_meant, missing_arguments, refused_arguments, takes
from deepnode.providers.endings import ran_out_of_tokens, refusal
from deepnode.spec.errors import suggest

_CUT_OFF = (
    "Error: this call was not run, because your reply reached its token limit before the call was complete. "
    "Call again with less text: write a long file in several parts."
)
_TRY_AGAIN = "That call had a mistake. Try again, with other arguments or another tool."


class Corrections(Middleware):
    def __init__(self) -> None:
        self._schemas: dict[str, dict[str, Any]] = {}

    def _schema(self, tool: BaseTool) -> dict[str, Any]:
        if tool.name not in self._schemas:
            self._schemas[tool.name] = convert_to_openai_tool(tool)["function"].get("parameters") or {}
        return self._schemas[tool.name]

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        call, reply = request.tool_call, calling_reply(request)
        if (written := reply.response_metadata.get(UNREADABLE_CALLS, {}).get(call["id"])) is not None:
            problem = f"Error: the arguments are not a complete JSON object: {written}\nCall again with valid JSON."
            return correctable(error_result(call, _CUT_OFF if ran_out_of_tokens(reply) else problem))
        if request.tool is None:
            hint = suggest(call["name"], [tool.name for tool in request.runtime.tools])
            return correctable(error_result(call, f"Error: there is no tool named '{call['name']}'. {hint}"))
        schema = self._schema(request.tool)
        arguments = as_meant(call["args"], schema)
        if problem := missing_arguments(call["name"], arguments, schema):
            others = [tool.name for tool in request.runtime.tools if arguments and takes(self._schema(tool), arguments)]
            hint = f" Or call {others[0]}, which takes the arguments that you gave." if len(others) == 1 else ""
            return correctable(error_result(call, problem + hint))
        if problem := refused_arguments(call["name"], arguments, schema, request.tool.args_schema):
            return correctable(error_result(call, problem))
        return await handler(request.override(tool_call={**call, "args": arguments}))


def _uncorrected(messages: Sequence[AnyMessage], answer: str) -> AnyMessage | None:
    """Only if every call of the round was a mistake: one that worked or was rejected must not be tried again."""
    results = list(takewhile(lambda message: isinstance(message, ToolMessage), reversed(messages)))
    marks = [result.response_metadata for result in results]
    if not marks or not all(CORRECTABLE in mark for mark in marks) or all(mark.get(IS_REPEAT) for mark in marks):
        return None
    # An answer that names the file which the error suggested has understood it.
    return None if any(path in answer for mark in marks for path in mark[CORRECTABLE]) else results[0]


class SecondChance(Middleware):
    """A small model apologises for a mistake in its own call. It is sent back, once for each agent and tool."""

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        response = await handler(request)
        reply = response.result[0]
        if not (request.tools and isinstance(reply, AIMessage)) or reply.tool_calls:
            return response
        if ran_out_of_tokens(reply) or refusal(reply):
            return response  # The model was stopped; it did not give up.
        if failed := _uncorrected(request.messages, reply.text):
            return await sent_back_once(request, handler, reply, {f"{failed.name}/mistake": _TRY_AGAIN})
        if advice := next_lookup(request):
            return await urged_on(request, handler, reply, advice)
        return response


def corrections() -> Capability:
    return Capability(middleware=Corrections())


def second_chance() -> Capability:
    return Capability(middleware=SecondChance())
