"""A chat model together with what the agent must know of it: name, price, window and relatives."""

import asyncio
import hashlib
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

from deepnode.credentials.endpoints import endpoint_for, environment_key, own_credential, works_from_environment
from deepnode.credentials.services import PROVIDERS
from deepnode.credentials.store import Credentials
from deepnode.plumbing.redaction import remember_secret
from deepnode.providers.advice import advice_for
from deepnode.providers.failures import ProviderError, read_failure
from deepnode.providers.families import family_of, provider_of
from deepnode.providers.families.base import Family, Lesson
from deepnode.providers.langchain_names import LANGCHAIN, parts_of, pricing_of, relative_of
from deepnode.providers.prices import Pricing, listed_context_window
from deepnode.providers.settings import ModelSettings, Price, split_model_name
from deepnode.spec.errors import InputError

Purpose = Literal["step", "summary", "triage", "grading", "rewrite"]

RETRIES = 2
_ASSUMED_WINDOW = 128_000
# Summaries then start by 200,000 tokens. Past that, models recall less and several providers charge more.
_LARGEST_UNSET_WINDOW = 250_000
# A local server may show a model's window only once the first call has loaded it.
_WINDOW_QUESTIONS = 2


@dataclass(eq=False)
class Model:
    """When the provider refuses a setting, the model drops or changes it for all later calls too."""

    chat: BaseChatModel = field(repr=False)
    name: str
    pricing: Pricing
    named: Callable[[str], "Model"] = field(repr=False)
    """The model that a name in a setting means, when this one is wired."""
    family: Family = field(default_factory=Family, repr=False)
    is_managed: bool = False
    """Whether retries and time-outs are the agent's job. A host's client has its own."""
    timeout_seconds: float | None = None
    chosen_window: int | None = None
    served_window: int | None = None
    takes_images: bool = True
    _window_questions: int = 0
    _origin: tuple[BaseChatModel, str] | None = field(default=None, init=False, repr=False)
    _lessons: list[Lesson] = field(default_factory=list)

    @property
    def context_window(self) -> int:
        if self.chosen_window:
            return min(self.chosen_window, self.served_window or self.chosen_window)
        return min(self._known_window or _ASSUMED_WINDOW, _LARGEST_UNSET_WINDOW)

    @property
    def knows_window(self) -> bool:
        return bool(self.chosen_window or self._known_window)

    @property
    def _known_window(self) -> int | None:
        known = self.served_window or self.family.assumed_window(self.chat)
        return known or listed_context_window(self.pricing.provider, self.name)

    @property
    def origin(self) -> str:
        """Stored with each reply. It names the server and the model without giving the address away."""
        if self._origin is None or self._origin[0] is not self.chat:
            digest = hashlib.sha256(f"{self.family.origin(self.chat)} {self.name}".encode()).hexdigest()
            self._origin = self.chat, f"{self.chat._llm_type}:{digest[:12]}"
        return self._origin[1]

    @cached_property
    def account(self) -> int:
        """Tells its key from others in this process, since a provider limits each account apart."""
        return hash(tuple(value for value in vars(self.chat).values() if isinstance(value, SecretStr)))

    @property
    def origins(self) -> tuple[str | None, ...]:
        """Those of the replies that count as its own. Older ones name the kind of client, and a host's nothing."""
        return self.origin, self.chat._llm_type, None

    @property
    def sees_images(self) -> bool:
        return self.takes_images and (self.chat.profile or {}).get("image_inputs") is not False

    def with_window(self, window: int | None) -> "Model":
        chat = self.family.with_window(self.chat, window) if window else self.chat
        return replace(self, chat=chat, chosen_window=window, _lessons=[])

    async def find_window(self, seconds: float | None) -> None:
        if self.chosen_window or self.served_window or self._window_questions == _WINDOW_QUESTIONS:
            return
        try:
            async with asyncio.timeout(seconds):
                window = await self.family.ask_window(self.chat)
        except TimeoutError:
            window = None
        except Exception:
            return  # The call that follows meets the same trouble, and reports it.
        self._window_questions = min(self._window_questions + 1, _WINDOW_QUESTIONS)
        if window:
            self.served_window, self.chat = window, self.family.with_window(self.chat, window)

    def explain(self, error: BaseException) -> ProviderError:
        failure = read_failure(self.name, error)
        failure.advice = advice_for(failure, self.pricing.provider, self.family.address(self.chat))
        return failure

    @property
    def warnings(self) -> list[str]:
        """Warnings about the settings that the provider refused."""
        return [lesson.warning for lesson in self._lessons if lesson.warning]

    def learn(self, failure: ProviderError, sent_with: BaseChatModel) -> bool:
        """Whether the client has changed since it sent the request. No lesson is learnt twice, so that cannot go on."""
        self.served_window = failure.window or self.served_window
        lesson = self.family.lesson(sent_with, failure)
        if lesson and lesson not in self._lessons:
            self._lessons.append(lesson)
            self.chat = self.chat.model_copy(update=lesson.changes)
        return lesson is not None and self.chat is not sent_with


