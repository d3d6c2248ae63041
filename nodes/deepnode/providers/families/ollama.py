"""Ollama: a window that the server chooses, text that it would drop silently, and what its client leaves out."""

import json
from collections.abc import AsyncIterator
from typing import Any

import httpx
from langchain_core.exceptions import IncompleteStreamError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk
from langchain_ollama import ChatOllama

from deepnode.providers.connections import HttpxTransport
from deepnode.providers.failures import ProviderError
from deepnode.providers.families.base import Family, Lesson, recast
from deepnode.providers.settings import ModelSettings
from deepnode.spec.services import Endpoint

# What Ollama chooses by itself on a machine with little video memory. Tools and one file can fill it.
_SMALLEST_DEFAULT = 4096
_USABLE_WINDOW = 16_384


class Ollama(ChatOllama):
    async def _acreate_chat_stream(
        self, messages: list[BaseMessage], stop: list[str] | None = None, **kwargs: Any
    ) -> AsyncIterator[Any]:
        """Past the SDK's own types, which have no `truncate` and drop the inside of a tool's nested arguments."""
        body = self._chat_params(messages, stop, **{**kwargs, "reasoning": self.reasoning})
        for sent, message in zip(body["messages"], messages, strict=True):
            if sent["role"] == "tool" and message.name:
                sent["tool_name"] = message.name
        body = {key: value for key, value in body.items() if value is not None} | {"truncate": False}
        async for part in await self._async_client._request(dict, "POST", "/api/chat", json=body, stream=True):
            for call in part.get("message", {}).get("tool_calls") or ():
                # LangChain would decode any argument that looks like JSON, such as the text of a JSON file.
                call["function"]["arguments"] = json.dumps(call["function"].get("arguments") or {})
            yield part

    def _aiterate_over_stream(
        self, messages: list[BaseMessage], stop: list[str] | None = None, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        # A model may think without being asked to, and its thinking has to go back with its calls.
        return super()._aiterate_over_stream(messages, stop, **{**kwargs, "reasoning": True})

    def _raise_if_stream_incomplete(self, chunks: list[ChatGenerationChunk]) -> None:
        # LangChain's own check does not know Ollama's `done`.
        if not any(chunk.message.response_metadata.get("done") for chunk in chunks):
            raise IncompleteStreamError


async def _loaded_window(chat: ChatOllama) -> int:
    running = (await chat._async_client.ps()).models
    return next((each.context_length or 0 for each in running if each.model in (chat.model, f"{chat.model}:latest")), 0)


class OllamaFamily(Family):
    window_fix = "set the agent's 'context_window' to 64000, as Ollama advises for agents."

    def build(self, settings: ModelSettings, endpoint: Endpoint) -> BaseChatModel:
        return Ollama(
            model=settings.model,
            base_url=endpoint.root.removesuffix("/v1"),  # People paste the address of its OpenAI route.
            temperature=settings.temperature,
            num_predict=settings.max_tokens,
            reasoning={"default": None, "off": False}.get(settings.thinking, settings.thinking),
            client_kwargs={
                "headers": {**settings.headers, "Authorization": f"Bearer {endpoint.key}"},
                "params": httpx.QueryParams(endpoint.query),
            },
            async_client_kwargs={"transport": HttpxTransport(endpoint.url)},
        )

    def adopt(self, chat: Any) -> BaseChatModel:
        return recast(chat, Ollama) if type(chat) is ChatOllama else super().adopt(chat)

    def address(self, chat: Any) -> str:
        return str(chat.base_url or "http://localhost:11434")

    def lesson(self, chat: Any, failure: ProviderError) -> Lesson | None:
        if failure.is_about(r"think value .* is not supported"):
            return Lesson(
                {"reasoning": True}, f"The model '{chat.model}' has no levels of thinking, so it just thinks."
            )
        return super().lesson(chat, failure)

    def assumed_window(self, chat: Any) -> int | None:
        return int(chat.num_ctx or _USABLE_WINDOW)

    async def ask_window(self, chat: Any) -> int | None:
        """Only a loaded model shows its window, and a request with no messages loads one."""
        if chat.num_ctx:
            return int(chat.num_ctx)
        client = chat._async_client
        if chat.model.endswith("cloud") or "ollama.com" in self.address(chat):
            facts = (await client.show(chat.model)).modelinfo or {}
            return next((int(size) for key, size in facts.items() if key.endswith(".context_length")), None)
        if (window := await _loaded_window(chat)) >= _USABLE_WINDOW:
            return window
        await client.chat(chat.model, [])
        if (window := await _loaded_window(chat)) == _SMALLEST_DEFAULT:
            await client.chat(chat.model, [], options={"num_ctx": _USABLE_WINDOW})
            window = await _loaded_window(chat)
        return window or None

    def with_window(self, chat: Any, window: int) -> BaseChatModel:
        return super().with_window(chat.model_copy(update={"num_ctx": window}), window)


FAMILY = OllamaFamily()
