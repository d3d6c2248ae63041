"""A chat model together with what the agent must know of it: name, price, window and relatives."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

from deepnode.providers.clients import build_client
from deepnode.providers.endpoints import environment_key, find_endpoint, own_credential
from deepnode.providers.prices import Pricing, listed_context_window
from deepnode.providers.settings import ModelSettings, Price, split_model_name
from deepnode.spec.errors import InputError
from deepnode.spec.secrets import remember_secret
from deepnode.storage.credentials import Credentials

Purpose = Literal["step", "summary", "triage", "grading", "rewrite"]

RETRIES = 2
_ASSUMED_WINDOW = 128_000
# Ollama reserves memory for the whole window, and silently drops what does not fit into it.
_OLLAMA_WINDOW = 16_384


@dataclass(frozen=True, eq=False)
class Model:
    chat: BaseChatModel = field(repr=False)
    name: str
    pricing: Pricing
    named: Callable[[str], "Model"] = field(repr=False)
    """The model that a name in a setting means, when this one is wired."""
    retries: int = 0
    """How often a refused request is tried again. A host's model does its own retrying."""
    window: int | None = None
    quirks: set[Literal["cannot_stream", "no_images"]] = field(default_factory=set)
    """Learnt from its replies."""

    @property
    def context_window(self) -> int:
        return (
            self.window
            or (self.chat.profile or {}).get("max_input_tokens")
            or listed_context_window(self.pricing.provider, self.name)
            or _ASSUMED_WINDOW
        )

    def with_window(self, window: int | None) -> "Model":
        if self.pricing.provider != "ollama" or not hasattr(self.chat, "num_ctx"):
            return replace(self, window=window)
        window = window or self.chat.num_ctx or _OLLAMA_WINDOW
        return replace(self, window=window, chat=self.chat.model_copy(update={"num_ctx": window}))


@dataclass(frozen=True)
class ModelCall:
    """What the model call now under way is for."""

    model: Model
    subagent: str | None
    purpose: Purpose
    repeated_prompt: str = ""
    """What `system_prompt_fallback` put at the head of the first user message."""
    subject: str = ""
    """The message that is triaged, or the query that is graded or rewritten."""


current_call: ContextVar[ModelCall | None] = ContextVar("current_call", default=None)


def open_model(settings: ModelSettings, credentials: Credentials) -> Model:
    def named(name: str) -> Model:
        provider, plain = split_model_name(name)
        if provider is None or (provider == settings.provider and not _has_own_account(provider, credentials)):
            return open_model(settings.model_copy(update={"model": plain}), credentials)
        return _open_elsewhere(provider, plain, settings.prices, credentials)

    chat = build_client(settings, find_endpoint(settings, credentials))
    return Model(chat, settings.model, Pricing(settings.provider, settings.prices), named, RETRIES)


def _has_own_account(provider: str, credentials: Credentials) -> bool:
    return bool(environment_key(provider) or own_credential(provider, credentials))


def _open_elsewhere(provider: str, name: str, prices: Mapping[str, Price], credentials: Credentials) -> Model:
    given = {"provider": provider, "model": name, "credential": own_credential(provider, credentials)}
    settings = ModelSettings.model_validate(given).model_copy(update={"prices": prices})
    return open_model(settings, credentials)


def adopt_model(
    chat: BaseChatModel,
    credentials: Callable[[], Credentials],
    prices: Mapping[str, Price],
    resolve: Callable[[str], BaseChatModel] | None = None,
    name: str = "",
) -> Model:
    """Wraps a chat model that a host or another package built."""

    def named(other: str) -> Model:
        provider, plain = split_model_name(other)
        if resolve:
            return adopt_model(resolve(other), credentials, prices, resolve, plain)
        if provider:
            return _open_elsewhere(provider, plain, prices, credentials())
        return adopt_model(_renamed(chat, plain), credentials, prices)

    for value in vars(chat).values():
        if isinstance(value, SecretStr):
            remember_secret(value.get_secret_value())
    attribute = _name_attribute(chat)
    name = getattr(chat, attribute).removeprefix("models/") if attribute else name or type(chat).__name__
    # Chat models name their kind like `chat-ollama` and `anthropic-chat`.
    provider = chat._llm_type.removeprefix("chat-").removesuffix("-chat").removesuffix("-generative-ai")
    if provider == "openai" and getattr(chat, "stream_usage", True) is None:
        chat = chat.model_copy(update={"stream_usage": True})
    return Model(chat, name, Pricing(provider, prices), named)


def _name_attribute(chat: BaseChatModel) -> str | None:
    fields = vars(chat)
    return next((key for key in ("model_name", "model", "model_id") if isinstance(fields.get(key), str)), None)


def _renamed(chat: BaseChatModel, name: str) -> BaseChatModel:
    """The same provider, address and key, with another model."""
    attribute = _name_attribute(chat)
    if attribute is None:
        raise InputError(f"a {type(chat).__name__} cannot be switched to '{name}'. Pass resolve_model.")
    changes: dict[str, Any] = {attribute: name}
    profile = chat.model_copy(update=changes)._resolve_model_profile()
    longest_reply = (profile or {}).get("max_output_tokens")
    if longest_reply and (getattr(chat, "max_tokens", None) or 0) > longest_reply:
        changes["max_tokens"] = longest_reply
    return chat.model_copy(update={**changes, "profile": profile})
