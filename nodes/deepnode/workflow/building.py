"""Builds a valid workflow's steps, each with what is wired to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from deepnode.credentials.node_keys import find_credential
from deepnode.plumbing.redaction import redact
from deepnode.spec.errors import ConfigError, DeepNodeError, Problem
from deepnode.spec.node import BuildContext, Step
from deepnode.storage.storage import Storage, handle_for
from deepnode.workflow.validation import ValidWorkflow

_UNBUILT = object()


@dataclass(frozen=True)
class BuiltWorkflow:
    workflow: ValidWorkflow
    steps: Mapping[str, Step]


def build_context(
    node_id: str, workflow_id: str, base_dir: Path, storage: Storage, wired: Mapping[str, Sequence[Any]]
) -> BuildContext:
    return BuildContext(node_id, workflow_id, base_dir, handle_for(storage), wired, partial(find_credential, storage))


def build_workflow(workflow: ValidWorkflow, storage: Storage, base_dir: Path) -> BuiltWorkflow:
    """Blocking. Raises a ConfigError for what only shows now, such as a missing key."""
    built: dict[str, Any] = {}
    problems: list[Problem] = []

    def build(node_id: str) -> Any:
        if node_id in built:
            return built[node_id]
        node, built[node_id] = workflow.nodes[node_id], _UNBUILT
        sources = {
            handle.label: [workflow.nodes[source] for source in workflow.sources(node_id, handle.label)]
            for handle in node.spec.handles
        }
        wired = {label: [build(source.id) for source in nodes] for label, nodes in sources.items()}
        if not any(part is _UNBUILT for parts in wired.values() for part in parts):
            try:
                context = build_context(node_id, workflow.id, base_dir, storage, wired)
                context = replace(context, timezone=workflow.timezone, wired_nodes=sources)
                built[node_id] = node.spec.build(node.config, context)
            except ConfigError as error:
                problems.extend(problem.at(node_id) for problem in error.problems)
            except Exception as error:
                cause = str(error) if isinstance(error, DeepNodeError) else f"it cannot be built: {error}"
                problems.append(Problem(redact(cause), node=node_id))
        return built[node_id]

    steps = {node.id: build(node.id) for node in workflow.nodes.values() if node.spec.kind in ("trigger", "step")}
    if problems:
        raise ConfigError(problems)
    return BuiltWorkflow(workflow, steps)
