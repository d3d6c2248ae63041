"""How work ends. These codes travel and are stored, so that nothing has to be learnt from a sentence."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Ending = Literal[
    "answered", "cut_short", "silent", "no_answer", "limit", "stopped", "superseded", "joined", "failed", "handed_over"
]
ANSWERS: tuple[Ending, ...] = ("answered", "cut_short")
"""The endings that always come with an answer."""

Cause = Literal[
    "asked",
    "withdrawn",
    "by_owner",
    "cancelled",
    "cleared",
    "deleted",
    "newer_message",
    "cut_off",
    "crashes",
    "other_step",
    "limit",
    "daily_limit",
    "handed_over",
]
"""Why work was stopped."""

_ENDINGS: dict[Cause, Ending] = {
    "newer_message": "superseded",
    "cut_off": "superseded",
    "limit": "limit",
    "daily_limit": "limit",
    "handed_over": "handed_over",
}
_REASONS: dict[Cause, str] = {
    "asked": "you asked",
    "withdrawn": "the user withdrew the request",
    "by_owner": "the owner did not approve the request",
    "cancelled": "the agent cancelled it",
    "cleared": "the conversation was cleared",
    "deleted": "its workflow was deleted",
    "newer_message": "a newer message arrived while it waited for approval",
    "cut_off": "it was cut off, and a newer message arrived before it was resumed",
    "handed_over": "the conversation went to a person",
}
OUTSIDE_CAUSES = frozenset(_REASONS)


@dataclass(frozen=True)
class Stop:
    cause: Cause
    reason: str
    """Completes "Stopped because …", for the model and the run's history."""

    @classmethod
    def because(cls, cause: Cause) -> "Stop":
        """For a cause that comes from outside the run, and so has no details."""
        return cls(cause, _REASONS[cause])

    @property
    def ending(self) -> Ending:
        return _ENDINGS.get(self.cause, "stopped")

    @property
    def sentence(self) -> str:
        return f"Stopped because {self.reason}."


ASKED_TO_STOP = Stop.because("asked")
_UNFINISHED = "The work may be unfinished, because "


def has_answer(status: str, ending: Ending | None) -> bool:
    """Work that reached a limit has completed if its last call gave an answer, and is stopped if not."""
    return ending in ANSWERS or (ending == "limit" and status == "completed")


def unfinished_because(reason: str) -> str:
    """The warning that goes with such an answer."""
    return f"{_UNFINISHED}{reason}."


def about_limits(warnings: Iterable[str]) -> list[str]:
    """Those that `unfinished_because` wrote, to show beside the answer."""
    return list(dict.fromkeys(warning for warning in warnings if warning.startswith(_UNFINISHED)))
