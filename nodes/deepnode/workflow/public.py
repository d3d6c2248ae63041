"""Which of a workflow's Chat triggers has the public page."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from deepnode.catalog.trigger_chat import SPEC, ChatConfig
from deepnode.spec.config import parse_config
from deepnode.spec.errors import ConfigError

VISITOR = "visitor-"
"""How the ids of the page's users begin."""


def public_chat(document: Mapping[str, Any]) -> tuple[str, ChatConfig] | None:
    """Its id and settings. The rest of the workflow may have problems."""
    for node in document["nodes"]:
        with suppress(ConfigError):
            if node["type"] == SPEC.type and (config := parse_config(ChatConfig, node.get("config"))).public:
                return node["id"], config
    return None


def unpublished(document: dict[str, Any]) -> dict[str, Any]:
    for node in document["nodes"]:
        if node["type"] == SPEC.type and node.get("config"):
            node["config"] = {key: value for key, value in node["config"].items() if key.strip() != "public"}
    return document
