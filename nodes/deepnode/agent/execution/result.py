"""How an execution ended, and the result that its host gets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage

from deepnode.agent.execution.context import Execution, ToolUse
from deepnode.agent.messages.history import NOT_RUN, OUTCOME_UNKNOWN, UNANSWERED, WITHHELD, paired, without_media
from deepnode.agent.messages.think_tags import answer_of
from deepnode.spec.approvals import Approval
from deepnode.spec.events import Outcome
from deepnode.spec.text import counted
from deepnode.spec.usage import Usage


@dataclass(frozen=True)
class Ending:
    status: Outcome
    reason: str = ""
    """Why it stopped or failed."""
    was_blocked: bool = False
    """A host's middleware raised, as a guard does. What it objected to must not reach the model from memory."""


def closed_turn(
    execution: Execution,
    ending: Ending,
    messages: Sequence[AnyMessage],
    todos: Sequence[Any],
    files: Sequence[str],
) -> list[AnyMessage]:
    """The turn's messages, such that the next turn can follow them."""
    if ending.status in ("completed", "waiting"):
        return list(messages)

    def explain(reply: AIMessage, place: int) -> str:
        key = ToolUse(str(reply.id), place).key
        has_started = execution.journal.get("tool_call", key)
        return OUTCOME_UNKNOWN + execution.journal.side_effects(key) if has_started else NOT_RUN

    if ending.status == "failed":
        notice = f"The run failed. {ending.reason}"
        # If an image or a file is what the provider refused, it would refuse every later turn too.
        messages = [without_media(message) for message in messages]
    else:
        notice = f"Stopped because {ending.reason}. {_progress(execution, todos, files)}"
    marks = {UNANSWERED: WITHHELD if ending.was_blocked else True} if ending.status == "failed" else {}
    return [*paired(messages, explain), AIMessage(notice, id=f"{execution.id}-end", response_metadata=marks)]


def _progress(execution: Execution, todos: Sequence[Any], files: Sequence[str]) -> str:
    usage = execution.journal.usage()
    done = [f"{counted(usage.llm_calls, 'model call')} and {counted(usage.tool_invocations, 'tool call')}"]
    if todos:
        done.append(
            f"{sum(todo['status'] == 'completed' for todo in todos)} of {counted(len(todos), 'todo')} completed"
        )
    if files:
        done.append(f"wrote {', '.join(files)}")
    return f"Done so far: {'; '.join(done)}."


def build_result(
    ending: Ending,
    usage: Usage,
    *,
    conversation: list[AnyMessage],
    added: list[AnyMessage],
    todos: Sequence[Any] = (),
    files: Mapping[str, bytes] | None = None,
    approvals: Sequence[Approval] = (),
    warnings: Sequence[str] = (),
) -> dict[str, Any]:
    if approvals:
        output = f"Waiting for approval of {', '.join(dict.fromkeys(approval.tool for approval in approvals))}."
    else:
        output = answer_of(added[-1])
    return {
        "messages": conversation,
        "output": output,
        "todos": [dict(todo) for todo in todos],
        "files": dict(files or {}),
        "usage": usage.model_dump(),
        "data": None,
        "_messages": added,
        "_token_usage": usage.model_dump(),
        "_status": ending.status,
        "_error": ending.reason if ending.status == "failed" else None,
        "_warnings": list(warnings),
        "_approvals": [approval.model_dump() for approval in approvals],
    }


def never_started(reason: str) -> dict[str, Any]:
    """The result of an execution that was stopped while it queued."""
    notice: list[AnyMessage] = [AIMessage(f"Stopped because {reason}. Nothing was done.")]
    return build_result(Ending("stopped", reason), Usage(), conversation=notice, added=notice)
