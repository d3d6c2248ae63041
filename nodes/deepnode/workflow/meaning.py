"""Whether two workflow files say the same, apart from their layout and from defaults that are written out."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from deepnode.spec.config import NodeConfig
from deepnode.spec.registry import node_types
from deepnode.workflow.at_once import without_settings
from deepnode.workflow.model import DailyLimits, Edge, Node, Workflow


def _without_defaults(given: Mapping[str, Any] | None, model: type[BaseModel]) -> dict[str, Any]:
    fields = model.model_fields
    return {
        key: value
        for key, value in (given or {}).items()
        if key not in fields or value not in (None, fields[key].default)
    }


def settings_that_are_set(node: Mapping[str, Any]) -> dict[str, Any]:
    spec = node_types().get(node["type"])
    return _without_defaults(node.get("config"), spec.config if spec else NodeConfig)


def _meaning(document: Mapping[str, Any]) -> dict[str, Any]:
    nodes = {
        node["id"]: _without_defaults({**node, "position": None, "config": settings_that_are_set(node)}, Node)
        for node in document["nodes"]
    }
    edges = [_without_defaults(edge, Edge) for edge in document.get("edges", [])]
    limits = _without_defaults(document.get("limits"), DailyLimits)
    return _without_defaults(document, Workflow) | {"nodes": nodes, "edges": edges, "limits": limits}


def mean_the_same(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    return _meaning(one) == _meaning(other)


def version_digest(document: Mapping[str, Any]) -> str:
    """The same for all files that are one version."""
    return hashlib.sha256(json.dumps(_meaning(without_settings(document)), sort_keys=True).encode()).hexdigest()


def are_one_version(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """The settings that act at once belong to no version."""
    return mean_the_same(without_settings(one), without_settings(other))
