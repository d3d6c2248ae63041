"""Settings of a deep_agent that are valid, but would have no effect, or not the one that was meant."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from deepnode.agent.config import AgentConfig
from deepnode.agent.files.permissions import covers_everything, names_of_root, readings
from deepnode.agent.tools.names import ToolNames
from deepnode.spec.errors import Problem
from deepnode.spec.lookups import SEARCH_KNOWLEDGE
from deepnode.spec.node import WiredNode

_warning = partial(Problem, severity="warning", code="no_effect")
_ON_A_DISK = re.compile(r"~|[A-Za-z]:/|/(home|Users)/\w")


def find_warnings(config: AgentConfig, wired_tools: Sequence[str] | None) -> Iterator[Problem]:
    """`wired_tools` is None when they cannot be known yet."""
    yield from _idle_tool_rules(config)
    yield from _idle_permissions(config)
    if wired_tools is None:
        return
    if config.enable_grading and not {*config.lookup_tools, SEARCH_KNOWLEDGE} & set(wired_tools):
        yield _warning("there is nothing to grade. Connect a search tool, and tick it under Lookups.", "enable_grading")
    if config.enable_tool_search and not wired_tools:
        yield _warning("no tool is connected, so there is none to load.", "enable_tool_search")


def uncalled_tools(config: AgentConfig, nodes: Sequence[WiredNode]) -> Iterator[Problem]:
    """Each is a problem at its own node. All of their tools' names are known."""
    if config.lead_tools is None:
        return
    declared = {node.id: node.spec.tool_names(node.config) if node.spec.tool_names else [] for node in nodes}
    names = ToolNames([name for own in declared.values() for name in own or ()], config)
    for node in nodes:
        # A background task cannot set a reminder.
        helpers = [each for each in config.subagents if not (each.background and node.spec.type == "reminders")]
        chosen = {
            name for tools in (config.lead_tools, *(each.tools for each in helpers)) for name in names.select(tools)
        }
        own = names.select(declared[node.id] or ())
        if own and chosen.isdisjoint(own):
            fix = "Tick them under the agent's Main agent's tools ('lead_tools'), or remove this node."
            yield _warning(f"no agent can use its tools. {fix}", node=node.id, mentioned_keys=("lead_tools",))


def _idle_tool_rules(config: AgentConfig) -> Iterator[Problem]:
    for index, rule in enumerate(config.tool_rules):
        for number, earlier in enumerate(config.tool_rules[:index], 1):
            if earlier.includes(rule):
                message = f"this rule never applies, as rule {number} matches all its calls first. Move it up."
                yield _warning(message, f"tool_rules[{index}].tool")
                break


def _idle_permissions(config: AgentConfig) -> Iterator[Problem]:
    given = config.filesystem_root_dir if config.filesystem_backend == "filesystem" else ""
    roots = names_of_root(given, Path(given) if Path(given).is_absolute() else None)
    settled: set[str] = set()
    for index, rule in enumerate(config.permissions):
        setting = f"permissions[{index}].paths"
        if settled.issuperset(rule.operations):
            yield _warning("this rule never applies, as an earlier one covers every path. Move it up.", setting)
        settled.update(rule.operations if covers_everything(rule) else ())
        for path in rule.paths:
            is_unsure = bool(given) and given[0] not in "/~" and path.startswith("/")
            if not is_unsure and all(map(_ON_A_DISK.match, readings(path, rule.mode, roots))):
                cause = f"'{path}' looks like a path outside the agent's files, so it matches none of them"
                yield _warning(f"{cause}. Write it as the agent sees it, such as /secret/**.", setting)
            elif ".." in re.split(r"[/\\]", path) or path.startswith(("!", "^")):
                yield _warning(f"'{path}' matches nothing. Use a plain pattern, such as /secret/** or *.env.", setting)
