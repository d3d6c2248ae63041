"""Finds every problem of a workflow at once, without building anything."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar

from deepnode.expressions.rendering import (
    BUILT_IN_NAMES,
    CLOCK_NAMES,
    required_attributes,
    required_names,
    syntax_problem,
)
from deepnode.spec.config import NodeConfig, parse_config
from deepnode.spec.errors import ConfigError, Problem, Suggester, suggest
from deepnode.spec.node import NodeSpec, WiredNode
from deepnode.spec.registry import node_types
from deepnode.spec.triggers import Message
from deepnode.workflow.daily_limits import DailyLimit, limits_that_apply
from deepnode.workflow.model import FORMAT, DailyLimits, Edge, Node, Workflow, size_problems
from deepnode.workflow.ports import port_mistakes
from deepnode.workflow.safeguards import has_priced_model, safeguard_problems

T = TypeVar("T", bound=NodeConfig)

_PARTS_OF_TRIGGER = ("text", "payload", "output")

_EXPRESSION = re.compile(r"\{\{-?\s*+(\w++)(?=[^{}]*\}\})")


@dataclass(frozen=True)
class ValidWorkflow:
    id: str
    name: str
    document: Mapping[str, Any] = field(repr=False)
    nodes: Mapping[str, WiredNode]
    edges: tuple[Edge, ...]
    timezone: str = "UTC"
    limits: DailyLimits = field(default_factory=DailyLimits)
    retention_days: int | None = None
    warnings: tuple[Problem, ...] = ()

    @cached_property
    def digest(self) -> str:
        return digest_of(self.document)

    @cached_property
    def daily_limits(self) -> tuple[DailyLimit, ...]:
        return limits_that_apply(self.limits, has_priced_model=has_priced_model(self))

    @cached_property
    def has_background_tasks(self) -> bool:
        return any(getattr(node.config, "background_subagents", None) for node in self.nodes.values())

    @cached_property
    def handover_hours(self) -> float | None:
        """How long a person has to answer. None if its users cannot ask for one."""
        configs: list[Any] = [node.config for node in self.nodes.values() if node.spec.type == "deep_agent"]
        return min((each.handover_timeout_hours for each in configs if each.enable_handover), default=None)

    @cached_property
    def remembering_agents(self) -> list[str]:
        agents = (node for node in self.nodes.values() if node.spec.type == "deep_agent")
        return [node.id for node in agents if getattr(node.config, "conversation_memory", False)]

    def sources(self, node_id: str, label: str = "") -> list[str]:
        return [edge.source for edge in self.edges if edge.target == node_id and edge.label == label]

    @cached_property
    def upstream(self) -> Mapping[str, set[str]]:
        """For each node, the ids of all the nodes that its messages pass through."""
        sources: dict[str, list[str]] = {node_id: [] for node_id in self.nodes}
        for edge in self.edges:
            sources[edge.target] += [] if edge.label else [edge.source]
        found: dict[str, set[str]] = {}
        for node_id in TopologicalSorter(sources).static_order():
            found[node_id] = set(sources[node_id]).union(*(found[source] for source in sources[node_id]))
        return found


def digest_of(document: Any) -> str:
    return hashlib.sha256(json.dumps(document).encode()).hexdigest()


def _upstream(edges: Iterable[Edge], node_id: str) -> set[str]:
    found: set[str] = set()
    sources: dict[str, list[str]] = {}
    for edge in edges:
        if not edge.label:
            sources.setdefault(edge.target, []).append(edge.source)
    pending = [node_id]
    while pending:
        new = set(sources.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found


def validate(document: Any) -> ValidWorkflow:
    """Raises a ConfigError that lists every problem."""
    if not isinstance(document, Mapping):
        raise ConfigError([Problem("A workflow is an object with 'format', 'id', 'nodes' and 'edges'.")])
    return _Validation(document).result()


class _Validation:
    """A part that cannot be read is left out of later checks, so that one mistake is one problem."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        self._document = document
        self._problems: list[Problem] = []
        self._warnings: list[Problem] = []
        self._ids: list[str] = []
        self._specs: dict[str, NodeSpec] = {}
        self._configs: dict[str, NodeConfig] = {}
        self._partial_configs: dict[str, NodeConfig] = {}
        self._refused_settings: dict[str, set[str]] = {}
        self._edges: list[Edge] = []
        self._miswired: set[str] = set()
        self._lacks_trigger = False
        self._suggest = Suggester()

    def result(self) -> ValidWorkflow:
        # Editors find the JSON Schema through "$schema".
        given = {str(key).strip(): value for key, value in self._document.items() if key != "$schema"}
        lists = {key: given[key] for key in ("nodes", "edges") if isinstance(given.get(key), list)}
        header = self._parse(Workflow, {**given, **{key: [] for key in lists}})
        if too_many := size_problems(lists):
            self._problems += too_many
        elif "nodes" in lists and not (isinstance(given.get("format"), int) and given["format"] > FORMAT):
            for index, node in enumerate(lists["nodes"]):
                self._read_node(index, node)
            for index, edge in enumerate(lists.get("edges", [])):
                self._read_edge(index, edge)
            self._edges = list(dict.fromkeys(self._edges))
            self._check_flow()
            for node_id in self._specs:
                for problem in self._node_problems(node_id):
                    (self._problems if problem.severity == "error" else self._warnings).append(problem.at(node_id))
            if not self._problems:
                self._check_triggers_are_wired()
        if self._problems or header is None:
            raise ConfigError(self._problems, self._warnings)
        wired = {node_id: self._wired(node_id) for node_id in self._ids}
        name, edges = header.name or header.id, tuple(self._edges)
        workflow = ValidWorkflow(
            header.id, name, self._document, wired, edges, header.timezone, header.limits, header.retention_days
        )
        for problem in safeguard_problems(workflow):
            (self._problems if problem.severity == "error" else self._warnings).append(problem)
        if self._problems:
            raise ConfigError(self._problems, self._warnings)
        return replace(workflow, warnings=tuple(self._warnings))

    def _report(self, code: str, message: str, setting: str | None = None, node: str | None = None) -> None:
        self._problems.append(Problem(message, setting, node, code=code))

    def _parse(self, model: type[T], given: Any, node: str | None = None, within: str = "") -> T | None:
        try:
            return parse_config(model, given, node)
        except ConfigError as error:
            for problem in error.problems:
                self._problems.append(
                    replace(problem, setting=".".join(filter(None, [within, problem.setting])) or None)
                )
            return None

    def _step_ids(self) -> set[str]:
        return {node_id for node_id, spec in self._specs.items() if spec.kind in ("trigger", "step")}

    def _wired(self, node_id: str) -> WiredNode:
        return WiredNode(node_id, self._specs[node_id], self._configs[node_id])

    def _read_node(self, index: int, given: Any) -> None:
        node_id = str(given.get("id") or "").strip()[:100] if isinstance(given, Mapping) else ""
        node = self._parse(Node, given, node_id or None, "" if node_id else f"nodes[{index}]")
        node_id = node.id if node else node_id
        if node_id in self._ids:
            self._report("duplicate_id", "two nodes have this id. Rename one.", node=node_id)
            return
        self._ids += [node_id] if node_id else []
        if node is None:
            return
        spec = node_types().get(node.type)
        if spec is None:
            hint = suggest(node.type, node_types())
            self._report("unknown_type", f"there is no node type '{node.type}'. {hint}", node=node.id)
            return
        if node.version > spec.version:
            self._report(
                "newer_version",
                f"it was saved with version {node.version} of '{spec.type}', and version {spec.version} is "
                "installed. Upgrade the package that provides it.",
                node=node.id,
            )
            return
        if node.id in BUILT_IN_NAMES and spec.kind == "step":
            self._report("reserved_id", "expressions already use this name. Give the node another id.", node=node.id)
        self._specs[node.id] = spec
        try:
            settings = spec.migrated(node.config, node.version)
        except ConfigError as error:
            self._problems += [problem.at(node.id) for problem in error.problems]
            return
        if (config := self._parse(spec.config, settings, node.id)) is not None:
            self._configs[node.id] = config
            return
        wrong = {re.split(r"[.\[]", problem.setting or "")[0] for problem in self._problems if problem.node == node.id}
        self._refused_settings[node.id] = wrong
        with suppress(ConfigError):
            rest = {key: value for key, value in settings.items() if key.strip() not in wrong}
            self._partial_configs[node.id] = parse_config(spec.config, rest)

    def _read_edge(self, index: int, given: Any) -> None:
        place = f"edges[{index}]"
        edge = self._parse(Edge, given, within=place)
        if edge is None:
            self._miswired |= {str(given.get("target"))} if isinstance(given, Mapping) else set()
            return
        mistakes = [
            f"there is no node '{end}'. {self._suggest(end, self._ids)}"
            for end in dict.fromkeys([edge.source, edge.target])
            if end not in self._ids
        ] or list(self._edge_mistakes(edge))
        code = "invalid_edge" if mistakes else "invalid_port"
        if not mistakes and edge.source in self._configs and edge.target in self._specs:
            mistakes = list(port_mistakes(edge, self._wired(edge.source), self._specs[edge.target]))
        for mistake in mistakes:
            self._problems.append(Problem(mistake, place, code=code, mentioned_nodes=(edge.source, edge.target)))
        if mistakes:
            self._miswired.add(edge.target)
        else:
            self._edges.append(edge)

    def _edge_mistakes(self, edge: Edge) -> Iterator[str]:
        source, target = self._specs.get(edge.source), self._specs.get(edge.target)
        if target is None:
            return
        if source is None:
            labels = [handle.label for handle in target.handles]
            if edge.label not in ("", *labels):
                yield f"'{edge.target}' has no handle '{edge.label}'. {suggest(edge.label, labels)}"
            return
        fitting = next((handle.label for handle in target.handles if handle.accepts == source.kind), None)
        if source.kind in ("trigger", "step") and fitting is None:
            if not target.inputs:
                yield f"'{edge.target}' takes no input from '{edge.source}'. Remove the edge, or turn it round."
            elif edge.label:
                yield f"'{edge.source}' sends messages to '{edge.target}', so the edge takes no label. Remove it."
        elif fitting is None:
            yield f"'{edge.source}' is a {source.kind}, and '{edge.target}' cannot take one. Connect it to an agent."
        elif not any(handle.label == edge.label and handle.accepts == source.kind for handle in target.handles):
            yield f"'{edge.source}' is a {source.kind}, so its edge to '{edge.target}' needs the label '{fitting}'."

    def _check_flow(self) -> None:
        all_known = len(self._specs) == len(self._ids)
        if all_known and not any(spec.kind == "trigger" for spec in self._specs.values()):
            message = "Nothing starts the workflow. Add a Chat trigger ('trigger_chat')."
            self._problems.append(Problem(message, code="no_trigger", mentioned_keys=("trigger_chat",)))
            self._lacks_trigger = True
        elif all_known and not any(spec.kind == "step" for spec in self._specs.values()):
            message = "Nothing answers the message. Add a Deep Agent ('deep_agent') after the trigger."
            self._problems.append(Problem(message, code="no_step", mentioned_keys=("deep_agent",)))
        order = TopologicalSorter[str]()
        for edge in self._edges:
            order.add(edge.target, edge.source)
        try:
            order.prepare()
        except CycleError as error:
            self._report("cycle", f"The flow runs in a cycle: {' → '.join(error.args[1])}. Remove one of these edges.")

    def _check_triggers_are_wired(self) -> None:
        senders = {edge.source for edge in self._edges}
        for node_id, spec in self._specs.items():
            if spec.kind == "trigger" and node_id not in senders:
                self._report(
                    "unconnected", "its messages go nowhere. Connect it to an agent, or remove it.", node=node_id
                )

    def _node_problems(self, node_id: str) -> Iterator[Problem]:
        spec, config = self._specs[node_id], self._configs.get(node_id)
        incoming = [edge for edge in self._edges if edge.target == node_id]
        counts = Counter(edge.label for edge in incoming)
        is_miswired = node_id in self._miswired
        if any(port.required for port in spec.inputs) and not (counts[""] or is_miswired or self._lacks_trigger):
            yield Problem("no messages reach it. Connect a trigger or an earlier node to it.", code="unconnected")
        if spec.kind == "trigger" and spec.start is None and spec.type != Message.trigger:
            message = "its type has no 'start', so the server never fires it. Upgrade the package that provides it."
            yield Problem(message, severity="warning", code="idle")
        wired: dict[str, list[WiredNode]] = {}
        for handle in spec.handles:
            named = f"its {handle.title} handle (edge label '{handle.label}')"
            if handle.required and not counts[handle.label] and not is_miswired:
                yield Problem(f"no {handle.accepts} is connected. Connect one to {named}.", code="unconnected")
            if handle.max_edges is not None and counts[handle.label] > handle.max_edges:
                cause = f"{counts[handle.label]} nodes are connected to {named}, which takes {handle.max_edges}"
                yield Problem(f"{cause}. Remove the others.", code="too_many_edges")
            sources = [edge.source for edge in incoming if edge.label == handle.label]
            if not is_miswired and all(source in self._configs for source in sources):
                wired[handle.label] = [self._wired(source) for source in sources]
        config = config or self._partial_configs.get(node_id)
        if config is not None:
            yield from self._expression_problems(node_id, config)
            # The check sees a refused setting as empty, and would ask for it.
            refused = self._refused_settings.get(node_id, ())
            found = list(spec.check(config, wired) if spec.check else ())
            explained = {problem.setting for problem in found if problem.severity == "error"}
            found += [problem for problem in self._unread_expressions(config) if problem.setting not in explained]
            yield from (problem for problem in found if problem.setting not in refused)

    def _unread_expressions(self, config: NodeConfig) -> Iterator[Problem]:
        """Braces around any other name are somebody else's, as in a command's format."""
        known = {*BUILT_IN_NAMES, *CLOCK_NAMES, *self._step_ids()}
        wrong = (name for name, text in config.plain_texts() if known.intersection(_EXPRESSION.findall(text)))
        for setting in dict.fromkeys(wrong):
            message = "no expression is read here, so the braces would be used as they stand. Write the value itself."
            yield Problem(message, setting, code="unread_expression")

    def _expression_problems(self, node_id: str, config: NodeConfig) -> Iterator[Problem]:
        for setting, source in config.templates():
            mistake = partial(Problem, setting=setting, code="undefined_name")
            if problem := syntax_problem(setting, source):
                yield problem
                continue
            required = required_names(source)
            if "trigger" in required:
                for attribute in sorted(required_attributes(source, "trigger").difference(_PARTS_OF_TRIGGER)):
                    yield mistake(f"the trigger has no '{attribute}'. The message is {{{{ trigger.text }}}}.")
            names = required.difference(BUILT_IN_NAMES, set(CLOCK_NAMES) - self._step_ids())
            upstream = _upstream(self._edges, node_id) if names else set()
            for other in self._ids:
                if "-" in other and other in source and other.split("-")[0] in names:
                    names -= set(other.split("-"))
                    fix = f"Change the id to '{other.replace('-', '_')}'."
                    yield mistake(f"an expression reads the '-' in '{other}' as a minus. {fix}")
            for name in sorted(names - upstream):
                if name not in self._ids:
                    hint = self._suggest(name, [*sorted(upstream), *BUILT_IN_NAMES, *CLOCK_NAMES])
                    message = f"the expression uses '{name}', but there is no such node. {hint}"
                    yield mistake(message, mentioned_nodes=tuple(each for each in sorted(upstream) if each in hint))
                elif not self._miswired:
                    message = f"'{name}' does not run before this node. Connect it to this one."
                    yield mistake(message, mentioned_nodes=(name,))
