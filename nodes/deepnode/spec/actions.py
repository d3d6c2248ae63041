"""An action is a tool call that has an effect outside deepnode."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip, well_formed
from deepnode.spec.endings import Ending

IS_ACTION = "is_action"
"""In a tool's metadata: a bool, or a function of a call's arguments. By default, all but `read_only` tools act."""

_LONGEST_VALUE = 2000


class OutcomeUnknownError(Exception):
    """A tool raises it when its request was sent and no reply came. Its message is for the model."""


class Action(BaseModel):
    """A tool call that has an effect outside deepnode."""

    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)

    tool: str
    args: dict[str, Any] = Field(description="As they were sent. A text is cut after 2,000 characters.")
    outcome: Literal["done", "failed", "unknown"] = Field(description="It is `unknown` while the call is under way.")
    approved_by: str | None = Field(description="Null if nobody was asked.")
    at: float = Field(description="When it began, in seconds since 1970.")

    @property
    def may_have_effect(self) -> bool:
        return self.outcome != "failed"

    def is_repeated_by(self, tool: str, args: Mapping[str, Any]) -> bool:
        return self.may_have_effect and self.tool == tool and _comparable(self.args) == _comparable(recorded(args))


def any_effect(actions: Iterable[Action]) -> bool:
    return any(action.may_have_effect for action in actions)


def is_half_done(ending: Ending | None, actions: Iterable[Action]) -> bool:
    """Whether a run has acted, and then ended with no answer that could say so."""
    return ending not in (None, "answered", "cut_short", "silent") and any_effect(actions)


def recorded(value: Any) -> Any:
    """Arguments as an action keeps them: without secrets, and without the whole of a file that was written."""
    if isinstance(value, Mapping):
        return {well_formed(name): recorded(each) for name, each in value.items()}
    if isinstance(value, list):
        return [recorded(each) for each in value]
    return clip(redact(well_formed(value)), _LONGEST_VALUE) if isinstance(value, str) else value


def _comparable(args: Mapping[str, Any]) -> dict[str, Any]:
    """A model writes the same JSON body with other spaces, or its keys in another order."""
    parsed = dict(args)
    for name, value in args.items():
        with suppress(TypeError, ValueError, RecursionError):
            parsed[name] = json.loads(value)
    return parsed
