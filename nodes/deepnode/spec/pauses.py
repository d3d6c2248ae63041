"""What a run can wait for: approvals of tool calls, and answers to questions."""

import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from deepnode.plumbing.json_schema import schema_faults
from deepnode.plumbing.text import clip, well_formed
from deepnode.spec.actions import Action
from deepnode.spec.config import Name, NodeConfig, parse_config
from deepnode.spec.errors import InputError, NotFoundError, TooLateError
from deepnode.spec.limits import MESSAGE_CHARACTERS
from deepnode.spec.reasons import Reason

Remember = Literal["conversation", "always", "read_only"]
OWNERS_CHOICES: tuple[Remember, ...] = ("always", "read_only")
"""They change the workflow."""


class Approval(BaseModel, frozen=True):
    """A tool call that waits for a decision."""

    kind: Literal["approval"] = "approval"
    id: str
    node: str
    agent: str = Field(description="The subagent that asks, or the node's id for the main agent.")
    tool: str
    args: dict[str, Any]
    fixed: list[str] = Field(default=[], description="Those of `args` that the settings fix. No edit changes them.")
    approver: Literal["user", "owner"] = "user"
    expires_at: float | None = Field(default=None, description="When it is rejected, in seconds since 1970.")
    reason: Reason | None = Field(default=None, description="Why it waits.")
    choices: list[Remember] = Field(default=[], description="What a decision on it can `remember`.")
    tool_node: str = Field(default="", description="The node whose tool it is.")
    wired_tool: str = Field(default="", description="The tool's name on that node.")

    def without_fixed(self, args: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in args.items() if name not in self.fixed}


class Question(BaseModel, frozen=True):
    """A question to the user that waits for its answer."""

    kind: Literal["question"] = "question"
    id: str
    node: str
    agent: str = Field(description="The subagent that asks, or the node's id for the main agent.")
    question: str
    options: list[str] = Field(description="Suggested answers. Any other text is an answer too.")


class WaitingCall(Approval, frozen=True, json_schema_serialization_defaults_required=True):
    """A call that waits, with what a decision on it rests on."""

    earlier_actions: list[Action] = Field(default=[], description="The conversation's latest, the oldest first.")
    is_repeat: bool = Field(default=False, description="Whether the same call has been made before, or may have been.")
    tool_change: str = Field(default="", description="Says so if its tool has been edited since its run began.")


@dataclass(frozen=True)
class Pause:
    """What a step waits for, in the order in which it is asked."""

    requests: Sequence[Approval | Question] = ()

    @classmethod
    def of(cls, pauses: Iterable["Pause | None"]) -> Self:
        return cls([request for pause in pauses if pause for request in pause.requests])

    def __bool__(self) -> bool:
        return bool(self.requests)

    @property
    def ids(self) -> list[str]:
        return [request.id for request in self.requests]

    @property
    def approvals(self) -> list[Approval]:
        return [request for request in self.requests if request.kind == "approval"]

    @property
    def questions(self) -> list[Question]:
        return [request for request in self.requests if request.kind == "question"]

    def find(self, request_id: str) -> Approval | Question | None:
        return next((request for request in self.requests if request.id == request_id), None)

    def without(self, decided_ids: Container[str]) -> "Pause":
        return Pause([request for request in self.requests if request.id not in decided_ids])

    def effect_of_message(
        self, *, is_newer: bool, has_same_claims: bool = True
    ) -> Literal["waits", "answers", "is_held", "supersedes"]:
        """What a person's message does to this pause.

        One that was sent before the pause, or under another sign-in, cannot be a reply to it. None cancels what the
        owner has to decide.
        """
        if not is_newer:
            return "waits"
        if self.questions and has_same_claims:
            return "answers"
        return "is_held" if self.awaits_owner else "supersedes"

    @property
    def awaits_owner(self) -> bool:
        return any(each.approver == "owner" for each in self.approvals)

    def describe(self) -> str:
        tools = ", ".join(dict.fromkeys(each.tool for each in self.approvals))
        return "\n\n".join(
            filter(None, [tools and f"Waiting for approval of {tools}.", *(each.question for each in self.questions)])
        )


