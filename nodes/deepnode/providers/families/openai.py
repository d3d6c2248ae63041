"""OpenAI, OpenRouter and the compatible servers: which API to use, and what each server refuses."""

import re
from typing import Any
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel
from langchain_openai import ChatOpenAI
from openai import DefaultAsyncHttpxClient

from deepnode.credentials.services import PROVIDERS
from deepnode.providers.connections import Httpx2Transport
from deepnode.providers.failures import ProviderError
from deepnode.providers.families.base import (
    Family,
    Lesson,
    effort_for,
    effort_levels,
    logger,
    no_temperature,
    recast,
)
from deepnode.providers.families.local_servers import served_window
from deepnode.providers.families.openai_client import OpenAIClient
from deepnode.providers.headers import openai_headers
from deepnode.providers.settings import ModelSettings
from deepnode.spec.services import Endpoint

_COMPLETIONS = {"use_responses_api": False, "store": None, "include": None}
_UNKNOWN_FIELD = r"(unsupported|unrecognized|unknown|not (supported|permitted|allowed))"


def _host(url: str) -> str:
    return urlsplit(url).hostname or ""


def _is_openai(url: str) -> bool:
    return _host(url).endswith("api.openai.com") or (".azure." in _host(url) and "/openai/v1" in url)


def _needs_responses(model: str) -> bool:
    """From 5.4 on, chat completions refuse tools together with reasoning."""
    found = re.match(r"gpt-(\d+)(?:\.(\d+))?(?![a-z])", model)
    return bool(found and (5, 4) <= (int(found[1]), int(found[2] or 0)) < (35, 0))


def _responses(chat: ChatOpenAI) -> dict[str, Any]:
    """Nothing is kept at OpenAI, so reasoning comes back encrypted and is sent again."""
    may_reason = (chat.profile or {}).get("reasoning_output", True)
    return {
        "use_responses_api": True,
        "store": False,
        "include": ["reasoning.encrypted_content"] if may_reason else None,
    }


def _refuses_temperature(chat: ChatOpenAI) -> bool:
    reasons = "none" in effort_levels(chat) and chat.reasoning_effort != "none"
    return reasons or (chat.profile or {}).get("temperature") is False


class OpenAI(Family):
    def build(self, settings: ModelSettings, endpoint: Endpoint) -> BaseChatModel:
        chat = OpenAIClient(
            model=settings.model,
            base_url=endpoint.root.removesuffix("/chat/completions").removesuffix("/responses"),
            api_key=endpoint.key,
            max_completion_tokens=settings.max_tokens,
            default_headers=openai_headers(settings, endpoint) or None,
            default_query=endpoint.query or None,
            is_openrouter=settings.provider == "openrouter" or _host(endpoint.url) == "openrouter.ai",
            use_responses_api=False,
            http_async_client=DefaultAsyncHttpxClient(transport=Httpx2Transport(endpoint.url)),
            max_retries=0,
            stream_usage=True,
            stream_chunk_timeout=None,
            require_finish_signal=True,
        )
        is_openai = settings.provider == "openai" or _is_openai(endpoint.url)
        if not is_openai:
            chat.reply_limit_name = "max_tokens"
        if settings.thinking != "default" and chat.is_openrouter:
            chat.extra_body = {"reasoning": {"effort": effort_for(settings, chat, "none")}}
        elif settings.thinking != "default":
            chat.reasoning_effort = effort_for(settings, chat, "none")
        if settings.temperature is not None and is_openai and _refuses_temperature(chat):
            logger.warning(no_temperature(settings.model))
        else:
            chat.temperature = settings.temperature
        # Under the provider `openai`, another address may be a gateway that has chat completions alone.
        if _is_openai(endpoint.url) or (is_openai and _needs_responses(settings.model)):
            return chat.model_copy(update=_responses(chat))
        return chat

    def adopt(self, chat: Any) -> BaseChatModel:
        if getattr(chat, "stream_usage", True) is None:
            chat = chat.model_copy(update={"stream_usage": True})
        if type(chat) is not ChatOpenAI:
            return super().adopt(chat)
        ours = recast(chat, OpenAIClient)
        ours.is_openrouter = _host(self.address(chat)) == "openrouter.ai"
        if not _is_openai(self.address(chat)):
            ours.reply_limit_name = "max_tokens"
        is_undecided = chat.use_responses_api is None and _needs_responses(chat.model_name)
        if (is_undecided or chat.use_responses_api) and chat.store is None and not chat.use_previous_response_id:
            return ours.model_copy(update=_responses(chat) | ({"include": chat.include} if chat.include else {}))
        return ours

    def address(self, chat: Any) -> str:
        return str(getattr(getattr(chat, "root_async_client", None), "base_url", None) or PROVIDERS["openai"].url)

    def origin(self, chat: Any) -> str:
        return f"{self.address(chat)} {bool(getattr(chat, 'use_responses_api', False))}"

    def lesson(self, chat: Any, failure: ProviderError) -> Lesson | None:
        if isinstance(chat, OpenAIClient) and (changes := self._changes(chat, failure)):
            return Lesson(changes)
        return super().lesson(chat, failure)

    def _changes(self, chat: OpenAIClient, failure: ProviderError) -> dict[str, Any] | None:
        def is_unknown(field: str) -> bool:
            return bool(failure.is_about(rf"{_UNKNOWN_FIELD}.*{field}|{field}.*{_UNKNOWN_FIELD}"))

        if chat.use_responses_api:
            is_missing = failure.status in (404, 405, 501) and not re.search("model|item", failure.said, re.IGNORECASE)
            if is_missing and not _is_openai(self.address(chat)):
                return _COMPLETIONS
            return {"include": None} if is_unknown("encrypted.content") else None
        if failure.is_about(r"/v1/responses|Responses API"):
            return _responses(chat)
        if failure.is_about(r"reasoning_content.* (must be passed back|is missing)"):
            return {"pads_reasoning": True}
        if is_unknown(r"\b(reasoning(_content|_details)?|extra_content)\b") and "message" in failure.said:
            return {"sends_reasoning_back": False}
        if is_unknown(chat.reply_limit_name):
            (other,) = {"max_tokens", "max_completion_tokens"} - {chat.reply_limit_name}
            return {"reply_limit_name": other}
        return {"stream_usage": False} if is_unknown("stream_options") else None

    async def ask_window(self, chat: Any) -> int | None:
        if not isinstance(chat, OpenAIClient) or chat.profile or chat.is_openrouter or _is_openai(self.address(chat)):
            return None
        return await served_window(chat.root_async_client, chat.model_name, chat.absent_urls)


FAMILY = OpenAI()
