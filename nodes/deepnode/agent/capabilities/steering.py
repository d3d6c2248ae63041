"""`while_busy`: a message that is sent during the run joins the conversation before the next model call."""

from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse

from deepnode.agent.execution.context import current_scope
from deepnode.agent.execution.late_messages import not_yet_in, note_late
from deepnode.agent.execution.limits import check_limits
from deepnode.agent.execution.voice import with_transcripts
from deepnode.agent.middleware.base import OFF, Capability, Middleware, ModelHandler


class Steering(Middleware):
    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        execution = current_scope.get().execution
        if execution.config.while_busy == "steer":
            check_limits(execution)  # A message that no call would follow is better off as the next turn.
            await note_late(execution, await execution.control.run.messages(execution.node_id, take_new=True))
        late = [(await with_transcripts([each]))[0] for each in not_yet_in(execution, request.messages)]
        if not late:
            return await handler(request)
        response = await handler(request.override(messages=[*request.messages, *late]))
        # They enter the graph's state in one write with the reply to them.
        return ModelResponse([*late, *response.result])


def steering(*, is_lead: bool) -> Capability:
    """It also brings in the record of a hand-over, and the messages that the node itself holds behind an approval."""
    return Capability(middleware=Steering()) if is_lead else OFF