class Decision(NodeConfig):
    """A person's decision on one approval, or their answer to one question."""

    approval_id: Name = Field(description="The id of the approval or the question.")
    decision: Literal["approve", "edit", "reject", "answer"]
    args: dict[str, Any] | None = Field(None, description="For `edit`: all arguments to call the tool with.")
    reason: str = Field("", description="For `reject`: what the model is told.")
    text: str = Field("", max_length=MESSAGE_CHARACTERS, description="For `answer`: the answer.")
    remember: Remember | None = Field(
        None,
        description="One of the approval's `choices`. `conversation` allows the tools of its node after outside text "
        "for this conversation, and `always` for good. `read_only` marks the tool as one that only looks things up.",
    )
    by: str = Field("", max_length=300, description="Who decided, for the history.")
    at: float | None = Field(None, description="When, in seconds since 1970. It is filled in for you.")

    @model_validator(mode="after")
    def _arguments_belong_to_an_edit(self) -> Self:
        if self.decision == "edit" and self.args is None:
            raise ValueError("an edit needs 'args', the arguments to call the tool with.")
        if self.decision == "approve" and self.args:
            raise ValueError("'approve' runs the call as it is. Use 'edit' to change its 'args'.")
        if self.remember and not self.lets_it_run:
            raise ValueError("only 'approve' and 'edit' take 'remember'.")
        if (self.decision == "answer") != bool(self.text.strip()):
            raise ValueError("an answer needs a 'text', and no other decision takes one.")
        return self

    @property
    def lets_it_run(self) -> bool:
        return self.decision in ("approve", "edit")

    def as_stored(self) -> dict[str, Any]:
        return dict(well_formed(self.model_dump(mode="json")))

    def says_the_same(self, other: "Decision | None") -> bool:
        unsigned = {"by": "", "at": None}
        return other is not None and self.as_stored() | unsigned == other.as_stored() | unsigned


TIME_LIMIT = "the time limit"
"""Who rejects a call that nobody has decided in time."""


def timed_out(approval: Approval) -> Decision:
    reason = "Nobody decided it in time."
    return Decision(approval_id=approval.id, decision="reject", reason=reason, by=TIME_LIMIT, at=approval.expires_at)


Decisions = Sequence[Decision | Mapping[str, Any]]


def parse_decisions(given: Decisions) -> list[Decision]:
    if not isinstance(given, list | tuple):
        raise InputError('Pass a list of decisions, such as [{"approval_id": "…", "decision": "approve"}].')
    decisions = [parse_config(Decision, entry) for entry in given]
    if len({decision.approval_id for decision in decisions}) < len(decisions):
        raise InputError("One approval is decided twice. Give one decision for each.")
    return decisions


def check_decisions(
    decisions: Iterable[Decision],
    asked: Pause,
    earlier: Iterable[Decision],
    schema_of: Callable[[str], Mapping[str, Any]],
) -> None:
    """Raises unless each one fits a call or a question that still waits.

    `schema_of` gives, for an approval's id, the JSON Schema that edited arguments have to fit.
    """
    decided = {decision.approval_id: decision for decision in earlier}
    for decision in decisions:
        key, kind = decision.approval_id, "question" if decision.decision == "answer" else "approval"
        if key in decided:
            raise TooLateError(already_decided(decided[key]))
        if (request := asked.find(key)) is None or request.kind != kind:
            waiting = ", ".join(each.id for each in asked.without(decided).requests if each.kind == kind) or "none"
            raise NotFoundError(f"There is no {kind} '{clip(key, 60)}'. Waiting: {waiting}.")
        if request.kind == "approval" and (decision.at or 0) > (request.expires_at or math.inf):
            raise TooLateError(already_decided(timed_out(request)))
        if request.kind == "approval" and decision.remember not in (None, *request.choices):
            offered = f"It offers {', '.join(request.choices)}" if request.choices else "It offers nothing of the kind"
            raise InputError(f"This call cannot remember '{decision.remember}'. {offered}. The call still waits.")
        if request.kind == "approval" and decision.decision == "edit":
            _check_edit(request, decision.args or {}, schema_of(key))
        decided[key] = decision


def _check_edit(approval: Approval, args: Mapping[str, Any], schema: Mapping[str, Any]) -> None:
    for name in approval.fixed:
        if name in args and args[name] != approval.args[name]:
            raise InputError(f"'{name}' is fixed by the tool's settings, and cannot be edited. The call still waits.")
    if faults := schema_faults(schema, approval.without_fixed(args)):
        raise InputError(f"The edited arguments do not fit the tool ({'; '.join(faults)}). The call still waits.")


def already_decided(earlier: Decision) -> str:
    if earlier.by == TIME_LIMIT:
        return "Too late: nobody decided this call in time, so it is rejected."
    if earlier.decision == "answer":
        return "Too late: this question is already answered."
    return f"Too late: this call is already {'approved' if earlier.lets_it_run else 'rejected'}."
