"""What a step is given, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, get_args

from pydantic import ValidationError

from deepnode.plumbing.content import Files
from deepnode.plumbing.text import clip
from deepnode.spec.errors import DeepNodeError
from deepnode.spec.events import NodeOutcome
from deepnode.spec.pauses import Approval, Pause, Question
from deepnode.spec.usage import Usage


class StepInput(dict[str, Any]):
    """It is also the state dict that expressions and `build_deep_agent`'s node take."""

    @property
    def text(self) -> str:
        """What the edges bring, joined in their order."""
        return "\n\n".join(message.text for message in self["messages"])

    @property
    def attachments(self) -> Mapping[str, bytes]:
        files: Mapping[str, bytes] = self["files"]
        return files

    @property
    def payload(self) -> Mapping[str, Any]:
        """The details of the message that started the run."""
        payload: Mapping[str, Any] = self["trigger"]["payload"]
        return payload


@dataclass(frozen=True)
class StepResult:
    ports: Mapping[str, Any] = field(default_factory=dict)
    """Plain data by port name. `output` is the step's text, and `files` may map paths to bytes."""
    status: NodeOutcome = "completed"
    error: str | None = None
    pause: Pause | None = None
    usage: Usage = field(default_factory=Usage)
    warnings: Sequence[str] = ()
    branch: str | None = None
    """The one port by which it passes its input on, with the attachments. None means that all its edges are taken."""
    messages: Sequence[Any] = ()
    """The LangChain messages that it added, for the run's history."""
    thread_id: str | None = None

    @property
    def output(self) -> str:
        return "" if self.ports.get("output") is None else str(self.ports["output"])

    @property
    def files(self) -> Files:
        """Empty when the port of that name holds something else."""
        files = self.ports.get("files")
        if isinstance(files, Files):
            return files
        return Files(files if isinstance(files, Mapping) and all(isinstance(c, bytes) for c in files.values()) else {})

    def with_files(self, files: Mapping[str, bytes]) -> Self:
        return replace(self, ports={**self.ports, "files": files})

    @classmethod
    def of(cls, returned: object) -> Self:
        """A step may also return a dict of ports, in which the keys with an underscore stand for the other fields."""
        if isinstance(returned, cls):
            result = returned
        elif isinstance(returned, Mapping) and all(isinstance(key, str) for key in returned):
            result = cls._of_dict(returned)
        else:
            raise DeepNodeError(f"it returned {clip(repr(returned), 60)}, and not a StepResult or a dict of ports.")
        if result.status not in get_args(NodeOutcome):
            raise DeepNodeError(f"it returned the unknown status {clip(repr(result.status), 60)}.")
        return result

    @classmethod
    def _of_dict(cls, given: Mapping[str, Any]) -> Self:
        try:
            approvals = [Approval.model_validate(each) for each in given.get("_approvals") or ()]
            questions = [Question.model_validate(each) for each in given.get("_questions") or ()]
            return cls(
                ports={port: value for port, value in given.items() if not port.startswith("_")},
                status=given.get("_status", "completed"),
                error=given.get("_error"),
                pause=Pause(approvals, given.get("_approval_schemas") or {}, questions) or None,
                usage=Usage.model_validate(given.get("_token_usage") or {}),
                warnings=list(given.get("_warnings") or ()),
                branch=given.get("_branch"),
                messages=list(given.get("_messages") or ()),
                thread_id=given.get("_thread_id"),
            )
        except (ValidationError, TypeError) as error:
            cause = clip(" ".join(str(error).split()), 200)
            raise DeepNodeError(f"a key of its result that starts with '_' cannot be read: {cause}") from None

    def as_dict(self) -> dict[str, Any]:
        """The form in which results are stored."""
        fields = {
            "_status": self.status,
            "_error": self.error,
            "_approvals": [approval.model_dump() for approval in self.approvals],
            "_approval_schemas": self.pause and dict(self.pause.schemas),
            "_questions": self.pause and [question.model_dump() for question in self.pause.questions],
            "_token_usage": self.usage.model_dump(exclude_defaults=True),
            "_warnings": list(self.warnings),
            "_branch": self.branch,
            "_messages": list(self.messages),
            "_thread_id": self.thread_id,
        }
        return {**self.ports, **{key: value for key, value in fields.items() if value}}

    @property
    def approvals(self) -> Sequence[Approval]:
        return self.pause.approvals if self.pause else ()
