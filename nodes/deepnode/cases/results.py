"""What came of a case."""

import time
from typing import Any, Literal

from pydantic import Field

from deepnode.runs.history.objects import Output
from deepnode.spec.events import Status
from deepnode.spec.usage import Usage


class ShownAction(Output):
    tool: str
    args: dict[str, Any]
    handling: Literal["ran", "stubbed", "not_sent", "waiting", "rejected"] = Field(
        description="`not_sent` means that it has no stub. Only `ran` has an effect, by default on a folder's copy."
    )


class Judgement(Output):
    criterion: str
    verdict: Literal["met", "not_met", "error"]
    reason: str


class TurnResult(Output):
    message: str
    answer: str
    status: Status
    actions: list[ShownAction]
    judgements: list[Judgement]


class CaseResult(Output):
    """Of a case with repeats, it shows the first that failed, or else the last."""

    name: str
    faults: list[str] = Field(description="It has passed if there are none.")
    notes: list[str] = Field(default=[], description="What did not fail it, but is worth knowing.")
    turns: list[TurnResult] = Field(default=[])
    repeats: int = 1
    passes: int = 0
    usage: Usage = Field(default=Usage(), description="The workflow's own, over all repeats.")
    judge_usage: Usage = Usage()
    seconds: float = 0
    at: float = Field(default_factory=time.time, description="When it was run, in seconds since 1970.")

    @property
    def whole_usage(self) -> Usage:
        return Usage.sum([self.usage, self.judge_usage])
