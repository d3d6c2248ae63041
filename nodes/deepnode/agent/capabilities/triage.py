"""`enable_triage`: one short call decides how much of the agent a message needs."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage

from deepnode.agent.calls import ModelChoice
from deepnode.agent.capabilities.base import OFF, Capability, Middleware, ModelHandler, ToolHandler, ToolOutcome
from deepnode.agent.capabilities.offloading import PREVIEW_END
from deepnode.agent.capabilities.summaries import in_context
from deepnode.agent.config import AgentConfig
from deepnode.agent.execution import Lane, current_lane
from deepnode.agent.history import error_result
from deepnode.agent.research.verdicts import read_breadth, read_effort
from deepnode.providers.failures import ProviderError
from deepnode.spec.events import Notice, Triaged
from deepnode.spec.lookups import search_breadth
from deepnode.spec.text import clip

# Every message pays for this text, so it is terse.
_PROMPT = (
    "Sort the last message.\nDIRECT: chat or common knowledge.\nTOOL: one round of {tools}.\n"
    "DEEP_RESEARCH: several steps, files, something to remember, {abilities}or unsure.\n"
    "Reply with that word and how many search results it needs, 3 (pinpoint) to 10 (broad).\n\n{recent}"
)
_RECENT_MESSAGES = 4


def _ends_in_a_preview(messages: Sequence[AnyMessage]) -> bool:
    results = takewhile(lambda message: isinstance(message, ToolMessage), reversed(messages))
    return any(result.text.endswith(PREVIEW_END) for result in results)


def _abilities(lane: Lane) -> str:
    """Skills and subagents exist only in the thorough lane, so triage has to know of them."""
    names = [*lane.execution.workspace.skills, *(helper.name for helper in lane.execution.config.subagents)]
    return f"work for {clip(' or '.join(names), 200)}, " if names else ""


class Triage(Middleware):
    def __init__(self, utility: ModelChoice, wired: Sequence[str]) -> None:
        self._utility = utility
        self._wired = wired

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        lane = current_lane.get()
        journal = lane.execution.journal
        # Only before the first call: triage may have been turned on during a pause, with the turn under way.
        if not journal["model_call"] and not journal.get("triage", ""):
            await self._decide(lane, request.messages)
        if not lane.is_thorough and _ends_in_a_preview(request.messages):
            await journal.note("triage", "", {**journal.get("triage", ""), "effort": "DEEP_RESEARCH"})
            lane.emit(Notice, kind="warning", text="A result is too long for one round, so the whole agent takes over.")
        if lane.is_thorough:
            return await handler(request)
        allowed = self._allowed(lane, request.messages)
        tools = [tool for tool in request.tools if getattr(tool, "name", None) in allowed]
        return await handler(request.override(tools=tools, system_message=None))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        lane, messages = current_lane.get(), request.state["messages"]
        caller = max(index for index, message in enumerate(messages) if isinstance(message, AIMessage))
        if not lane.is_thorough and request.tool_call["name"] not in self._allowed(lane, messages[:caller]):
            return error_result(request.tool_call, "Error: this tool is not on offer now. Answer with what you have.")
        if verdict := lane.execution.journal.get("triage", ""):
            search_breadth.set(verdict["breadth"])
        return await handler(request)

    def _allowed(self, lane: Lane, messages: Sequence[AnyMessage]) -> Sequence[str]:
        has_had_its_round = isinstance(messages[-1], ToolMessage)
        is_tool_lane = lane.execution.journal.get("triage", "")["effort"] == "TOOL"
        return self._wired if is_tool_lane and not has_had_its_round else ()

    async def _decide(self, lane: Lane, own: Sequence[AnyMessage]) -> None:
        spoken = [m for m in in_context(lane, own) if isinstance(m, HumanMessage | AIMessage) and m.text.strip()]
        *earlier, last = spoken[-_RECENT_MESSAGES - 1 :] or [HumanMessage("")]
        lines = [f"{'User' if m.type == 'human' else 'Assistant'}: {clip(m.text, 120)}" for m in earlier]
        recent = "\n".join([*lines, f"Last message: {clip(last.text, 1500)}"])
        reply = ""
        # Only the full agent can read an attachment, so there is nothing to decide.
        if not last.response_metadata.get("attachments"):
            tools = clip(", ".join(self._wired), 200) or "no tools"
            prompt = _PROMPT.format(tools=tools, abilities=_abilities(lane), recent=recent)
            try:
                reply = await self._utility.ask(lane, "triage", prompt, subject=str(last.text))
            except ProviderError:
                reply = ""
        read = read_effort(reply)
        effort = "DEEP_RESEARCH" if read is None or (read == "TOOL" and not self._wired) else read
        verdict = {"effort": effort, "breadth": read_breadth(reply if read else ""), "is_default": read is None}
        await lane.execution.journal.note("triage", "", verdict)
        lane.emit(Triaged, **verdict)


def triage(config: AgentConfig, utility: ModelChoice, wired: Sequence[str]) -> Capability:
    return Capability(middleware=Triage(utility, wired)) if config.enable_triage else OFF
