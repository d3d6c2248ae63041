"""Work that starts or ends by itself: where a run comes from, and what a background task is given."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from deepnode.spec.exposure import Exposure

Origin = Literal["message", "schedule", "webhook", "task"]

NOTHING_TO_REPORT = "NOTHING_TO_REPORT"

# Models add emphasis and a full stop, and some write it as three words.
_MARKER = re.compile(rf"[*`\"']{{0,3}}{NOTHING_TO_REPORT}[*`\"'.]{{0,6}}", re.IGNORECASE)
_ONLY_THE_WORDS = re.compile(r"\W*nothing to report\W*", re.IGNORECASE)


def without_silence_marker(answer: str) -> tuple[str, bool]:
    """The answer as people may see it, and whether it means that there is nothing to report.

    It does if the marker stands by itself at the end. Inside a sentence or a list, it is about one part only.
    """
    if _ONLY_THE_WORDS.fullmatch(answer):
        return "", True
    *earlier, rest = _MARKER.split(answer)
    if not earlier:
        return answer, False
    before = "nothing to report".join(earlier).rstrip(" ")
    if not rest.strip() and (not before or before[-1] in "\n.!。"):
        return before.strip(), True
    return _MARKER.sub("nothing to report", answer), False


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
    exposure: Exposure = field(default_factory=Exposure)
    """That of the agent which wrote `text`."""
