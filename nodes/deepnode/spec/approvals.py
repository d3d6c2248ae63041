"""A tool call that waits for a person, and that person's answer."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from deepnode.spec.config import Name, NodeConfig, parse_config
from deepnode.spec.errors import ConflictError, InputError, NotFoundError
from deepnode.spec.json_schema import schema_faults
from deepnode.spec.text import clip, well_formed


class Approval(BaseModel, frozen=True):
    """A tool call that waits for a decision."""

    id: str
    node: str
    agent: str = Field(description="The subagent that asks, or the node's id for the main agent.")
    tool: str
    args: dict[str, Any]


class Decision(NodeConfig):
    """A person's answer to one approval."""

    approval_id: Name
    decision: Literal["approve", "edit", "reject"]
    args: dict[str, Any] | None = Field(None, description="For `edit`: all arguments to call the tool with.")
    reason: str = Field("", description="For `reject`: what the model is told.")

    @model_validator(mode="after")
    def _arguments_belong_to_an_edit(self) -> Self:
        if self.decision == "edit" and self.args is None:
            raise ValueError("an edit needs 'args', the arguments to call the tool with.")
        if self.decision == "approve" and self.args:
            raise ValueError("'approve' runs the call as it is. Use 'edit' to change its 'args'.")
        return self

    def as_stored(self) -> dict[str, Any]:
        return dict(well_formed(self.model_dump(mode="json")))


Decisions = Iterable[Decision | Mapping[str, Any]] | Mapping[str, Any]


def parse_decisions(given: Decisions) -> list[Decision]:
    """Reads a list of decisions, a single one, or a mapping from approval id to a decision."""
    entries: Iterable[Any] = given
    if isinstance(given, Decision | str) or (isinstance(given, Mapping) and "decision" in given):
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
    """An approval calls its own id `id`, so a decision may too."""
    if isinstance(entry, Mapping):
        return {"approval_id" if key == "id" else key: value for key, value in entry.items()}
    return entry


def check_decisions(
    decisions: Iterable[Decision], schemas: Mapping[str, Mapping[str, Any]], earlier: Iterable[Mapping[str, Any]]
) -> None:
    """Raises unless each one answers a call that still waits, with arguments that fit its tool.

    `schemas` has the JSON Schema of each call by approval id, and `earlier` has the stored decisions.
    """
    decided = {stored["approval_id"]: stored["decision"] for stored in earlier}
    for decision in decisions:
        approval_id = decision.approval_id
        if approval_id in decided:
            raise ConflictError(f"The approval '{approval_id}' is already decided: {decided[approval_id]}.")
        if approval_id not in schemas:
            waiting = ", ".join(key for key in schemas if key not in decided) or "none"
            raise NotFoundError(f"There is no approval '{clip(approval_id, 60)}'. Waiting: {waiting}.")
        if decision.decision == "edit" and (faults := schema_faults(schemas[approval_id], decision.args)):
            raise InputError(f"The edited arguments do not fit the tool ({'; '.join(faults)}). The call still waits.")
        decided[approval_id] = decision.decision
