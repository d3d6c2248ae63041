"""The run object, as `--json` prints it and the server sends it."""

from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from deepnode.plumbing.redaction import redact
from deepnode.runs.record import AskedBy, HandoverNotice, Kind
from deepnode.spec.actions import Action
from deepnode.spec.background import Origin
from deepnode.spec.endings import Cause, Ending
from deepnode.spec.errors import Problem
from deepnode.spec.events import NodeOutcome, Status, Todo
from deepnode.spec.feedback import Rating
from deepnode.spec.lookups import cited_numbers
from deepnode.spec.pauses import Decision, Question, WaitingCall
from deepnode.spec.steps import Remembered, StepResult
from deepnode.spec.usage import Usage

T = TypeVar("T")
_TODOS = TypeAdapter(list[Todo])


class Output(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)


class RunToolCall(Output):
    id: str
    name: str
    args: dict[str, Any]


class RunMessage(Output):
    """A message without its reasoning and its provider's details."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: list[RunToolCall] = []
    tool_call_id: str | None = None
    name: str | None = Field(default=None, description="The tool that a result is from.")
    is_error: bool = False

    @classmethod
    def of(cls, message: BaseMessage) -> "RunMessage":
        text = redact(str(message.text))
        if isinstance(message, ToolMessage):
            is_error = message.status == "error"
            return cls(
                role="tool",
                content=text,
                tool_call_id=message.tool_call_id,
                name=message.name,
                is_error=is_error,
            )
        if isinstance(message, AIMessage):
            calls = [RunToolCall.model_validate(call) for call in message.tool_calls]
            return cls(role="assistant", content=text, tool_calls=calls)
        return cls(role="system" if message.type == "system" else "user", content=text)


class RunFile(Output):
    path: str
    size: int


class RunSource(Output):
    """A page or a passage that an agent retrieved."""

    number: int | None = Field(default=None, description="What an answer cites it by, as in [1].")
    title: str
    url: str = ""
    path: str = Field(default="", description="As the agent's file tools know it.")
    place: str = Field(default="", description="The page, slide, sheet or section.")
    line: int = Field(default=0, description="Where the passage starts, from 1. It is 0 for a whole file.")
    text: str = Field(default="", description="A passage's text, as it was when it was found.")
    date: str = ""

    @property
    def label(self) -> str:
        return self.url or ", ".join(filter(None, [self.title, self.place]))


_SOURCES = TypeAdapter(list[RunSource])


def _listed(port: object, items: TypeAdapter[list[T]]) -> list[T]:
    try:
        return items.validate_python(port)
    except ValidationError:
        return []  # Another package's port of that name, or none.


class RunNode(Output):
    """What one node did in a run."""

    status: NodeOutcome
    output: str
    thread_id: str | None = Field(description="The remembered conversation; null with memory off.")
    messages: list[RunMessage] = Field(description="Those that this execution added.")
    todos: list[Todo]
    files: list[RunFile]
    sources: list[RunSource] = []
    usage: Usage
    data: Any
    warnings: list[str]
    problems: list[Problem] = Field(default=[], description="Why it failed, if that has a node or a setting.")
    remembered: list[Remembered] = Field(
        default=[], description="What it kept for later: notes in memory, and reminders."
    )
    branch: str | None = Field(default=None, description="The port that a switch chose.")

    @classmethod
    def of(cls, result: StepResult, sizes: Mapping[str, int]) -> "RunNode":
        return cls(
            status=result.status,
            output=redact(result.output),
            thread_id=result.thread_id,
            messages=[RunMessage.of(message) for message in result.messages],
            todos=_listed(result.ports.get("todos", []), _TODOS),
            sources=_listed(result.ports.get("sources", []), _SOURCES),
            files=[RunFile(path=path, size=size) for path, size in sizes.items()],
            warnings=result.warnings,
            problems=result.problems,
            remembered=result.remembered,
            usage=result.usage,
            data=to_jsonable_python(result.ports.get("data"), fallback=str, bytes_mode="base64"),
            branch=result.branch,
        )


class RunHandover(Output):
    """How a hand-over stands."""

    asked_by: AskedBy = Field(description="It is `person` if a reply took the conversation unasked.")
    taken_by: str = Field(description="Who replied last. It is empty until somebody has.")
    expires_at: float | None = Field(description="When the agent gets it back, if nobody answers.")
    unanswered: int = Field(description="How many messages the user has sent since the last reply.")
    last_message: str = Field(description="The start of the last of those.")


class RunSummary(Output):
    """A run in a list."""

    run_id: str
    workflow_id: str
    user: str
    chat: str | None
    text: str = Field(description="The message. In a list, its start.")
    created_at: float = Field(description="Seconds since 1970.")
    updated_at: float = Field(description="When its status last changed.")
    status: Status
    ending: Ending | None = Field(description="How it ended. Null while it is under way.")
    cause: Cause | None = Field(description="Why it was stopped.")
    kind: Kind = Field(
        description="`task` is a subagent's work in the background, and `report` brings its result. A `handover` waits "
        "while a person has the conversation, a `reply` is theirs, and a `notice` tells the user of it."
    )
    usage: Usage = Field(description="Summed over the nodes. It includes the finished calls of a node that is at work.")
    origin: Origin = Field(description="As `kind`, except that a report's is `task`.")
    parent_id: str | None = Field(
        default=None, description="For a task, the run that started it. For a report, its task. In a hand-over, that."
    )
    subagent: str | None = Field(default=None, description="Who works on it, if it is a background task.")
    is_draft: bool = Field(default=False, description="Whether it ran a draft that was not live.")
    retry_at: float | None = Field(default=None, description="When it goes on, if it waits out its provider's outage.")
    rating: Rating | None = Field(default=None, description="What its reader thinks of it.")


class Run(RunSummary):
    """One message's way through a workflow."""

    attachments: list[RunFile]
    payload: dict[str, Any] = Field(default={}, description="As it was sent with the message.")
    output: str = Field(description="The reply, or why there is none.")
    error: str | None
    revision: int = Field(description="It rises whenever the run changes its state.")
    actions: list[Action] = Field(
        description="Its calls that have an effect outside deepnode, the oldest first. A report also has its task's."
    )
    needs_review: bool = Field(description="Whether it is in the owner's Inbox for the way that it ended.")
    rating_comment: str = ""
    rating_needs_review: bool = Field(default=False, description="Whether it is in the Inbox for a bad rating.")
    can_run_again: bool = Field(
        default=False,
        description="Whether it is a webhook's or a schedule's, and failed before any action or reminder.",
    )
    run_again_as: str | None = Field(default=None, description="The run that has since taken over its message.")
    report: str = Field(default="", description="For a report: what its task wrote.")
    nodes: dict[str, RunNode]
    approvals: list[WaitingCall] = Field(description="The calls that wait for a decision.")
    questions: list[Question] = Field(default=[], description="Those that wait for the user's answer.")
    decisions: list[Decision] = Field(default=[], description="Those that were made so far, answers included.")
    joined_to: str | None = Field(default=None, description="The run that this message steered, or answered.")
    user_name: str = Field(default="", description="What the user's channel calls them.")
    is_guest: bool = False
    author: str = Field(default="", description="The person who wrote a reply, has a hand-over, or gave one back.")
    notice: HandoverNotice | None = Field(default=None, description="For a notice: what the user is told.")
    handover: RunHandover | None = Field(default=None, description="For a hand-over, whose `text` is its reason.")
    replaces: str | None = Field(default=None, description="The run whose message this one sends again.")
    tasks: list[RunSummary] = Field(
        default=[], description="The background tasks that it started. Each has its own usage."
    )
    is_silent: bool = Field(default=False, description="Whether it ran by itself and found nothing to report.")
    is_near_untold_action: bool = Field(
        default=False,
        exclude=True,
        description="For one with no answer: whether another run has acted since the conversation's last answer.",
    )

    def cited_sources(self, text: str | None = None) -> list[RunSource]:
        """Those that its output, or another text, refers to by number."""
        cited = cited_numbers(self.output if text is None else text)
        found = {each.number: each for node in self.nodes.values() for each in node.sources if each.number in cited}
        return list(found.values())


class ConversationSummary(Output):
    user: str
    chat: str | None
    title: str = Field(description="The start of its first message.")
    turns: int
    updated_at: float


class SentMessage(RunMessage):
    images: list[str] = Field(default=[], description="Each as a data URL, or empty if its file is no longer stored.")


class ModelRequest(Output):
    """What one model call was sent."""

    messages: list[SentMessage]
    tools: list[Any] = Field(description="In the provider's own format.")


class Readiness(Output):
    """Whether messages get answered. Without the database, the rest is unknown."""

    database: bool = Field(description="Whether the database answers.")
    worker: bool | None = Field(default=None, description="Whether a process that executes runs is alive.")
    queued: int | None = Field(default=None, description="Messages that wait, except those behind an approval.")
    postponed: int | None = Field(default=None, description="Runs that wait out an outage of their provider.")
    oldest_seconds: float | None = Field(default=None, description="How long the oldest of them has waited.")
