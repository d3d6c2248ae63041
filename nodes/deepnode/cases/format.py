"""Case file, format 1."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from deepnode.plumbing.patterns import syntax_fault
from deepnode.providers.script import ScriptStep
from deepnode.spec.config import Name, NodeConfig, Trimmed


def _pattern(given: str) -> str:
    if fault := given and syntax_fault(given):
        raise ValueError(f"this is not a regular expression: {fault}.")
    return given


class Expectations(NodeConfig):
    """What must be true after the run. Upper and lower case count as the same."""

    status: Literal["completed", "waiting", "stopped", "failed"] = Field("completed", description="How the run ends.")
    answer: list[Name] = Field([], description="Texts that the reply contains.")
    answer_lacks: list[Name] = Field([], description="Texts that it does not contain.")
    answer_matches: Annotated[str, AfterValidator(_pattern)] = Field(
        "", description="A regular expression found in it."
    )
    tools: list[Name] = Field([], description="Tools that ran without error. A name given twice must have run twice.")
    not_tools: list[Name] = Field([], description="Tools that did not run.")
    tool_results: list[Name] = Field([], description="Texts that the start of some tool's result contains.")
    approvals: list[Name] = Field([], description="Tools that a person was asked about.")
    todos: list[Name] = Field([], description="Texts that some todo of the final plan contains.")
    todos_done: bool = Field(False, description="There is a plan, and all of it is completed.")
    files: dict[Name, str] = Field(
        {},
        description="Path, or pattern, of a file that was written, to a text in it. Memory files are not among them.",
    )
    data: dict[str, Any] = Field({}, description="Keys of the structured output, with their exact values.")
    lane: Literal["DIRECT", "TOOL", "DEEP_RESEARCH"] | None = Field(
        None, description="The effort level that triage chose, if triage is on."
    )
    max_total_tokens: int | None = Field(None, ge=0, description="The most tokens that it may use.")
    max_cost_usd: float | None = Field(None, ge=0, description="The most that it may cost. An unknown cost fails.")
    max_model_calls: int | None = Field(None, ge=0, description="The most model calls that it may take.")


class Case(NodeConfig):
    """One message, in a new conversation, and what is expected of its run."""

    name: Name = Field(description="Shown in the table.")
    message: Name = Field(description="What the user says.")
    user: Trimmed = Field("", description="Who says it.")
    attachments: list[Name] = Field([], description="Paths of files to attach, from the case file's folder.")
    script: list[ScriptStep] = Field([], description="Plays in place of every model, unless `--real` is given.")
    decision: Literal["approve", "reject", "wait"] = Field("wait", description="What to do with each approval.")
    expect: Expectations = Field(description="What must be true.")


class CaseFile(NodeConfig):
    """Written cases for a workflow."""

    format: Annotated[int, Field(ge=1, le=1)] = Field(1, description="Always 1.")
    cases: list[Case] = Field(min_length=1)
