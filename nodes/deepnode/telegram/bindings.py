"""Reads an active workflow into what its bot needs."""

import hashlib
import hmac
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from deepnode.catalog.trigger_telegram import BOT_API, SPEC, TelegramConfig, check_mode
from deepnode.providers.node_services import find_credential
from deepnode.spec.config import parse_config
from deepnode.spec.errors import ConfigError, InputError
from deepnode.spec.services import Endpoint
from deepnode.storage.credentials import Credentials
from deepnode.workflow.validation import ValidWorkflow, validate

WEBHOOK_PATH = "/telegram"
NO_EXTRA = "Telegram support is not installed. In deepnode's folder, run: pip install '.[telegram]'"


@dataclass(frozen=True)
class Connection:
    """What a bot has to be started again for. All else can change while it runs."""

    bot_id: int
    endpoint: Endpoint
    webhook_url: str

    @property
    def webhook_secret(self) -> str:
        """Derived from the token, so that every server process knows it, and nothing more is stored."""
        return hmac.new(self.endpoint.key.encode(), b"deepnode webhook", hashlib.sha256).hexdigest()


@dataclass(frozen=True)
class Binding:
    workflow_id: str
    config: TelegramConfig
    connection: Connection
    workflow: ValidWorkflow | None
    """None while it has problems, as it does in the middle of an edit. The bot stays up, and says so."""


def has_extra() -> bool:
    return all(map(find_spec, ("aiogram", "telegramify_markdown")))


def active_trigger(document: Mapping[str, Any]) -> Mapping[str, Any] | None:
    triggers = (node for node in document["nodes"] if node["type"] == SPEC.type)
    return next(triggers, None) if document.get("active") else None


def bind(document: Mapping[str, Any], credentials: Credentials) -> Binding:
    """Blocking. Raises a DeepNodeError that says why the bot cannot start."""
    if not has_extra():
        raise InputError(NO_EXTRA)
    config = parse_config(TelegramConfig, (active_trigger(document) or {}).get("config"))
    if problems := list(check_mode(config)):
        raise ConfigError(problems)
    endpoint = find_credential(credentials, config.credential, BOT_API)
    bot_id = int(endpoint.key.partition(":")[0])
    webhook_url = f"{config.public_url}{WEBHOOK_PATH}/{bot_id}" if config.mode == "webhook" else ""
    workflow = None
    with suppress(ConfigError):
        workflow = validate(document)
    return Binding(document["id"], config, Connection(bot_id, endpoint, webhook_url), workflow)
