"""Gemini: aliases that hide the model's generation, raw JSON Schemas, and prompts that are blocked."""

import re
from typing import Any

from google.genai import types
from langchain_core.language_models import BaseChatModel
from langchain_core.outputs import ChatGenerationChunk
from langchain_google_genai import ChatGoogleGenerativeAI

from deepnode.providers.connections import HttpxTransport
from deepnode.providers.endings import blocked_prompt
from deepnode.providers.failures import ProviderError
from deepnode.providers.families.base import THINKING_TOKENS, Family, Lesson, effort_for, effort_levels, recast
from deepnode.providers.settings import ModelSettings
from deepnode.spec.services import Endpoint

# LangChain reads a model's generation from its name, and the aliases all stand for the third or a later one.
_ALIAS = re.compile(r"gemini-[a-z-]+-latest$")
_ANY_THIRD_GENERATION = "gemini-3"


def _takes_levels(model: str) -> bool:
    return bool(_ALIAS.search(model) or re.search(r"gemini-([3-9]|\d\d)", model))


class Gemini(ChatGoogleGenerativeAI):
    def _prepare_request(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        if not _ALIAS.search(self.model):
            return super()._prepare_request(*args, **kwargs)
        numbered = self.model_copy(update={"model": _ANY_THIRD_GENERATION})
        return {**numbered._prepare_request(*args, **kwargs), "model": self.model}

    def _format_tools(self, tools: Any = None, functions: Any = None) -> list[Any] | None:
        """LangChain's conversion turns nullable types and free objects into strings."""
        if not tools or not all(isinstance(tool, dict) and "function" in tool for tool in tools):
            return super()._format_tools(tools, functions)
        declarations = [
            types.FunctionDeclaration(
                name=each["name"], description=each.get("description"), parameters_json_schema=each.get("parameters")
            )
            for each in (tool["function"] for tool in tools)
        ]
        return [types.Tool(function_declarations=declarations)]

    def _raise_if_stream_incomplete(self, chunks: list[ChatGenerationChunk]) -> None:
        if not any(blocked_prompt(chunk.message) for chunk in chunks):
            super()._raise_if_stream_incomplete(chunks)


class Google(Family):
    def build(self, settings: ModelSettings, endpoint: Endpoint) -> BaseChatModel:
        chat = Gemini(
            model=settings.model,
            base_url=endpoint.root,
            api_key=endpoint.key,
            max_tokens=settings.max_tokens,
            additional_headers=settings.headers,
            # With a transport the SDK uses httpx, and not aiohttp, which knows no SOCKS proxy.
            client_args={"transport": HttpxTransport(endpoint.url), "params": endpoint.query},
            vertexai=False,
            max_retries=1,  # This client counts attempts, not retries.
            require_finish_signal=True,
        )
        changes: dict[str, Any] = {"temperature": settings.temperature}
        if settings.thinking != "default" and _takes_levels(settings.model):
            off = "minimal" if effort_levels(chat) or "lite" in settings.model else "low"
            changes["reasoning_effort"] = effort_for(settings, chat, off)
        elif settings.thinking != "default":
            changes["thinking_budget"] = THINKING_TOKENS[settings.thinking]
        return chat.model_copy(update=changes)

    def adopt(self, chat: Any) -> BaseChatModel:
        if type(chat) is not ChatGoogleGenerativeAI:
            return super().adopt(chat)
        ours = recast(chat, Gemini)
        if _ALIAS.search(chat.model) and "temperature" not in chat.model_fields_set:
            ours.temperature = None
        return ours

    def address(self, chat: Any) -> str:
        return str(chat.base_url or "https://generativelanguage.googleapis.com")

    def lesson(self, chat: Any, failure: ProviderError) -> Lesson | None:
        if failure.is_about(r"thinking.level.*minimal|minimal.*not supported"):
            return Lesson({"reasoning_effort": "low"})
        return super().lesson(chat, failure)


FAMILY = Google()
