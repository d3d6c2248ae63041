"""A run as it is stored."""

import uuid
from dataclasses import dataclass
from typing import Any, Literal, Self

from sqlalchemy import Row

from deepnode.spec.actions import Action
from deepnode.spec.background import Origin
from deepnode.spec.endings import Cause, Ending
from deepnode.spec.events import Status
from deepnode.spec.feedback import Feedback, Rating
from deepnode.spec.identity import Speaker
from deepnode.spec.pauses import Decision

Kind = Literal["message", "schedule", "webhook", "task", "report", "handover", "reply", "notice"]
"""What started a run. A `task` is a subagent's work in the background, and a `report` brings its result back.

The last three execute no workflow. A `handover` waits while a person has the conversation, a `reply` is that person's,
and a `notice` tells the user that it has begun or ended.
"""
AskedBy = Literal["agent", "user", "person"]
HandoverNotice = Literal["asked", "given_back", "unanswered"]

ACTIVE: tuple[Status, ...] = ("queued", "running")
"""Those in which a run needs a worker."""
UNFINISHED: tuple[Status, ...] = (*ACTIVE, "waiting")
UNATTENDED: tuple[Kind, ...] = ("schedule", "webhook")
_INHERITED = (
    *("workflow_id", "workflow_version", "is_draft", "base_dir"),
    *("user_id", "chat_id", "sender_name", "claims", "is_guest", "is_personal", "owner_decides"),
)


def new_run_id() -> str:
    return uuid.uuid4().hex[:16]


def is_dropped(kind: Kind, ending: Ending | None, cause: Cause | None) -> bool:
    """Whether work that was accepted is left undone, with no sender there to notice."""
    return kind in UNATTENDED and (ending in ("failed", "limit") or cause in ("crashes", "cleared"))


def origin_of(kind: Kind) -> Origin:
    if kind == "handover" or kind == "reply" or kind == "notice":
        return "message"
    return "task" if kind == "report" else kind


@dataclass(frozen=True, slots=True, kw_only=True)
class RunRecord:
    position: int
    """Runs are in this order."""
    id: str
    kind: Kind
    revision: int
    """Every change raises it."""

    workflow_id: str
    workflow_version: str
    is_draft: bool
    """Whether that version was a draft which differed from the live one."""
    base_dir: str
    conversation_id: str
    """Names its queue. A task has one of its own: its conversation's id, a `#` and the task's id."""
    user_id: str
    chat_id: str | None
    sender_name: str
    claims: dict[str, Any]
    is_guest: bool
    is_personal: bool
    owner_decides: bool
    trigger: str
    text: str
    payload: dict[str, Any]
    history: list[list[str]]
    is_one_off: bool
    exposure: dict[str, list[str]]
    """The stored `Exposure` that comes with its text."""
    idempotency_key: str | None
    replaces: str | None
    parent_id: str | None
    """For a task, the run that started it. For a report, its task. For what is said in a hand-over, that."""
    subagent: str | None
    has_tasks: bool

    status: Status
    attempts: int
    """How often a process began on it and never came back."""
    waits_for: Literal["user", "owner"] | None
    """Who has something to decide or answer. A running run can wait too, while its other work goes on."""
    expires_at: float | None
    """When the first of its waiting calls is rejected."""
    decisions: list[Decision]
    stop_request: Cause | None
    retry_at: float | None
    """For a running run that waits out an outage and has no worker: when it goes on, by the schedules' clock."""
    postponed_since: float | None
    """When it first did so."""

    ending: Ending | None
    cause: Cause | None
    output: str
    error: str | None
    actions: list[Action]
    """As of its last pause, or its end."""
    needs_review: bool
    """Whether the owner has yet to see how it ended."""
    run_again_as: str | None
    """The run that has taken over its message, after it was dropped."""
    rating: Rating | None
    rating_comment: str
    rating_review: Literal["open", "dismissed"] | None
    """A bad rating is open until the owner dismisses it. After that, no rating of this run opens again."""

    joined_to: str | None
    """For a message that became part of another run: that run, its node, and the question that it answered."""
    joined_node: str | None
    answers: str | None

    author: str
    """The person who wrote a reply, has a hand-over, or gave one back."""
    is_unheard: bool | None
    """True for a hand-over that has ended, until the agents have been told what was said in it."""

    deliver_at: float | None
    """When to look for a channel that takes its reply. It is 0 once that is settled, and None if none is wanted."""
    sent_to_client: dict[str, Any]
    """How much of it has gone to a client that can be answered only when it asks."""
    is_cleared: bool
    created_at: float
    updated_at: float

    @classmethod
    def of(cls, row: Row[Any]) -> Self:
        columns = {name: value for name, value in row._asdict().items() if name in cls.__dataclass_fields__}
        columns["decisions"] = [Decision.model_construct(**each) for each in columns["decisions"]]
        columns["actions"] = [Action.model_construct(**each) for each in columns["actions"]]
        return cls(**columns)

    @property
    def speaker(self) -> Speaker:
        return Speaker(self.user_id, self.chat_id)

    @property
    def users_conversation_id(self) -> str:
        """For a task too, it is the conversation in which the user speaks."""
        return self.conversation_id.partition("#")[0]

    @property
    def has_ended(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def is_set_aside(self) -> bool:
        """Whether it is a webhook's or a schedule's, and waits for its turn or its provider."""
        return self.kind in UNATTENDED and (self.status == "queued" or self.retry_at is not None)

    @property
    def feedback(self) -> Feedback | None:
        return self.rating and Feedback(rating=self.rating, comment=self.rating_comment)

    @property
    def is_held(self) -> bool:
        """Whether it waits for nothing but the end of a hand-over."""
        return self.status == "waiting" and self.waits_for is None

    @property
    def outlasts_handover(self) -> bool:
        """A person who takes over answers a message in its place, unless there is a decided call to tell of."""
        return self.kind != "message" or any(each.decision != "answer" for each in self.decisions)

    @property
    def heritage(self) -> dict[str, Any]:
        """The columns that it passes on to a run that follows from it."""
        return {name: getattr(self, name) for name in _INHERITED}

    @property
    def decided_ids(self) -> set[str]:
        return {decision.approval_id for decision in self.decisions}
