"""How one pass through a workflow came out."""

from dataclasses import dataclass, replace

from deepnode.spec.endings import Cause, Ending, Stop
from deepnode.spec.events import Outcome
from deepnode.spec.steps import StepResult


@dataclass(frozen=True)
class Verdict:
    status: Outcome
    ending: Ending | None
    """None while it waits."""
    output: str
    error: str | None = None
    cause: Cause | None = None

    @property
    def speaks(self) -> bool:
        """Whether it brings the user a reply."""
        return self.status == "completed" and self.ending != "silent"

    @classmethod
    def stopped(cls, stop: Stop, output: str = "") -> "Verdict":
        return cls("stopped", stop.ending, output or stop.sentence, cause=stop.cause)

    @classmethod
    def failed(cls, error: str | None, output: str = "") -> "Verdict":
        return cls("failed", "failed", output or f"The run failed. {error}", error)

    def imposed_on(self, result: StepResult) -> StepResult:
        """For a step that was still waiting when its run ended."""
        return replace(result, ports={**result.ports, "output": self.output}, status=self.status, pause=None)
