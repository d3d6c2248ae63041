"""Reads single settings of a stored workflow as validation would, though the rest of it may be wrong."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import create_model

from deepnode.spec.config import NodeConfig, parse_config
from deepnode.spec.errors import ConfigError
from deepnode.spec.registry import node_types


@cache
def _with_only(config: type[NodeConfig], name: str) -> type[NodeConfig]:
    declared = config.model_fields[name]
    fields: dict[str, Any] = {name: (declared.annotation, declared)}
    return create_model(config.__name__, __base__=NodeConfig, **fields)


def setting_of(node_type: str, settings: Mapping[str, Any] | None, name: str) -> Any:
    """One that is wrong has its default."""
    config = _with_only(node_types()[node_type].config, name)
    given = {key: value for key, value in (settings or {}).items() if str(key).strip() == name}
    try:
        return getattr(parse_config(config, given), name)
    except ConfigError:
        return getattr(config(), name)


def set_on_agents(document: Mapping[str, Any], name: str) -> list[Any]:
    """The setting's value on each agent where it is neither off nor empty."""
    agents = (node for node in document["nodes"] if node["type"].strip().lower() == "deep_agent")
    return [value for agent in agents if (value := setting_of("deep_agent", agent.get("config"), name))]
