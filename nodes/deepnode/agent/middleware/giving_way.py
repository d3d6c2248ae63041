"""Outermost: no model is called while a person has the conversation, and afterwards the agent hears what was said."""

from functools import partial
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langgraph.types import interrupt

from deepnode.agent.execution.context import current_scope
from deepnode.agent.execution.late_messages import note_records
from deepnode.agent.middleware.base import Capability, Middleware, ModelHandler
from deepnode.spec.events import TokensDiscarded


class GivingWay(Middleware):
    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        scope = current_scope.get()
        if (staff := scope.execution.control.staff) is None:
            return await handler(request)
        if not scope.subagent:
            await note_records(scope.execution, request.messages)
        if response := await staff.takeover.unless_begun(partial(handler, request)):
            return response
        scope.emit(TokensDiscarded)
        # It pauses the graph as an approval does, so that the tool calls under way are not cut off.
        interrupt("handover")
        raise AssertionError("a pause is never given a resume value")


def giving_way() -> Capability:
    return Capability(middleware=GivingWay())
