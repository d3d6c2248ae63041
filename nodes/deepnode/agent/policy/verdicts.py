"""The one function that decides whether a call runs, asks or is refused. It reads nothing and changes nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from deepnode.agent.config import AgentConfig
from deepnode.agent.policy.rules import ToolRule
from deepnode.spec.reasons import Reason


@dataclass(frozen=True, kw_only=True)
class Call:
    """All that a verdict rests on. The agent describes a real call so, and Publish a possible one."""

    names: Sequence[str]
    """The tool's, as the model sees it and as it was wired."""
    matches: Callable[[ToolRule], bool | None]
    """Whether a rule's condition holds, or None if it cannot be evaluated."""
    is_guests: bool
    is_action: bool
    has_safe_defaults: bool = True
    permissions_ask: bool = False
    remembers: bool = False
    """Whether it writes a memory file or sets a reminder."""
    fetches_made_up_url: bool = False
    """Whether it fetches a URL that the model made up, with a tool that could reach any host."""
    outside: Sequence[str] = ()
    """The outside text in the conversation."""
    new_outside: Sequence[str] = ()
    """That part of it which arrived in this execution."""
    is_allowed_after_outside: bool = False
    has_allowance: bool = True
    """False once the guest has had the rule's `per_day`."""


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["run", "ask", "refuse"]
    reason: Reason | None = None
    is_owners: bool = False
    """Whether only the owner may decide, whoever else approves calls."""
    allowance: ToolRule | None = None
    """The rule whose `per_day` this call uses up."""


def judge(config: AgentConfig, call: Call) -> Verdict:
    ruled = _by_rules(config.tool_rules, call)
    if ruled and ruled.outcome != "run":
        return ruled
    if call.permissions_ask:  # They are the owner's word too, so no rule lifts them.
        return Verdict("ask", Reason.of("permission"), is_owners=call.is_guests and call.is_action)
    if ruled:
        return ruled
    if any(name.strip() in config.require_approval for name in call.names):
        allowing = [rule for rule in config.tool_rules if rule.action == "allow" and rule.covers(call.names)]
        return Verdict("ask", Reason.listed([rule.describe() for rule in allowing]))
    return _by_default(call) if call.has_safe_defaults else Verdict("run")


def _by_rules(rules: Sequence[ToolRule], call: Call) -> Verdict | None:
    covering = [rule for rule in rules if rule.covers(call.names)]
    for index, rule in enumerate(covering):
        matches = call.matches(rule) if rule.when else True
        if matches is None:
            # Otherwise a user could approve what a rule was to refuse, by making it unclear.
            is_owners = call.is_guests or any(each.action == "deny" for each in covering[index:])
            return Verdict("ask", Reason.of("unclear_rule", rule=rule.describe()), is_owners=is_owners)
        if matches:
            return _by_rule(rule, call)
    return None


def _by_rule(rule: ToolRule, call: Call) -> Verdict:
    if rule.action != "allow":
        return Verdict("ask" if rule.action == "ask" else "refuse", Reason.of("rule", rule=rule.describe()))
    if not (call.is_guests and call.is_action):
        return Verdict("run")
    if call.has_allowance:
        return Verdict("run", allowance=rule)
    return Verdict("ask", Reason.of("allowance_used", rule=rule.describe(), times=rule.per_day), is_owners=True)


def _by_default(call: Call) -> Verdict:
    if call.is_action and call.is_guests:
        return Verdict("ask", Reason.of("guest_action"), is_owners=True)
    if call.is_action and call.outside and not call.is_allowed_after_outside:
        return Verdict("ask", Reason.of("outside_text", outside=call.outside))
    if call.remembers and call.new_outside:
        return Verdict("ask", Reason.of("remembering", outside=call.new_outside))
    if call.fetches_made_up_url and call.outside:
        return Verdict("refuse", Reason.of("made_up_url", outside=call.outside))
    return Verdict("run")


def decider(config: AgentConfig, verdict: Verdict, *, owner_decides: bool) -> Literal["user", "owner"]:
    """`owner_decides` is what `auto` means for this run."""
    is_owners = owner_decides if config.approver == "auto" else config.approver == "owner"
    return "owner" if is_owners or verdict.is_owners else "user"
