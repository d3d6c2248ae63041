"""The daily limits that apply to a workflow: its own, and the totals that its guests get by default."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from deepnode.plumbing.text import counted
from deepnode.workflow.model import DailyLimits

LimitName = Literal[
    "user_daily_messages",
    "user_daily_cost_usd",
    "daily_messages",
    "daily_cost_usd",
    "guests_daily_messages",
    "guests_daily_cost_usd",
]


@dataclass(frozen=True)
class DailyLimit:
    name: LimitName
    most: float
    unit: Literal["messages", "dollars"]
    shared_by: Literal["user", "guests", "all"]
    is_for_person: bool = False
    """Whether it counts only the messages that went to a person."""

    @property
    def is_total(self) -> bool:
        return self.shared_by != "user"

    @property
    def is_default(self) -> bool:
        return self.shared_by == "guests"

    @property
    def amount(self) -> str:
        return counted(int(self.most), "message") if self.unit == "messages" else f"${self.most:,.10g}"


_GUESTS_MESSAGES = DailyLimit("guests_daily_messages", 1000, "messages", "guests")
_GUESTS_MESSAGES_FOR_A_PERSON = replace(_GUESTS_MESSAGES, is_for_person=True)
_GUESTS_DOLLARS = DailyLimit("guests_daily_cost_usd", 10, "dollars", "guests")


def limits_for_a_person(applying: Sequence[DailyLimit]) -> list[DailyLimit]:
    """A message for a person costs nothing, so a limit in dollars has no cause to stop it, and would never do so."""
    found = [limit for limit in applying if limit.unit == "messages"]
    return found if any(limit.is_total for limit in found) else [*found, _GUESTS_MESSAGES_FOR_A_PERSON]


def limits_that_apply(given: DailyLimits, *, has_priced_model: bool) -> tuple[DailyLimit, ...]:
    """A stranger can pose as ever new users, so only a total bounds what guests spend."""
    found = []
    if given.user_daily_messages is not None:
        found.append(DailyLimit("user_daily_messages", given.user_daily_messages, "messages", "user"))
    if given.user_daily_cost_usd is not None:
        found.append(DailyLimit("user_daily_cost_usd", given.user_daily_cost_usd, "dollars", "user"))
    if given.daily_messages is not None:
        found.append(DailyLimit("daily_messages", given.daily_messages, "messages", "all"))
    if given.daily_cost_usd is not None:
        found.append(DailyLimit("daily_cost_usd", given.daily_cost_usd, "dollars", "all"))
    if not any(limit.is_total for limit in found):
        found += [_GUESTS_MESSAGES, _GUESTS_DOLLARS] if has_priced_model else [_GUESTS_MESSAGES]
    return tuple(found)
