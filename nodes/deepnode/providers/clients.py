"""Builds each provider's LangChain client. An SDK is imported only when it is used.

The clients' own retries are off: the agent retries, so that every provider behaves alike and the
wait is shown.
"""

import logging
import os
from collections.abc import Callable
from typing import Any

from langchain_core.language_models import BaseChatModel

from deepnode.providers.endpoints import Endpoint, is_environment_address
from deepnode.providers.settings import ModelSettings
from deepnode.spec.errors import setting_error

logger = logging.getLogger("deepnode")

_THINKING_TOKENS = {"off": 0, "low": 1024, "medium": 8192, "high": 24576}
_SILENCE_SECONDS = 600


def _common(settings: ModelSettings, endpoint: Endpoint) -> dict[str, Any]:
    options: dict[str, Any] = {"model": settings.model, "base_url": endpoint.url}
    if settings.temperature is not None:
        options["temperature"] = settings.temperature
    return options


def _withheld(variable: str, settings: ModelSettings, endpoint: Endpoint) -> dict[str, str] | None:
    """Overrides the headers that an SDK takes from the environment: they hold gateway keys, meant for one address."""
    if variable.startswith(f"{settings.provider.upper()}_CUSTOM") and is_environment_address(
        settings.provider, endpoint.url
    ):
        return None
    names = [line.partition(":")[0].strip() for line in os.environ.get(variable, "").splitlines() if ":" in line]
    own = {"authorization": f"Bearer {endpoint.key}", "x-api-key": endpoint.key}
    return {name: own.get(name.lower(), "") for name in names} or None


def _openai(settings: ModelSettings, endpoint: Endpoint) -> BaseChatModel:
    from deepnode.providers.openai_client import TolerantOpenAI

    options = _common(settings, endpoint)
    effort = {"default": None, "off": "none"}.get(settings.thinking, settings.thinking)
    body: dict[str, Any] = {}
    if settings.provider == "openai":
        options["max_tokens"] = settings.max_tokens
    else:
        options["use_responses_api"] = False
        # LangChain would rename this to max_completion_tokens, which many other servers ignore.
        body |= {"max_tokens": settings.max_tokens} if settings.max_tokens else {}
    if settings.provider == "openrouter":
        body |= {"reasoning": {"effort": effort}} if effort else {}
    else:
        options["reasoning_effort"] = effort
    return TolerantOpenAI(
        **options,
        api_key=endpoint.key,
        default_headers=_withheld("OPENAI_CUSTOM_HEADERS", settings, endpoint),
        extra_body=body or None,
        max_retries=0,
        stream_usage=True,
        require_finish_signal=True,
        # A local server can take minutes to read a long prompt.
        stream_chunk_timeout=_SILENCE_SECONDS,
    )


def _anthropic(settings: ModelSettings, endpoint: Endpoint) -> BaseChatModel:
    from langchain_anthropic import ChatAnthropic

    options = _common(settings, endpoint) | {"api_key": endpoint.key, "max_tokens": settings.max_tokens}
    options["default_headers"] = _withheld("ANTHROPIC_CUSTOM_HEADERS", settings, endpoint)
    chat = ChatAnthropic(**options, max_retries=0, require_finish_signal=True)
    if settings.thinking == "default":
        return chat
    if settings.thinking == "off":
        return chat.model_copy(update={"thinking": {"type": "disabled"}})
    if "max" in _effort_levels(chat):
        return chat.model_copy(update={"thinking": {"type": "adaptive"}, "reasoning_effort": settings.thinking})
    budget, room = _THINKING_TOKENS[settings.thinking], chat.max_tokens or 0
    if settings.max_tokens is None:
        room = max(room, budget + 4096)
    elif room <= _THINKING_TOKENS["low"]:
        raise setting_error("max_tokens", "thinking needs more than 1,024 tokens. Raise it, or turn thinking off.")
    budget = max(min(budget, room * 7 // 8), _THINKING_TOKENS["low"])
    return chat.model_copy(update={"thinking": {"type": "enabled", "budget_tokens": budget}, "max_tokens": room})


def _google(settings: ModelSettings, endpoint: Endpoint) -> BaseChatModel:
    from langchain_google_genai import ChatGoogleGenerativeAI

    options = _common(settings, endpoint) | {"api_key": endpoint.key, "max_tokens": settings.max_tokens}
    # This client counts attempts, not retries.
    chat = ChatGoogleGenerativeAI(**options, vertexai=False, max_retries=1, require_finish_signal=True)
    if settings.thinking == "default":
        return chat
    if levels := _effort_levels(chat):
        nearest = levels[0] if settings.thinking == "off" else levels[-1]
        level = settings.thinking if settings.thinking in levels else nearest
        return chat.model_copy(update={"reasoning_effort": level})
    return chat.model_copy(update={"thinking_budget": _THINKING_TOKENS[settings.thinking]})


def _ollama(settings: ModelSettings, endpoint: Endpoint) -> BaseChatModel:
    from deepnode.providers.ollama_client import CheckedOllama

    return CheckedOllama(
        **_common(settings, endpoint),
        num_predict=settings.max_tokens,
        reasoning={"default": None, "off": False}.get(settings.thinking, settings.thinking),
        client_kwargs={"headers": {"Authorization": f"Bearer {endpoint.key}"}},
    )


def _effort_levels(chat: BaseChatModel) -> list[str]:
    return list((chat.profile or {}).get("reasoning_effort_levels") or [])


_BUILDERS: dict[str, Callable[[ModelSettings, Endpoint], BaseChatModel]] = {
    "openai": _openai,
    "openrouter": _openai,
    "openai_compatible": _openai,
    "anthropic": _anthropic,
    "google": _google,
    "ollama": _ollama,
}


def build_client(settings: ModelSettings, endpoint: Endpoint) -> BaseChatModel:
    chat = _BUILDERS[settings.provider](settings, endpoint)
    if settings.temperature is not None and getattr(chat, "temperature", None) is None:
        logger.warning("The model '%s' takes no temperature, so that setting is ignored.", settings.model)
    return chat
