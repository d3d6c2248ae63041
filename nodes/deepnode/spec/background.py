"""Work that starts or ends by itself: where a run comes from, and what a background task is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Origin = Literal["message", "schedule", "webhook", "task"]

NOTHING_TO_REPORT = "NOTHING_TO_REPORT"


def is_nothing_to_report(answer: str) -> bool:
    """Models add emphasis and a full stop."""
    return answer.strip("*`\"'. \n").upper().replace(" ", "_") == NOTHING_TO_REPORT


@dataclass(frozen=True)
class Assignment:
    """What enters a workflow at an agent, in place of a message: a task for its subagent, or that task's report."""

    node: str
    subagent: str | None
    """None for a report, which the main agent reads."""
    text: str
    files: Mapping[str, bytes]
    """By their paths in the workspace."""
    earlier_outputs: Mapping[str, Mapping[str, Any]]
    """The ports of the steps in the run that started the task."""
