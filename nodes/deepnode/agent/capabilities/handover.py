"""`enable_handover`: the main agent passes the conversation to a person. `middleware/giving_way.py` does the rest."""

from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.tools import StructuredTool, ToolException

from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.context import current_scope
from deepnode.agent.middleware.base import OFF, Capability, Middleware, ModelHandler
from deepnode.agent.tools.names import HAND_OVER
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip, well_formed

_LONGEST_REASON = 1000
_DESCRIPTION = (
    "Passes the conversation to a person on the staff, and ends your turn. Use it when the user asks for a person, or "
    "when you cannot help. The user is told for you. Nobody is alerted unless you call it, so never just promise it."
)
_ARGUMENTS = {
    "type": "object",
    "properties": {"reason": {"type": "string", "description": "For the staff: what the user needs."}},
    "required": ["reason"],
}
_NOBODY = "Error: nobody can take over here. Tell the user so, and help as well as you can."
_JUST_BACK = (
    "Error: the conversation has only just come back to you, so it is not handed over. Answer the user yourself. "
    "If they still want a person, they can write /person."
)


async def _hand_over(reason: str) -> str:
    execution = current_scope.get().execution
    staff = execution.control.staff
    if not (staff and staff.can_be_asked):
        raise ToolException(_NOBODY)
    shown = execution.safe_to_show(clip(redact(well_formed(str(reason).strip())), _LONGEST_REASON))
    if not await staff.ask(shown, execution.config.handover_timeout_hours):
        raise ToolException(_JUST_BACK)
    return "The conversation is with a person, and the user has been told."


class OnlyWithStaff(Middleware):
    """One graph serves all runs, so the tool is taken off the requests of those that nobody could take over."""

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        staff = current_scope.get().execution.control.staff
        if staff and staff.can_be_asked:
            return await handler(request)
        others = [tool for tool in request.tools if getattr(tool, "name", None) != HAND_OVER]
        return await handler(request.override(tools=others))


def handover(config: AgentConfig, *, is_lead: bool) -> Capability:
    if not (is_lead and config.enable_handover):
        return OFF
    tool = StructuredTool.from_function(
        coroutine=_hand_over,
        name=HAND_OVER,
        description=_DESCRIPTION,
        args_schema=_ARGUMENTS,
        handle_tool_error=True,
        metadata={"read_only": True},
    )
    return Capability([tool], middleware=OnlyWithStaff())
