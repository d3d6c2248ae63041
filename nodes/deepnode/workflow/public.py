"""Which of a workflow's Chat triggers has the public page."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from deepnode.catalog.trigger_chat import SPEC, ChatConfig
from deepnode.spec.config import parse_config
from deepnode.spec.errors import ConfigError

VISITOR = "visitor-"
"""How the ids of the page's users begin."""


def _chats(document: Mapping[str, Any]) -> Iterator[tuple[str, ChatConfig]]:
    for node in document["nodes"]:
        with suppress(ConfigError):
            if node["type"] == SPEC.type:
                yield node["id"], parse_config(ChatConfig, node.get("config"))


def public_chat(document: Mapping[str, Any]) -> tuple[str, ChatConfig] | None:
    """Its id and settings. The rest of the workflow may have problems."""
    return next(((node_id, config) for node_id, config in _chats(document) if config.public), None)


def chat_with_sign_in(document: Mapping[str, Any]) -> ChatConfig | None:
    """The settings by which the users of the workflow's keys sign in."""
    return next((config for _, config in _chats(document) if config.identity_credential), None)


def unpublished(document: dict[str, Any]) -> dict[str, Any]:
    for node in document["nodes"]:
        if node["type"] == SPEC.type and node.get("config"):
            node["config"] = {key: value for key, value in node["config"].items() if key.strip() != "public"}
    return document
