"""The events that a run emits. The canvas, the terminal and the channels all show these."""

import time
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from deepnode.spec.lookups import Source
from deepnode.spec.pauses import Approval, Decision, Pause, Question
from deepnode.spec.usage import Tally, Usage

Outcome = Literal["completed", "waiting", "stopped", "failed"]
NodeOutcome = Literal["completed", "waiting", "stopped", "failed", "skipped"]
Status = Literal["queued", "running", "waiting", "completed", "stopped", "failed"]


class Todo(BaseModel):
    content: str
    status: Literal["pending", "in_progress", "completed"]


class NodeEvent(BaseModel):
    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)

    node: str = ""
    at: float = Field(default_factory=time.time, description="Seconds since 1970.")


class AgentEvent(NodeEvent):
    agent: str = Field(default="", description="The subagent's name, or the node's id for the main agent.")
    lane: str | None = Field(
        default=None,
        description="For a subagent, the `call_id` of the `task` call that started it. Null for the main agent.",
    )


class RunStatus(NodeEvent):
    """A run begins, resumes, pauses or ends."""

    type: Literal["run"] = "run"
    status: Status


class NodeStarted(NodeEvent):
    """A workflow's node begins or resumes."""

    type: Literal["node_started"] = "node_started"


class NodeFinished(NodeEvent):
    """A workflow's node ends or pauses. A skipped one has this event alone."""

    type: Literal["node_finished"] = "node_finished"
    status: NodeOutcome


class ModelStarted(AgentEvent):
    """A model call begins: `purpose` says for what, such as the agent's next step, a summary or embeddings."""

    type: Literal["model_started"] = "model_started"
    call_id: str
    model: str
    purpose: str


class Token(AgentEvent):
    """The next piece of an agent's text. Never reasoning."""

    type: Literal["token"] = "token"
    text: str


class TokensDiscarded(AgentEvent):
    """Discard the text that the current model call has streamed. It was cut off, or turned out to be reasoning."""

    type: Literal["tokens_discarded"] = "tokens_discarded"


class ToolStarted(AgentEvent):
    """A tool begins to run."""

    type: Literal["tool_started"] = "tool_started"
    call_id: str
    tool: str
    args: dict[str, Any]


class ToolFinished(AgentEvent):
    """A tool call has its result. A refused call has this event alone."""

    type: Literal["tool_finished"] = "tool_finished"
    call_id: str
    tool: str
    ok: bool
    result: str = Field(description="The first 2,000 characters.")
    is_made_up: bool = Field(default=False, description="Whether the agent has no tool of this name.")


class PlanUpdated(AgentEvent):
    """An agent wrote its todo list."""

    type: Literal["plan"] = "plan"
    todos: list[Todo]


class FileChanged(AgentEvent):
    """An agent wrote or deleted a file."""

    type: Literal["file"] = "file"
    path: str
    size: int | None = Field(description="In bytes; null when deleted.")


class SubagentStarted(AgentEvent):
    """A subagent takes on a task, or goes back to it after a pause."""

    type: Literal["subagent_started"] = "subagent_started"
    task: str


class SubagentFinished(AgentEvent):
    """A subagent reported back, or failed."""

    type: Literal["subagent_finished"] = "subagent_finished"
    ok: bool


class UsageUpdated(AgentEvent):
    """A model call finished. `call` is its own usage, and `usage` the node's running total."""

    type: Literal["usage"] = "usage"
    call_id: str
    model: str
    call: Tally
    usage: Usage


class ApprovalRequested(AgentEvent):
    """A tool call waits for a person."""

    type: Literal["approval"] = "approval"
    approval: Approval


class QuestionAsked(AgentEvent):
    """A question waits for the user's answer."""

    type: Literal["question"] = "question"
    question: Question


class Decided(AgentEvent):
    """A call was decided, or a question answered. `decision` has the verdict, who gave it and when."""

    type: Literal["decision"] = "decision"
    decision: Decision
    approval: Approval | None = Field(default=None, description="The call, with the arguments that were asked for.")
    question: Question | None = None

    @classmethod
    def of(cls, decision: Decision, asked: Pause) -> "Decided":
        request = asked.find(decision.approval_id)
        assert request is not None
        return cls.model_validate(
            {"node": request.node, "agent": request.agent, "decision": decision, request.kind: request}
        )


class MessageJoined(AgentEvent):
    """A message that was sent during the run has reached the agent."""

    type: Literal["message"] = "message"
    id: str = Field(description="On the server, that of the message's own run.")
    text: str


class Triaged(AgentEvent):
    """Triage chose an effort level. `is_default` means that the model's reply could not be read."""

    type: Literal["triage"] = "triage"
    effort: Literal["DIRECT", "TOOL", "DEEP_RESEARCH"]
    breadth: int
    is_default: bool


class SourcesGraded(AgentEvent):
    """The results of one search of a lookup were graded."""

    type: Literal["grading"] = "grading"
    call_id: str
    query: str
    verdict: Literal["good", "mixed", "bad", "ungraded"]
    kept: list[Source]
    dropped: list[Source]


class Reflected(AgentEvent):
    """An agent noted what it knows so far, and what it still has to find out."""

    type: Literal["reflection"] = "reflection"
    known: str
    missing: str


class SkillLoaded(AgentEvent):
    """An agent read a skill."""

    type: Literal["skill"] = "skill"
    name: str


class Notice(AgentEvent):
    """A retry, the fallback model, a summary, a queue, progress, a refused call, or a cut or sent-back answer."""

    type: Literal["notice"] = "notice"
    kind: Literal["retry", "fallback", "summary", "queued", "warning", "sent_back", "progress", "refused"]
    text: str


class Result(NodeEvent):
    """The last item of `astream`: what `ainvoke` would have returned."""

    type: Literal["result"] = "result"
    result: dict[str, Any]


Event = Annotated[
    RunStatus
    | NodeStarted
    | NodeFinished
    | ModelStarted
    | Token
    | TokensDiscarded
    | ToolStarted
    | ToolFinished
    | PlanUpdated
    | FileChanged
    | SubagentStarted
    | SubagentFinished
    | UsageUpdated
    | ApprovalRequested
    | QuestionAsked
    | Decided
    | MessageJoined
    | Triaged
    | SourcesGraded
    | Reflected
    | SkillLoaded
    | Notice,
    Field(discriminator="type"),
]
