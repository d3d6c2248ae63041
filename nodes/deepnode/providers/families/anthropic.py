"""Anthropic: thinking that is bound to its conversation, settings that newer models refuse, and prompt caching."""

import re
from typing import Any

from anthropic import DefaultAsyncHttpxClient
from langchain.agents.middleware import ModelRequest
from langchain_anthropic import ChatAnthropic
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langchain_core.language_models import BaseChatModel

from deepnode.providers.connections import Httpx2Transport
from deepnode.providers.failures import ProviderError
from deepnode.providers.families.base import (
    THINKING_TOKENS,
    Family,
    Lesson,
    effort_levels,
    logger,
    no_temperature,
)
from deepnode.providers.headers import headers_for
from deepnode.providers.settings import ModelSettings
from deepnode.spec.errors import setting_error
from deepnode.spec.services import Endpoint

_BINDING_BETA = "thinking-binding-controls-2026-08-01"
# LangChain gives a name that it does not know 4,096, which thinking alone can use up.
_REPLY_TOKENS = 32_000
_VERSION = re.compile(r"claude-[a-z]+-(\d+)(?:[-.](\d{1,2})(?!\d))?")


def _version(model: str) -> tuple[int, int]:
    found = _VERSION.search(model)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def _binds_thinking(model: str) -> bool:
    """These think unless told not to, and refuse a thinking block once anything before it has changed."""
    return _version(model) >= ((5, 1) if re.search("fable|mythos", model) else (5, 5))


def _can_stop_thinking(model: str) -> bool:
    return model.startswith("claude-haiku-5-5") or not (_binds_thinking(model) or re.search("fable|mythos", model))


def _thinking(settings: ModelSettings, chat: ChatAnthropic) -> dict[str, Any]:
    if settings.thinking == "default":
        return {}
    if settings.thinking == "off":
        if _can_stop_thinking(settings.model):
            return {"thinking": {"type": "disabled"}}
        logger.warning("The model '%s' cannot stop thinking, so it thinks as little as it can.", settings.model)
        return {"thinking": {"type": "adaptive"}, "reasoning_effort": "low"}
    if "max" in effort_levels(chat) or _version(settings.model) >= (4, 6):
        return {"thinking": {"type": "adaptive"}, "reasoning_effort": settings.thinking}
    budget, room = THINKING_TOKENS[settings.thinking], chat.max_tokens or 0
    if settings.max_tokens is not None and room <= THINKING_TOKENS["low"]:
        raise setting_error("max_tokens", "thinking needs more than 1,024 tokens. Raise it, or turn thinking off.")
    return {"thinking": {"type": "enabled", "budget_tokens": max(min(budget, room * 7 // 8), THINKING_TOKENS["low"])}}


class Anthropic(Family):
    def build(self, settings: ModelSettings, endpoint: Endpoint) -> BaseChatModel:
        chat = ChatAnthropic(
            model=settings.model,
            base_url=endpoint.root,
            api_key=endpoint.key,
            temperature=settings.temperature,
            max_tokens=settings.max_tokens,
            default_headers=headers_for("ANTHROPIC_CUSTOM_HEADERS", settings, endpoint) or None,
            model_kwargs={"extra_query": endpoint.query} if endpoint.query else {},
            http_async_client=DefaultAsyncHttpxClient(transport=Httpx2Transport(endpoint.url)),
            max_retries=0,
            stream_chunk_timeout=None,
            require_finish_signal=True,
        )
        if not (settings.max_tokens or chat.profile):
            chat.max_tokens = _REPLY_TOKENS
        return self.adopt(chat.model_copy(update=_thinking(settings, chat)))

    def adopt(self, chat: Any) -> BaseChatModel:
        changes: dict[str, Any] = {}
        if _version(chat.model) >= (4, 7) and chat.temperature not in (None, 1):
            logger.warning(no_temperature(chat.model))
            changes["temperature"] = None
        thinking = chat.thinking or {"type": "adaptive"}
        if _binds_thinking(chat.model) and thinking["type"] == "adaptive":
            # Triage, summaries, memory files and loaded tools all change what came before.
            changes["thinking"] = {"block_binding": {"prefix_mismatch_behavior": "drop_block"}, **thinking}
            changes["betas"] = list(dict.fromkeys([*(chat.betas or ()), _BINDING_BETA]))
        return super().adopt(chat.model_copy(update=changes))

    def address(self, chat: Any) -> str:
        return str(chat.anthropic_api_url)

    async def prepare(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        """Anthropic caches a prompt only when asked to."""

        async def unsent(marked: Any) -> Any:
            return marked

        caching = AnthropicPromptCachingMiddleware(unsupported_model_behavior="ignore")
        marked: Any = await caching.awrap_model_call(request, unsent)
        assert isinstance(marked, ModelRequest)
        return marked

    def lesson(self, chat: Any, failure: ProviderError) -> Lesson | None:
        if failure.is_about(rf"block_binding: Extra inputs|Unexpected value.*{_BINDING_BETA}"):
            # A gateway in between does not know the beta.
            thinking = {key: value for key, value in (chat.thinking or {}).items() if key != "block_binding"}
            betas = [beta for beta in chat.betas or () if beta != _BINDING_BETA]
            return Lesson({"thinking": thinking or None, "betas": betas or None})
        if failure.is_about(r"thinking\.type\.disabled"):
            warning = f"The model '{chat.model}' cannot stop thinking, so that setting is ignored."
            return Lesson({"thinking": None}, warning)
        if longest := failure.is_about(r"max_tokens: \d+ > (\d+)"):
            warning = f"The model '{chat.model}' writes at most {int(longest[1]):,} tokens in one reply."
            return Lesson({"max_tokens": int(longest[1])}, warning)
        return super().lesson(chat, failure)


FAMILY = Anthropic()
