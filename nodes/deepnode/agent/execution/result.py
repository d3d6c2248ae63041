"""How an execution ended, and the result that its host gets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from langchain_core.messages import AIMessage, AnyMessage

from deepnode.agent.execution.context import Execution, ToolUse
from deepnode.agent.execution.headroom import REACHED
from deepnode.agent.execution.journal import TOOL_CALLS
from deepnode.agent.messages.history import (
    ANSWERED,
    ENDING,
    NOT_ANSWERED,
    NOT_RUN,
    OUTCOME_UNKNOWN,
    UNANSWERED,
    WITHHELD,
    paired,
    without_media,
)
from deepnode.agent.messages.think_tags import answer_of
from deepnode.agent.tools.names import ASK_USER
from deepnode.plumbing.text import counted
from deepnode.spec.background import without_silence_marker
from deepnode.spec.endings import Cause, Ending, Stop
from deepnode.spec.events import Outcome
from deepnode.spec.steps import StepResult
from deepnode.spec.usage import Usage

_NOTICE = "notice"
"""In `response_metadata`: the end of a message that starts with an answer that was stopped."""


@dataclass(frozen=True)
class Halt:
    """Why the graph has come to rest. Its fields are a stored format."""

    status: Outcome
    reason: str = ""
    """Why it stopped or failed."""
    was_blocked: bool = False
    """A host's middleware raised, as a guard does. What it objected to must not reach the model from memory."""
    cause: Cause = "asked"

    @classmethod
    def by(cls, stop: Stop) -> Self:
        return cls("stopped", stop.reason, cause=stop.cause)

    @property
    def stop(self) -> Stop | None:
        return Stop(self.cause, self.reason) if self.status == "stopped" else None


def closed_turn(
    execution: Execution,
    halt: Halt,
    messages: Sequence[AnyMessage],
    todos: Sequence[Any],
    files: Sequence[str],
) -> list[AnyMessage]:
    """The turn's messages, such that the next turn can follow them."""
    if halt.status in ("completed", "waiting"):
        return list(messages)

    def explain(reply: AIMessage, place: int) -> str:
        key = ToolUse(str(reply.id), place).key
        if reply.tool_calls[place]["name"] == ASK_USER:
            return next((ANSWERED + answer for _, answer in execution.journal.answered(key)), NOT_ANSWERED)
        has_started = execution.journal.get(TOOL_CALLS, key)
        return OUTCOME_UNKNOWN + execution.journal.side_effects(key) if has_started else NOT_RUN

    if halt.status == "failed":
        notice = f"The run failed. {halt.reason}"
        # If an image or a file is what the provider refused, it would refuse every later turn too.
        messages = [without_media(message) for message in messages]
    else:
        notice = f"Stopped because {halt.reason}. {_progress(execution, todos, files)}"
    marks: dict[str, Any] = {UNANSWERED: WITHHELD if halt.was_blocked else True} if halt.status == "failed" else {}
    was_shown = halt.status == "stopped" and halt.cause != "handed_over"
    if was_shown and (begun := execution.answer_so_far().strip()):
        notice, marks = f"{begun}\n\n{notice}", {_NOTICE: notice}
    return [*paired(messages, explain), AIMessage(notice, id=f"{execution.id}-end", response_metadata=marks)]


def output_and_ending(execution: Execution, halt: Halt, last: AnyMessage) -> tuple[str, Ending | None]:
    if halt.status == "waiting":
        return execution.journal.pending().describe(), None
    output = execution.safe_to_show(str(last.response_metadata.get(_NOTICE) or answer_of(last)))
    if halt.status != "completed":
        return output, halt.stop.ending if halt.stop else "failed"
    if execution.control.run.is_unattended:
        output, is_silent = without_silence_marker(output)
        if is_silent:
            return output, "silent"
    ending: Ending = last.response_metadata.get(ENDING, "answered")
    has_reached_limit = execution.journal.get(REACHED) is not None
    return output, "limit" if has_reached_limit and ending != "no_answer" else ending


def _progress(execution: Execution, todos: Sequence[Any], files: Sequence[str]) -> str:
    usage = execution.journal.usage()
    done = [f"{counted(usage.llm_calls, 'model call')} and {counted(usage.tool_invocations, 'tool call')}"]
    if usage.interrupted_calls:
        done.append(f"{counted(usage.interrupted_calls, 'model call')} interrupted")
    if todos:
        done.append(
            f"{sum(todo['status'] == 'completed' for todo in todos)} of {counted(len(todos), 'todo')} completed"
        )
    if files:
        done.append(f"wrote {', '.join(files)}")
    return f"Done so far: {'; '.join(done)}."


@dataclass(frozen=True)
class AgentResult(StepResult):
    execution_id: str = ""
    reflections: Sequence[Mapping[str, str]] = ()

    def for_host(self) -> dict[str, Any]:
        """The public form, in which every key is always present."""
        return {
            "sources": [],
            "_error": None,
            "_thread_id": None,
            "_warnings": [],
            "_messages": [],
            "_approvals": [],
            "_questions": [],
            "_actions": [],
            "_remembered": [],
            "_ending": None,
            **replace(self, exposure=None).as_stored(),
            "files": dict(self.files),
            "_token_usage": self.usage.model_dump(),
            "_execution_id": self.execution_id,
            "_reflections": list(self.reflections),
        }

    @classmethod
    def from_host_form(cls, stored: Mapping[str, Any]) -> Self:
        return replace(
            cls.from_stored(stored), execution_id=stored["_execution_id"], reflections=stored["_reflections"]
        )


def ports_of(conversation: list[AnyMessage], output: str, usage: Usage, **more: Any) -> dict[str, Any]:
    empty: dict[str, Any] = {"todos": [], "files": {}, "data": None, "sources": []}
    return {"messages": conversation, "output": output, **empty, "usage": usage.model_dump(), **more}


def never_started(stop: Stop, execution_id: str, thread_id: str | None) -> AgentResult:
    """The result of an execution that was stopped while it queued."""
    notice = AIMessage(f"{stop.sentence} Nothing was done.")
    ports = ports_of([notice], str(notice.text), Usage())
    return AgentResult(
        ports,
        "stopped",
        messages=[notice],
        thread_id=thread_id,
        ending=stop.ending,
        stop=stop,
        execution_id=execution_id,
    )
