"""What a run can wait for: approvals of tool calls, and answers to questions."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from deepnode.plumbing.json_schema import schema_faults
from deepnode.plumbing.text import clip, well_formed
from deepnode.spec.config import Name, NodeConfig, parse_config
from deepnode.spec.errors import ConflictError, InputError, NotFoundError
from deepnode.spec.limits import MESSAGE_CHARACTERS


class Approval(BaseModel, frozen=True):
    """A tool call that waits for a decision."""

    id: str
    node: str
    agent: str = Field(description="The subagent that asks, or the node's id for the main agent.")
    tool: str
    args: dict[str, Any]
    approver: Literal["user", "owner"] = "user"
    expires_at: float | None = Field(default=None, description="When it is rejected, in seconds since 1970.")


class Question(BaseModel, frozen=True):
    """A question to the user that waits for its answer."""

    id: str
    node: str
    agent: str = Field(description="The subagent that asks, or the node's id for the main agent.")
    question: str
    options: list[str] = Field(description="Suggested answers. Any other text is an answer too.")


@dataclass(frozen=True)
class Pause:
    """What a step waits for."""

    approvals: Sequence[Approval] = ()
    schemas: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By approval id: the JSON Schema that edited arguments have to fit."""
    questions: Sequence[Question] = ()

    @classmethod
    def of(cls, pauses: Iterable["Pause | None"]) -> Self:
        parts = list(filter(None, pauses))
        return cls(
            [each for part in parts for each in part.approvals],
            {key: schema for part in parts for key, schema in part.schemas.items()},
            [each for part in parts for each in part.questions],
        )

    @property
    def ids(self) -> list[str]:
        return [*(each.id for each in self.approvals), *(each.id for each in self.questions)]

    def __bool__(self) -> bool:
        return bool(self.approvals or self.questions)

    def without(self, decided: Iterable[Mapping[str, Any]]) -> "Pause":
        """What is still open after these stored decisions."""
        ids = {each["approval_id"] for each in decided}
        approvals = [each for each in self.approvals if each.id not in ids]
        schemas = {each.id: self.schemas.get(each.id, {}) for each in approvals}
        return Pause(approvals, schemas, [each for each in self.questions if each.id not in ids])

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
    by: str = Field("", max_length=300, description="Who decided, for the history.")
    at: float | None = Field(None, description="When, in seconds since 1970. It is filled in for you.")

    @model_validator(mode="after")
    def _arguments_belong_to_an_edit(self) -> Self:
        if self.decision == "edit" and self.args is None:
            raise ValueError("an edit needs 'args', the arguments to call the tool with.")
        if self.decision == "approve" and self.args:
            raise ValueError("'approve' runs the call as it is. Use 'edit' to change its 'args'.")
        if (self.decision == "answer") != bool(self.text.strip()):
            raise ValueError("an answer needs a 'text', and no other decision takes one.")
        return self

    def as_stored(self) -> dict[str, Any]:
        return dict(well_formed(self.model_dump(mode="json")))

    def says_the_same(self, stored: Mapping[str, Any]) -> bool:
        return all(stored.get(key, "") == value for key, value in self.as_stored().items() if key not in ("by", "at"))


TIME_LIMIT = "the time limit"
"""Who rejects a call that nobody has decided in time."""


def timed_out(approval: Approval) -> Decision:
    reason = "Nobody decided it in time."
    return Decision(approval_id=approval.id, decision="reject", reason=reason, by=TIME_LIMIT, at=approval.expires_at)


Decisions = Iterable[Decision | Mapping[str, Any]] | Mapping[str, Any]


def parse_decisions(given: Decisions) -> list[Decision]:
    """Reads a list of decisions, a single one, or a mapping from approval id to a decision."""
    entries: Iterable[Any] = given
    if isinstance(given, Decision | str) or (isinstance(given, Mapping) and ("decision" in given or "text" in given)):
        entries = [given]
    elif isinstance(given, Mapping):
        entries = [
            {"approval_id": key, **(answer if isinstance(answer, Mapping) else {"decision": answer})}
            for key, answer in given.items()
        ]
    decisions = [parse_config(Decision, _with_approval_id(entry)) for entry in entries or ()]
    if len({decision.approval_id for decision in decisions}) < len(decisions):
        raise InputError("One approval is decided twice. Give one decision for each.")
    return decisions


def _with_approval_id(entry: Any) -> Any:
    """An approval calls its own id `id`, so a decision may too. An answer needs only its question's id and a text."""
    if isinstance(entry, Mapping):
        named = {"approval_id" if key in ("id", "question_id") else key: value for key, value in entry.items()}
        return {"decision": "answer", **named} if "text" in named else named
    return entry


def check_decisions(decisions: Iterable[Decision], asked: Pause, earlier: Iterable[Mapping[str, Any]]) -> None:
    """Raises unless each one fits a call or a question that still waits. `earlier` has the stored decisions."""
    decided, calls = {stored["approval_id"]: stored for stored in earlier}, {each.id: each for each in asked.approvals}
    for decision in decisions:
        key, is_answer = decision.approval_id, decision.decision == "answer"
        if stored := decided.get(key):
            raise ConflictError(already_decided(stored))
        if key not in asked.ids or is_answer == (key in calls):
            still = asked.without(decided.values())
            waiting = ", ".join(each.id for each in (still.questions if is_answer else still.approvals)) or "none"
            kind = "question" if is_answer else "approval"
            raise NotFoundError(f"There is no {kind} '{clip(key, 60)}'. Waiting: {waiting}.")
        if key in calls and (decision.at or 0) > (calls[key].expires_at or math.inf):
            raise ConflictError(already_decided(timed_out(calls[key]).as_stored()))
        if decision.decision == "edit" and (faults := schema_faults(asked.schemas.get(key, {}), decision.args)):
            raise InputError(f"The edited arguments do not fit the tool ({'; '.join(faults)}). The call still waits.")
        decided[key] = decision.as_stored()


def already_decided(stored: Mapping[str, Any]) -> str:
    if stored.get("by") == TIME_LIMIT:
        return "Too late: nobody decided this call in time, so it is rejected."
    if stored["decision"] == "answer":
        return f"The question '{stored['approval_id']}' is already answered."
    return f"The approval '{stored['approval_id']}' is already decided: {stored['decision']}."
