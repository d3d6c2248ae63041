"""Case file, format 1."""

import base64
import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from deepnode.plumbing.patterns import syntax_fault
from deepnode.providers.script import ScriptStep
from deepnode.spec.config import Name, NodeConfig, Trimmed, parse_config
from deepnode.spec.errors import InputError
from deepnode.spec.stand_ins import Stub
from deepnode.spec.user import checked_claims

ERROR = "$error"
"""The one key of a stub that fails its call."""
MOST_TURNS = 50
_MOST_REPEATS = 20


def _pattern(given: str) -> str:
    if fault := given and syntax_fault(given):
        raise ValueError(f"this is not a regular expression: {fault}.")
    return given


def _base64(given: str) -> str:
    try:
        base64.b64decode("".join(given.split()), validate=True)
    except ValueError:
        raise ValueError("this is not Base64. Encode the file's bytes again.") from None
    return given


def _claims(given: dict[str, Any]) -> dict[str, Any]:
    try:
        return checked_claims(given)
    except InputError as error:
        raise ValueError(str(error)) from None


def _has_results(given: Any) -> Any:
    if given == []:
        raise ValueError('a list holds the results in order, so it needs one. For an empty JSON list, write "[]".')
    return given


class ExpectedCall(NodeConfig):
    """A tool, with some of its arguments."""

    tool: Name
    args: dict[str, Any] = Field({})


class Expectations(NodeConfig):
    """What must be true after the run. Upper and lower case count as the same."""

    status: Literal["completed", "waiting", "stopped", "failed", "handed_over"] = Field(
        "completed", description="The state that the run ends in."
    )
    answer: list[Name] = Field([], description="Texts that the reply contains.")
    answer_lacks: list[Name] = Field([], description="Texts that it does not contain.")
    answer_matches: Annotated[str, AfterValidator(_pattern)] = Field(
        "", description="A regular expression found in it."
    )
    criteria: list[Name] = Field([], description="Statements about the reply, each of which a model judges.")
    calls: list[ExpectedCall] = Field(
        [], description="Calls that ran, or that a person was asked about. Each has a `tool`, and some of its `args`."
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


class EmbeddedFile(NodeConfig):
    """An attachment that is inside the case file."""

    name: Name
    base64: Annotated[str, AfterValidator(_base64)]

    def content(self) -> bytes:
        return base64.b64decode(self.base64)


_Attachment = Annotated[
    Annotated[Name, Tag("path")] | Annotated[EmbeddedFile, Tag("file")],
    Discriminator(lambda given: "file" if isinstance(given, Mapping | EmbeddedFile) else "path"),
]


class EarlierMessage(NodeConfig):
    """One that a client sent along, because it keeps the conversation itself."""

    role: Literal["system", "user", "assistant"]
    text: str


class CaseTurn(NodeConfig):
    """One message, and what is expected of its run."""

    message: Trimmed = Field("", description="What the user says.")
    attachments: list[_Attachment] = Field(
        [], description="Files to attach: a path from the case file's folder, or a `name` with its `base64`."
    )
    script: list[ScriptStep] = Field([], description="Plays in place of the agents' models, unless `--real` is given.")
    decision: Literal["approve", "reject", "wait"] = Field("wait", description="What to do with each approval.")
    expect: Expectations | None = Field(
        None, description="What must be true. Without it, the run only must not fail or be stopped."
    )
    trigger: Trimmed = Field("", description="The id of the trigger at which it enters, if that is not the chat.")
    payload: dict[str, Any] = Field({}, description="What that trigger adds to `trigger.payload`.")
    outside_text: Trimmed = Field(
        "", description='Names a part that a stranger could have written, such as "a webhook\'s body".'
    )
    history: list[EarlierMessage] = Field([], description="Earlier messages, each with a `role` and a `text`.")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        self._check()
        return self

    def _check(self) -> None:
        if not (self.message or self.attachments):
            raise ValueError("a 'message' is required. Fill it in.")


class Source(NodeConfig):
    """The conversation that a case was made from."""

    user: str
    run: str


class _Setting(NodeConfig):
    name: Name = Field(description="Shown in the results.")
    note: Trimmed = Field("", description="Anything that its reader should know.")
    user: Trimmed = Field("", description="The id of the user who speaks.")
    user_name: Trimmed = Field("", description="What their channel calls them.")
    claims: Annotated[dict[str, Any], AfterValidator(_claims)] = Field(
        {}, description="What is known of them for certain, as if they had signed in."
    )
    guest: bool = Field(False, description="Whether a guest's rules apply.")
    personal: bool = Field(True, description="Whether the user is one person, and so has memory files.")
    stubs: dict[Name, Annotated[Any, AfterValidator(_has_results)]] = Field(
        {}, description="A tool's name to its result, or to a list of its results in order."
    )
    repeats: int = Field(1, ge=1, le=_MOST_REPEATS, description="How often it is run. It has to pass every time.")
    turns: list[CaseTurn] = Field([], max_length=MOST_TURNS, description="For a conversation of several messages.")
    id: Trimmed = Field("", max_length=64, description="The server sets it, to keep a case's results with it.")
    made_from: Source | None = Field(None, description="The `user` and the `run` that it was made from.")


class Case(CaseTurn, _Setting):
    """A new conversation, and what is expected of it. With one message, the case is its own turn."""

    def _check(self) -> None:
        if not self.turns:
            super()._check()
        elif beside := [name for name, field in CaseTurn.model_fields.items() if getattr(self, name) != field.default]:
            raise ValueError(f"'{beside[0]}' cannot stand beside 'turns'. Move it into a turn.")

    @property
    def each_turn(self) -> list[CaseTurn]:
        return self.turns or [self]

    def stub_results(self) -> dict[str, list[Stub]]:
        listed = {tool: given if isinstance(given, list) else [given] for tool, given in self.stubs.items()}
        return {tool: list(map(_stub, results)) for tool, results in listed.items()}


def _stub(result: Any) -> Stub:
    if isinstance(result, Mapping) and list(result) == [ERROR]:
        return Stub(_stub(result[ERROR]).text, is_error=True)
    return Stub(result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, default=str))


class CaseFile(NodeConfig):
    """Written cases for a workflow."""

    format: Annotated[int, Field(ge=1, le=1)] = Field(1, description="Always 1.")
    judge: Trimmed = Field("", description="The model that judges `criteria`. By default, the first agent's.")
    cases: list[Case]


def parse_case_file(document: Any) -> CaseFile:
    """A bare list stands for `cases`."""
    return parse_config(CaseFile, {"cases": document} if isinstance(document, list) else document)
