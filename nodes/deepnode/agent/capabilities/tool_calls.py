"""Every tool call gets a result: a failure becomes an error for the model, and no side effect is repeated."""

from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp

from deepnode.agent.capabilities.base import (
    Capability,
    Middleware,
    ToolHandler,
    ToolOutcome,
    calling_reply,
    result_of,
    with_result,
)
from deepnode.agent.execution import ToolUse, current_lane, current_tool_use
from deepnode.agent.history import OUTCOME_UNKNOWN, error_result
from deepnode.agent.meter import LimitReached
from deepnode.agent.replies import UNREADABLE_CALLS
from deepnode.spec.errors import StorageError
from deepnode.spec.events import ToolFinished, ToolStarted
from deepnode.spec.secrets import redact
from deepnode.spec.text import clip, well_formed

_SHOWN_CHARACTERS = 2000


class ToolResults(Middleware):
    """Outermost: names the call for the layers inside, refuses one that cannot run, and reports the result."""

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        call, reply = request.tool_call, calling_reply(request)
        use = ToolUse(str(reply.id), [each["id"] for each in reply.tool_calls].index(call["id"]))
        current_tool_use.set(use)
        outcome: ToolOutcome
        if (arguments := reply.response_metadata.get(UNREADABLE_CALLS, {}).get(call["id"])) is not None:
            problem = f"the arguments are not a complete JSON object: {arguments}"
            outcome = error_result(call, f"Error: {problem}\nCall the tool again with valid JSON.")
        elif request.tool is None:
            outcome = error_result(call, f"Error: there is no tool named '{call['name']}'. Use one that is offered.")
        else:
            outcome = with_result(await handler(request), name=call["name"])
        result = result_of(outcome)
        current_lane.get().emit(
            ToolFinished,
            call_id=use.key,
            tool=call["name"],
            ok=result is None or result.status != "error",
            result=clip(str(result.text), _SHOWN_CHARACTERS) if result else "",
        )
        return outcome


def _can_repeat(tool: BaseTool | None) -> bool:
    flags = (tool.metadata if tool else None) or {}
    return any(flags.get(flag) for flag in ("read_only", "readOnlyHint", "resumable"))


class ToolRuns(Middleware):
    """Around the tool itself: notes the call before it starts, and catches what it raises."""

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        lane, use, call = current_lane.get(), current_tool_use.get(), request.tool_call
        journal = lane.execution.journal
        if not journal.get("tool_call", use.key):
            await journal.note("tool_call", use.key, call["name"])
        elif not _can_repeat(request.tool):
            return error_result(call, OUTCOME_UNKNOWN)
        lane.emit(ToolStarted, call_id=use.key, tool=call["name"], args=call["args"])
        try:
            outcome = await handler(request)
        except StorageError:
            raise
        except GraphBubbleUp:
            if journal.pending_approvals() and (request.tool and (request.tool.metadata or {}).get("resumable")):
                raise
            outcome = error_result(call, "Error: this tool tried to pause the run, which only approvals can do.")
        except LimitReached as limit:
            outcome = error_result(call, f"Stopped because {limit}.")
        except Exception as error:
            outcome = error_result(call, f"Error: {str(error) or type(error).__name__}")
        result = result_of(outcome)
        return with_result(outcome, content=_presentable(result.content)) if result else outcome


def _presentable(content: object) -> object:
    if isinstance(content, list):
        return [_presentable(block) for block in content] or "(no output)"
    if isinstance(content, dict):
        return {**content, "text": _presentable(content["text"])} if "text" in content else content
    return redact(well_formed(content)) or "(no output)" if isinstance(content, str) else content


def tool_results() -> Capability:
    return Capability(middleware=ToolResults())


def tool_runs() -> Capability:
    return Capability(middleware=ToolRuns())
