"""What a step is given, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, Field, TypeAdapter

from deepnode.plumbing.content import Files
from deepnode.plumbing.text import clip
from deepnode.spec.actions import Action
from deepnode.spec.endings import Ending, Stop
from deepnode.spec.errors import DeepNodeError, Problem
from deepnode.spec.events import NodeOutcome
from deepnode.spec.exposure import Exposure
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


_PROBLEMS = TypeAdapter(list[Problem])


class Remembered(BaseModel, frozen=True):
    """What an agent has kept for later, without asking anybody."""

    kind: Literal["memory", "reminder", "cancellation", "timezone"]
    text: str = Field(description="For a memory file, the lines that are new. For a cancellation, the reminder's id.")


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
    ending: Ending | None = None
    """For a step that writes an answer of its own. Any other step passes on the ending of its input."""
    stop: Stop | None = None
    actions: Sequence[Action] = ()
    problems: Sequence[Problem] = ()
    """The parts of `error`, each with its node and setting, if the step raised."""
    remembered: Sequence[Remembered] = ()
    exposure: Exposure | None = None
    """For a step whose text a model wrote. The agents after it inherit this."""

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

    def stopped(self, stop: Stop) -> Self:
        return replace(self, ports={**self.ports, "output": stop.sentence}, status="stopped", stop=stop, pause=None)

    @classmethod
    def of(cls, returned: object) -> Self:
        """A step may also return a dict of ports."""
        if isinstance(returned, cls):
            result = returned
        elif isinstance(returned, Mapping) and all(isinstance(port, str) for port in returned):
            result = cls(returned)
        else:
            raise DeepNodeError(f"it returned {clip(repr(returned), 60)}, and not a StepResult or a dict of ports.")
        if result.status not in get_args(NodeOutcome):
            raise DeepNodeError(f"it returned the unknown status {clip(repr(result.status), 60)}.")
        if port := next((port for port in result.ports if str(port).startswith("_")), None):
            raise DeepNodeError(f"a port cannot be called '{clip(port, 60)}'. Use the fields of a StepResult instead.")
        return result

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        approvals = map(Approval.model_validate, stored.get("_approvals", ()))
        questions = map(Question.model_validate, stored.get("_questions", ()))
        return cls(
            ports={port: value for port, value in stored.items() if not port.startswith("_")},
            status=stored.get("_status", "completed"),
            error=stored.get("_error"),
            pause=Pause([*approvals, *questions]) or None,
            usage=Usage.model_validate(stored.get("_token_usage", {})),
            warnings=stored.get("_warnings", []),
            branch=stored.get("_branch"),
            messages=stored.get("_messages", []),
            thread_id=stored.get("_thread_id"),
            ending=stored.get("_ending"),
            stop=Stop(**stored["_stop"]) if "_stop" in stored else None,
            actions=list(map(Action.model_validate, stored.get("_actions", ()))),
            problems=_PROBLEMS.validate_python(stored.get("_problems", [])),
            remembered=list(map(Remembered.model_validate, stored.get("_remembered", ()))),
            exposure=Exposure.from_stored(stored["_exposure"]) if "_exposure" in stored else None,
        )

    def as_stored(self) -> dict[str, Any]:
        """Its ports, and its other fields under keys that start with an underscore."""
        fields = {
            "_status": self.status,
            "_error": self.error,
            "_approvals": self.pause and [approval.model_dump() for approval in self.pause.approvals],
            "_questions": self.pause and [question.model_dump() for question in self.pause.questions],
            "_token_usage": self.usage.model_dump(exclude_defaults=True),
            "_warnings": list(self.warnings),
            "_branch": self.branch,
            "_messages": list(self.messages),
            "_thread_id": self.thread_id,
            "_ending": self.ending,
            "_stop": self.stop and vars(self.stop),
            "_actions": [action.model_dump() for action in self.actions],
            "_problems": _PROBLEMS.dump_python(list(self.problems), mode="json"),
            "_remembered": [each.model_dump() for each in self.remembered],
        }
        exposure = {"_exposure": self.exposure.as_stored()} if self.exposure else {}
        return {**self.ports, **{key: value for key, value in fields.items() if value}, **exposure}
