"""What the agent asks of a provider. The answers here suit a chat model that deepnode knows nothing about."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from langchain.agents.middleware import ModelRequest
from langchain_core.language_models import BaseChatModel

from deepnode.providers.failures import ProviderError
from deepnode.providers.settings import ModelSettings
from deepnode.spec.services import Endpoint

logger = logging.getLogger("deepnode")

Client = TypeVar("Client", bound=BaseChatModel)

THINKING_TOKENS = {"off": 0, "low": 1024, "medium": 8192, "high": 24576}


@dataclass(frozen=True)
class Lesson:
    """What to change on a client so that its server takes the request that it has just refused."""

    changes: Mapping[str, Any]
    warning: str = ""


class Family:
    window_fix = "start the server with a window of 64,000 or more."

    def build(self, settings: ModelSettings, endpoint: Endpoint) -> BaseChatModel:
        """Its own retries and time-outs are off: the agent has both, so that every provider behaves alike."""
        raise NotImplementedError

    def adopt(self, chat: Any) -> BaseChatModel:
        """A copy of a host's client that follows the provider's rules as a built one does."""
        client: BaseChatModel = chat
        return client

    def address(self, chat: Any) -> str:
        return ""

    def origin(self, chat: Any) -> str:
        """Reasoning and signatures go back only to a client with the origin of the one that received them."""
        return self.address(chat)

    async def prepare(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        return request

    def lesson(self, chat: Any, failure: ProviderError) -> Lesson | None:
        if failure.kind == "unstreamed":
            return Lesson({"disable_streaming": True})
        if (
            failure.is_about(r"(unsupported|invalid).{0,15}temperature|temperature.{0,20}(deprecated|not support)")
            and getattr(chat, "temperature", None) is not None
        ):
            return Lesson({"temperature": None}, no_temperature(failure.model))
        return None

    def assumed_window(self, chat: Any) -> int | None:
        window: int | None = (chat.profile or {}).get("max_input_tokens")
        return window

    async def ask_window(self, chat: Any) -> int | None:
        """The window that a server was started with, which may be far below what its model can hold."""
        return None

    def with_window(self, chat: Any, window: int) -> BaseChatModel:
        client: BaseChatModel = chat
        return client


def recast(chat: BaseChatModel, subclass: type[Client]) -> Client:
    """The same connection and settings, with our subclass's behaviour."""
    copy: Any = subclass.model_construct(set(chat.model_fields_set), **vars(chat))
    vars(copy).update(vars(chat))  # Clients also keep attributes that are no fields.
    copy.__pydantic_private__ = chat.__pydantic_private__
    return cast(Client, copy)


def no_temperature(model: str) -> str:
    return f"The model '{model}' takes no temperature, so that setting is ignored."


def effort_for(settings: ModelSettings, chat: BaseChatModel, off: str) -> str:
    """The nearest level that the model has. `off` is the provider's word for no thinking."""
    wanted = off if settings.thinking == "off" else settings.thinking
    levels = effort_levels(chat)
    if not levels or wanted in levels:
        return wanted
    if settings.thinking == "off":
        logger.warning("The model '%s' cannot stop thinking, so it thinks as little as it can.", settings.model)
        return levels[0]
    return levels[-1]


def effort_levels(chat: BaseChatModel) -> list[str]:
    return list((chat.profile or {}).get("reasoning_effort_levels") or [])
