"""What will happen to an agent's calls, whatever its model does. `judge` is asked about each kind of call."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from deepnode.agent.config import AgentConfig
from deepnode.agent.policy.rules import ToolRule
from deepnode.agent.policy.verdicts import Call, decider, judge
from deepnode.agent.tools.names import CHANGING_TOOLS, ToolNames
from deepnode.expressions.comparisons import excludes, implies
from deepnode.spec.node import WiredNode
from deepnode.spec.tool_settings import ActingToolConfig, ToolConfig

Situation = Literal["call", "action", "action_after_outside_text", "remembering", "made_up_url"]

_OUTSIDE: dict[str, Any] = {"outside": ("a page",), "new_outside": ("a page",)}


@dataclass(frozen=True)
class Outlook:
    """Holds for the calls in this situation for which `when` is true, and each of `unless` is false."""

    situation: Situation
    when: str
    unless: tuple[str, ...]
    outcome: Literal["run", "ask", "refuse"]
    decider: Literal["user", "owner", "auto"] | None = None
    """With `auto`, the owner decides for a guest, and a member for themselves."""
    per_day: int | None = None
    """How many run for one guest, before the owner is asked."""


@dataclass(frozen=True)
class PossibleTool:
    names: Sequence[str]
    """Empty for the tools of a server that are not known yet, and that no rule covers."""
    node: WiredNode | None
    may_act: bool
    is_trusted: bool = True
    remembers: bool = False
    made_up_url: Literal["refused", "action"] | None = None
    is_allowed_after_outside: bool = False


def _of_node(node: WiredNode, names: Sequence[str]) -> PossibleTool:
    config, name = node.config, names[-1] if names else None
    if not isinstance(config, ToolConfig):
        return PossibleTool(names, node, may_act=True)  # Only the built tool says whether it changes anything.
    return PossibleTool(
        names,
        node,
        may_act=config.may_act(name),
        is_trusted=config.is_trusted(),
        remembers=config.remembers(name),
        made_up_url=config.made_up_url(),
        is_allowed_after_outside=isinstance(config, ActingToolConfig) and config.after_outside_text == "allow",
    )


def possible_tools(config: AgentConfig, nodes: Sequence[WiredNode]) -> Iterator[PossibleTool]:
    declared = [(node, node.spec.tool_names and node.spec.tool_names(node.config)) for node in nodes]
    known = [(node, name) for node, names in declared for name in names or ()]
    names = ToolNames([name for _, name in known], config)
    yield from (_of_node(node, pair) for (node, _), pair in zip(known, names.pairs, strict=True))
    for name in names.built_in:
        yield PossibleTool(
            [name],
            None,
            may_act=config.has_named_folder and name in (*CHANGING_TOOLS, "execute"),
            remembers=bool(config.memory_files) and name in CHANGING_TOOLS,
            is_allowed_after_outside=config.after_outside_text == "allow",
        )
    unknown = [_of_node(node, []) for node, names in declared if names is None]
    taken = {name for each in names.of_each_tool for name in each}
    named = [*config.require_approval, *(rule.tool for rule in config.tool_rules if not rule.is_pattern)]
    is_allowed = any(tool.is_allowed_after_outside for tool in unknown)
    for name in dict.fromkeys(named) if unknown else ():
        if name not in taken:
            yield PossibleTool([name], None, may_act=True, is_allowed_after_outside=is_allowed)
    yield from unknown


def _situations(tool: PossibleTool) -> Iterator[tuple[Situation, dict[str, Any]]]:
    yield "call", {}
    if tool.may_act:
        yield "action", {"is_action": True}
        yield "action_after_outside_text", {"is_action": True, **_OUTSIDE}
    if tool.remembers:
        yield "remembering", {"remembers": True, **_OUTSIDE}
    if tool.made_up_url:
        yield "made_up_url", {"fetches_made_up_url" if tool.made_up_url == "refused" else "is_action": True, **_OUTSIDE}


def _cases(config: AgentConfig, tool: PossibleTool) -> Iterator[tuple[ToolRule | None, tuple[str, ...]]]:
    """Each rule that can be the first to match, and then none, with the earlier conditions that could also hold."""
    earlier: tuple[str, ...] = ()
    for rule in (each for each in config.tool_rules if each.covers(tool.names)):
        if any(implies(rule.when, condition) for condition in earlier):
            continue
        yield rule, tuple(condition for condition in earlier if not excludes(rule.when, condition))
        if not rule.when:
            return
        earlier = (*earlier, rule.when)
    yield None, earlier


def _outlook(config: AgentConfig, call: Call, situation: Situation, when: str, unless: tuple[str, ...]) -> Outlook:
    verdict = judge(config, call)
    asked = decider(config, verdict, owner_decides=call.is_guests) if verdict.outcome == "ask" else None
    per_day = verdict.allowance.per_day if verdict.allowance else None
    return Outlook(situation, when, unless, verdict.outcome, asked, per_day)


def _needs_saying(found: Sequence[Outlook]) -> list[Outlook]:
    """What holds for every call also holds for an action, and so on."""
    held = [each for each in found if each.outcome != "run" or each.per_day]
    if not held:
        return [each for each in found if each.situation == "action_after_outside_text"]
    if held[0].situation == "call":
        return held[:1]
    return [each for each in held if held[0].situation != "action" or each.situation != "action_after_outside_text"]


def outlooks(config: AgentConfig, tool: PossibleTool, *, is_guests: bool) -> Iterator[Outlook]:
    for rule, unless in _cases(config, tool):
        call = Call(
            names=tool.names,
            matches=partial(operator.is_, rule),
            is_guests=is_guests,
            is_action=False,
            is_allowed_after_outside=tool.is_allowed_after_outside,
        )
        when = rule.when if rule else ""
        found = [_outlook(config, replace(call, **facts), name, when, unless) for name, facts in _situations(tool)]
        yield from _needs_saying(found)