@dataclass(frozen=True)
class ModelCall:
    """What the model call now under way is for."""

    model: Model
    subagent: str | None
    purpose: Purpose
    subject: str = ""
    """The message that is triaged, or the query that is graded or rewritten."""
    heard: Callable[[], None] = lambda: None
    """To be called for each piece of the reply, so that a slow model is not taken for a silent one."""
    when_over: ExitStack = field(default_factory=ExitStack)
    """It is closed however the call ends, also when it is cancelled."""


current_call: ContextVar[ModelCall | None] = ContextVar("current_call", default=None)


def open_model(settings: ModelSettings, credentials: Credentials) -> Model:
    if settings.provider == LANGCHAIN:
        return _open_with_langchain(settings, credentials)

    def named(name: str) -> Model:
        provider, plain = split_model_name(name)
        if parts_of(name)[0] == LANGCHAIN:  # An import shows what a model node reaches, and not an agent's setting.
            raise InputError("only a model node can have the provider langchain. Connect one that has.")
        if provider is None or (provider == settings.provider and not _has_own_account(provider, credentials)):
            return open_model(settings.model_copy(update={"model": plain}), credentials)
        return _open_elsewhere(provider, plain, settings.prices, credentials)

    family, pricing = family_of(settings.provider), Pricing(settings.provider, settings.prices)
    chat = family.build(settings, endpoint_for(settings.provider, settings.base_url, settings.credential, credentials))
    return Model(
        chat, settings.model, pricing, named, family, is_managed=True, timeout_seconds=settings.timeout_seconds
    )


def _open_with_langchain(settings: ModelSettings, credentials: Credentials) -> Model:
    from deepnode.providers.langchain_client import client_for

    own_provider, own_name = parts_of(settings.model)

    def named(name: str) -> Model:
        provider, plain = split_model_name(name)
        if provider is None or provider == own_provider:
            return _open_with_langchain(relative_of(settings, name), credentials)
        return _open_elsewhere(provider, plain, settings.prices, credentials)

    adopted = adopt_model(client_for(settings), lambda: credentials, settings.prices)
    return replace(
        adopted, name=own_name, pricing=pricing_of(settings), named=named, timeout_seconds=settings.timeout_seconds
    )


def _has_own_account(provider: str, credentials: Credentials) -> bool:
    return bool(environment_key(provider) or own_credential(provider, credentials))


def _open_elsewhere(provider: str, name: str, prices: Mapping[str, Price], credentials: Credentials) -> Model:
    about = PROVIDERS[provider]
    if about.needs_key and not (works_from_environment(provider) or own_credential(provider, credentials)):
        fix = f"Set {about.key_variables[0]}, or store a credential that is named '{provider}'."
        raise InputError(f"there is no key for {provider}. {fix}")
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
    family = family_of(provider := provider_of(chat))
    return Model(family.adopt(chat), name, Pricing(provider, prices), named, family)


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
