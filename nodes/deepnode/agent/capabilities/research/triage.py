"""`enable_triage`: one short call decides how much of the agent a message needs."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, TypedDict

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage

from deepnode.agent.capabilities.research.verdicts import Effort, read_breadth, read_effort
from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.context import Scope, current_scope
from deepnode.agent.execution.journal import MODEL_CALLS, Kind
from deepnode.agent.execution.limits import KeptForAnswer
from deepnode.agent.messages.history import without_withheld
from deepnode.agent.middleware.base import OFF, Capability, Middleware, ModelHandler, ToolHandler, ToolOutcome
from deepnode.agent.middleware.offloading import IS_PREVIEW
from deepnode.agent.middleware.retries import ModelChoice
from deepnode.agent.middleware.summaries import in_context
from deepnode.agent.tools.names import ASK_USER, HAND_OVER, LOAD_TOOLS, SEARCH_CONVERSATIONS
from deepnode.plumbing.text import clip
from deepnode.providers.failures import ProviderError
from deepnode.spec.events import Notice, Triaged
from deepnode.spec.lookups import search_breadth

# Every message pays for this text, so it is terse.
_PROMPT = (
    "Sort the last message.\nDIRECT: chat or common knowledge.\nTOOL: one round of {tools}.\n"
    "DEEP_RESEARCH: several steps, files, {abilities}or unsure.\n"
    "Reply with that word and how many search results it needs, 3 (pinpoint) to 10 (broad).\n\n{recent}"
)
_RECENT_MESSAGES = 4


class Verdict(TypedDict):
    effort: Effort
    breadth: int
    is_default: bool


_VERDICT = Kind[Verdict]("triage")


def _lower_effort(scope: Scope) -> Verdict | None:
    verdict = None if scope.subagent else scope.execution.journal.get(_VERDICT)
    return verdict if verdict and verdict["effort"] != "DEEP_RESEARCH" else None


def has_full_effort(scope: Scope) -> bool:
    """False while triage keeps the main agent to fewer tools."""
    return _lower_effort(scope) is None


def _ends_in_a_preview(messages: Sequence[AnyMessage]) -> bool:
    results = takewhile(lambda message: isinstance(message, ToolMessage), reversed(messages))
    return any(result.response_metadata.get(IS_PREVIEW) for result in results)


def _abilities(scope: Scope) -> str:
    """Skills and subagents exist only at the highest effort, so triage has to know of them."""
    names = [*scope.execution.workspace.skills, *(helper.name for helper in scope.execution.config.subagents)]
    return f"work for {clip(' or '.join(names), 200)}, " if names else ""


async def _take_over(scope: Scope, verdict: Verdict, reason: str) -> None:
    raised: Verdict = {**verdict, "effort": "DEEP_RESEARCH"}
    await scope.execution.journal.note(_VERDICT, "", raised)
    scope.emit(Notice, kind="warning", text=f"{reason}, so the whole agent takes over.")


class Triage(Middleware):
    def __init__(self, utility: ModelChoice, wired: Sequence[str]) -> None:
        self._utility = utility
        self._wired = wired

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        scope = current_scope.get()
        journal = scope.execution.journal
        # Only before the first call: triage may have been turned on during a pause, with the turn under way.
        if not journal[MODEL_CALLS] and not journal.get(_VERDICT):
            await self._decide(scope, request.messages)
        if (lower := _lower_effort(scope)) and _ends_in_a_preview(request.messages):
            await _take_over(scope, lower, "A result is too long for one round")
        if not (lower := _lower_effort(scope)):
            return await handler(request)
        # They stay on offer after the round: without them, its results could not be sent as tool results.
        tools = [tool for tool in request.tools if getattr(tool, "name", None) in self._offered(scope, lower)]
        return await handler(request.override(tools=tools, system_message=None))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        scope, earlier = current_scope.get(), request.state["messages"]
        if lower := _lower_effort(scope):
            has_had_its_round = any(isinstance(m, ToolMessage) and m.name in self._wired for m in earlier)
            if has_had_its_round or request.tool_call["name"] not in self._offered(scope, lower):
                await _take_over(scope, lower, "The message needs more than triage expected")
        if verdict := scope.execution.journal.get(_VERDICT):
            search_breadth.set(verdict["breadth"])
        return await handler(request)

    def _offered(self, scope: Scope, verdict: Verdict) -> list[str]:
        """The tools of a lower effort level. Any message may need to ask, to hand over, to recall or to edit memory."""
        always = [
            ASK_USER,
            HAND_OVER,
            SEARCH_CONVERSATIONS,
            *(["edit_file"] if scope.execution.config.memory_files else []),
        ]
        return [*self._wired, LOAD_TOOLS, *always] if verdict["effort"] == "TOOL" else always

    async def _decide(self, scope: Scope, own: Sequence[AnyMessage]) -> None:
        visible = without_withheld(in_context(scope, own))
        spoken = [m for m in visible if isinstance(m, HumanMessage | AIMessage) and m.text.strip()]
        *earlier, last = spoken[-_RECENT_MESSAGES - 1 :] or [HumanMessage("")]
        lines = [f"{'User' if m.type == 'human' else 'Assistant'}: {clip(m.text, 120)}" for m in earlier]
        recent = "\n".join([*lines, f"Last message: {clip(last.text, 1500)}"])
        reply = ""
        # Only the full agent can read an attachment, so there is nothing to decide.
        if not last.response_metadata.get("attachments"):
            tools = clip(", ".join(self._wired), 200) or "no tools"
            prompt = _PROMPT.format(tools=tools, abilities=_abilities(scope), recent=recent)
            try:
                reply = await self._utility.ask(scope, "triage", prompt, subject=str(last.text))
            except (ProviderError, KeptForAnswer):
                reply = ""
        read = read_effort(reply)
        effort: Effort = "DEEP_RESEARCH" if read is None or (read == "TOOL" and not self._wired) else read
        verdict = Verdict(effort=effort, breadth=read_breadth(reply if read else ""), is_default=read is None)
        await scope.execution.journal.note(_VERDICT, "", verdict)
        scope.emit(Triaged, **verdict)


def triage(config: AgentConfig, utility: ModelChoice, wired: Sequence[str]) -> Capability:
    return Capability(middleware=Triage(utility, wired)) if config.enable_triage else OFF
