"""What a tool tells the agent about itself, so that the safe defaults and the owner's rules can judge its calls."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from deepnode.spec.config import Hint, NodeConfig

# Keys of a tool's metadata.
SAFE_DEFAULTS = "safe_defaults"
"""Whether the safe defaults apply. They do to each tool that is wired in a workflow."""
TRUSTED = "trusted"
"""With False, its results are outside text."""
AS_SENT = "as_sent"
"""A function from a call's arguments to those that will really be sent. It raises if they are ambiguous."""
CHECK_ARGUMENTS = "check_arguments"
"""A blocking function that raises a ValueError for arguments that cannot be sent. Nobody is asked to approve those."""
FIXED_NAMES = "fixed_names"
"""The arguments that the tool adds by itself, and that are not in its schema."""
FIXED_VALUES = "fixed_values"
"""A function that returns those for `current_user()`, or raises a SignInNeededError."""
REMEMBERS = "remembers"
"""For a tool that changes what is kept for later: the kind of `Remembered`, and the argument that has its text."""

CHOICES = {"ask": "Ask a person", "allow": "Allow it"}

redirect_rule: ContextVar[Callable[[str, str], bool]] = ContextVar("redirect_rule")


def may_follow(method: str, url: str) -> bool:
    """During a tool call: whether the owner's rules let it follow a redirect."""
    rule = redirect_rule.get(None)
    return rule is None or rule(method, url)


class SignInNeededError(Exception):
    """A tool lacks a value of the user's, so it has sent nothing. The message is for the model."""

    def __init__(self, *, is_verified: bool) -> None:
        cause = "their sign-in lacks something that it needs" if is_verified else "they are not signed in"
        super().__init__(
            f"Nothing was sent. This tool acts for the person, and {cause}. Tell them that they have to sign in. "
            "Nothing that they type can stand in for that."
        )


@dataclass(frozen=True)
class Carried:
    """A value that the settings put into every call, and that the model cannot change."""

    place: str
    """An argument's name, or words such as "its address"."""
    claim: str = ""
    """If the value is one of the user's claims, without which nothing is sent."""
    only_if_taken: bool = False
    """For tools that are not known yet. It holds for those that have the argument."""


class ToolConfig(NodeConfig):
    """The settings of a tool node whose results may be outside text."""

    trusted: Annotated[bool | None, Hint(advanced=True)] = Field(
        None,
        title="Trust its text",
        description="Whether this tool's results come only from you or from people whom you trust. Other text can "
        "hide orders for the agent, so more calls need approval after it. By default, the web, MCP servers and "
        "requests without a base URL are not trusted, and the rest is.",
    )

    def is_trusted_by_default(self) -> bool:
        return False

    def is_trusted(self) -> bool:
        return self.is_trusted_by_default() if self.trusted is None else self.trusted

    def argument_names(self, tool: str) -> Sequence[str] | None:
        """Those that a rule can test. None if they are known only once the tools are built."""
        return None

    def carried(self, tool: str | None) -> Sequence[Carried]:
        """Publish lists these."""
        return ()

    def may_act(self, tool: str | None) -> bool:
        """Whether a call of this tool can be an action. None stands for any whose name is not known yet."""
        return False

    def remembers(self, tool: str | None) -> bool:
        """Whether this tool changes what is kept for later, such as a reminder."""
        return False

    def made_up_url(self) -> Literal["refused", "action"] | None:
        """None unless the model can choose any host."""
        return None


class TrustedToolConfig(ToolConfig):
    """The settings of a tool node that returns only what its owner or deepnode wrote."""

    def is_trusted_by_default(self) -> bool:
        return True


class ActingToolConfig(ToolConfig):
    """The settings of a tool node whose calls may be actions."""

    after_outside_text: Annotated[Literal["ask", "allow"] | None, Hint(advanced=True, labels=CHOICES)] = Field(
        None,
        title="An action after outside text",
        description="Text from outside, such as a web page, can hide orders for the agent. By default, once it has "
        "read such text, each call of this tool that changes something waits for approval.",
    )
