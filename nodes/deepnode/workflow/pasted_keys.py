"""Keeps a key that was pasted into a setting out of the database, the versions and exported files."""

from collections.abc import Iterator, Mapping
from typing import Any

from deepnode.credentials.pasted_secrets import REMOVED, settings_with_gaps, settings_with_secrets, without_secrets
from deepnode.spec.config import parse_config
from deepnode.spec.errors import ConfigError, Problem
from deepnode.spec.node import NodeSpec
from deepnode.spec.registry import node_types


def pasted_keys(document: Mapping[str, Any]) -> Iterator[Problem]:
    """Unlike other mistakes, these keep a workflow from being saved."""
    for node in document["nodes"]:
        spec, config = node_types().get(node["type"]), node.get("config") or {}
        if spec and spec.service and _service_keys(spec, config):
            message = f"a {spec.service.key_name} is among its settings. Remove it, and store it as a credential."
            yield Problem(message, node=node["id"], code="pasted_key")
        elif spec:
            message = "this holds a secret. Remove it, and store it as a credential."
            yield from (
                Problem(message, name, node["id"], code="pasted_key") for name in _refused_secrets(spec, config)
            )


def _refused_secrets(spec: NodeSpec, config: Mapping[str, Any]) -> list[str]:
    """A secret in a setting that works is only warned about, since it may be no secret."""
    suspects = settings_with_secrets(config)
    try:
        if suspects:
            parse_config(spec.config, config)
    except ConfigError as error:
        return [name for name in suspects if any((each.setting or "").startswith(name) for each in error.problems)]
    return []


def without_pasted_keys(document: Mapping[str, Any]) -> dict[str, Any]:
    """Each is replaced with `[secret]`."""
    nodes = [{**node, "config": _clean_settings(node)} if node.get("config") else node for node in document["nodes"]]
    return {**document, "nodes": nodes}


def removed_keys(document: Mapping[str, Any]) -> Iterator[Problem]:
    """In a restored version or an imported file."""
    message = f"a secret was left out where it says {REMOVED}. Store it as a credential, or enter it again."
    for node in document["nodes"]:
        for setting in settings_with_gaps(node.get("config") or {}):
            yield Problem(message, setting, node["id"], code="removed_key")


def with_keys_put_back(document: Mapping[str, Any], source: Mapping[str, Any]) -> dict[str, Any]:
    """Each `[secret]` gets the key that the same node of `source` has in that place."""
    sources = {(node["id"], node["type"]): node for node in source["nodes"] if node.get("config")}

    def completed(node: Mapping[str, Any]) -> Mapping[str, Any]:
        if not node.get("config") or (whole := sources.get((node["id"], node["type"]))) is None:
            return node
        return {**node, "config": _put_back(node["config"], _clean_settings(whole), whole["config"])}

    return {**document, "nodes": list(map(completed, document["nodes"]))}


def _put_back(value: Any, blanked: Any, whole: Any) -> Any:
    if value == blanked:
        return whole
    if isinstance(value, Mapping) and isinstance(whole, Mapping):
        return {key: _put_back(each, blanked[key], whole[key]) if key in whole else each for key, each in value.items()}
    return value


def _clean_settings(node: Mapping[str, Any]) -> dict[str, Any]:
    spec = node_types().get(node["type"])
    return without_secrets(node["config"], _service_keys(spec, node["config"]))


def _service_keys(spec: NodeSpec | None, config: Mapping[str, Any]) -> list[str]:
    """The keys of the node's own service, such as a bot's token, in any of its settings."""
    return spec.service.keys_in(str(config)) if spec and spec.service else []
