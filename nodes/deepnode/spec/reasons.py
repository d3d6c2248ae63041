"""Why a call waits for a person, or is refused."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel, Field

from deepnode.plumbing.text import counted

ReasonCode = Literal[
    "rule",
    "unclear_rule",
    "allowance_used",
    "listed",
    "permission",
    "guest_action",
    "outside_text",
    "remembering",
    "made_up_url",
]

_TEXTS: dict[ReasonCode, str] = {
    "rule": "It matches the rule “{rule}”.",
    "unclear_rule": "The rule “{rule}” cannot be checked for these arguments.",
    "allowance_used": "The rule “{rule}” lets a guest through {times} a day, and that is used up.",
    "listed": "This tool always asks first.",
    "permission": "The permissions say to ask first for this file.",
    "guest_action": "This is an action, and a guest asked for it.",
    "outside_text": "This is an action, and the agent has read text that a stranger could have written: {outside}.",
    "remembering": "This changes what is kept for later, and the agent has just read text that a stranger could have "
    "written: {outside}.",
    "made_up_url": "The model made this address up, after it had read text that a stranger could have written: "
    "{outside}.",
}


class Reason(BaseModel, frozen=True):
    """Why a call waits for a person, or is refused."""

    code: ReasonCode
    text: str = Field(description="The same in plain words. It is plain text.")

    @classmethod
    def of(cls, code: ReasonCode, *, rule: str = "", times: int = 0, outside: Sequence[str] = ()) -> Self:
        text = _TEXTS[code].format(rule=rule, times=counted(times, "time"), outside="; ".join(outside))
        return cls(code=code, text=text)

    @classmethod
    def listed(cls, exceptions: Sequence[str]) -> Self:
        """For a tool under Ask before. `exceptions` are the rules that let other calls of it through."""
        if not exceptions:
            return cls.of("listed")
        rules = " or ".join(f"“{rule}”" for rule in exceptions)
        return cls(code="listed", text=f"This tool asks first, and the call does not match the rule {rules}.")
