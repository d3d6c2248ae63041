"""OpenAI's client, made to suit both of OpenAI's APIs and the other servers that speak them."""

from collections.abc import AsyncIterator
from typing import Any

from langchain_core.messages import AIMessageChunk, BaseMessage, message_chunk_to_message
from langchain_core.messages.tool import default_tool_parser
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI
from langchain_openai.chat_models.base import _create_usage_metadata
from openai import AsyncOpenAI, AsyncStream
from pydantic import Field, InstanceOf

from deepnode.providers.families.completions import ATTACHED, Completion, Json, bridged, reattach
from deepnode.providers.prices import BILLED

# Arguments of the SDK's `create` that are not part of the body, and the request options that they stand for.
_OPTIONS = {"extra_headers": "headers", "extra_query": "params", "extra_body": "extra_json", "timeout": "timeout"}


class _PlainFrames:
    """Sends the payload and streams each frame as the dicts that they are.

    The SDK would check the one against its types and build a model of the other, which LangChain would undo.
    """

    def __init__(self, client: AsyncOpenAI) -> None:
        self._client = client

    @property
    def with_raw_response(self) -> object:
        return self._client.chat.completions.with_raw_response

    async def create(self, **body: Any) -> AsyncStream[object]:
        options: Any = {option: value for name, option in _OPTIONS.items() if (value := body.pop(name, None))}
        options["security"] = {"bearer_auth": True}  # Never the admin key, which the SDK reads from the environment.
        return await self._client.post(
            "/chat/completions", body=body, options=options, cast_to=object, stream=True, stream_cls=AsyncStream[object]
        )


class OpenAIClient(ChatOpenAI):
    is_openrouter: bool = False
    reply_limit_name: str = "max_completion_tokens"
    """Most other servers know `max_tokens` alone, and ignore or refuse this name."""
    pads_reasoning: bool = False
    """DeepSeek and Kimi want `reasoning_content` also on messages that another model wrote."""
    sends_reasoning_back: bool = True
    absent_urls: set[str] = Field(default_factory=set, exclude=True)
    """Where the server was asked for a model's window, and has no such page."""
    completion: InstanceOf[Completion] | None = Field(None, exclude=True)
    """Set on the copy that reads one stream."""

    def _get_request_payload(self, input_: Any, *, stop: list[str] | None = None, **kwargs: Any) -> Json:
        payload = super()._get_request_payload(input_, stop=stop, **kwargs)
        if "input" in payload:
            _drop_unbacked_ids(payload["input"])
            return _sent_as_they_are(payload, "input")
        if "max_completion_tokens" in payload:
            payload[self.reply_limit_name] = payload.pop("max_completion_tokens")
        messages: list[BaseMessage] = self._convert_input(input_).to_messages()
        for sent, message in zip(payload["messages"], messages, strict=True):
            sent.pop("name", None)  # Groq and Mistral refuse it.
            if self.sends_reasoning_back:
                reattach(sent, message.additional_kwargs.get(ATTACHED, {}))
        payload["messages"] = bridged(payload["messages"])
        for sent in payload["messages"]:
            if self.pads_reasoning and sent["role"] == "assistant":
                sent["reasoning_content"] = sent.get("reasoning_content") or " "
        if self.is_openrouter and "anthropic/" in self.model_name:
            payload["extra_body"] = {"cache_control": {"type": "ephemeral"}, **(payload.get("extra_body") or {})}
        return _sent_as_they_are(payload, "messages")

    async def _astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[ChatGenerationChunk]:
        completion, root = Completion(), self.root_async_client
        is_the_sdks = isinstance(root, AsyncOpenAI) and self.async_client is root.chat.completions
        frames = _PlainFrames(root) if is_the_sdks else self.async_client
        reader = self.model_copy(update={"completion": completion, "async_client": frames})
        async for chunk in ChatOpenAI._astream(reader, *args, **kwargs):
            yield chunk
        if completion.has_frames:
            yield ChatGenerationChunk(message=self._closing(completion, ""))

    def _convert_chunk_to_generation_chunk(self, chunk: Json, *args: Any, **kwargs: Any) -> ChatGenerationChunk | None:
        if self.completion is None:
            return super()._convert_chunk_to_generation_chunk(chunk, *args, **kwargs)
        text = self.completion.add(chunk)
        if self.completion.is_closing:
            return None
        # LangChain would make up an id for each chunk, and then replace it with the reply's.
        return ChatGenerationChunk(message=AIMessageChunk(content=text, id=None))

    def _create_chat_result(self, response: Any, generation_info: Json | None = None) -> ChatResult:
        body = response if isinstance(response, dict) else response.model_dump(warnings=False)
        completion = Completion()
        completion.add(body)
        if not body.get("choices"):
            raise ValueError("Unexpected response, with no choices.")
        whole: Any = message_chunk_to_message(self._closing(completion, completion.text))
        # A chunk completes JSON that was cut, which would run a tool on half of its arguments.
        written = [{"id": c["id"], "function": {"name": c["name"], "arguments": c["args"]}} for c in completion.calls]
        whole.tool_calls, whole.invalid_tool_calls = default_tool_parser(written)
        return ChatResult(generations=[ChatGeneration(message=whole)])

    def _closing(self, completion: Completion, text: str) -> AIMessageChunk:
        """All of a reply that is not streamed as it comes."""
        metadata = {
            "model_provider": "openai",
            "model_name": completion.model,
            # Some servers give no finish reason. A last frame that holds usage alone shows the end as well.
            "finish_reason": completion.finish_reason or ("stop" if completion.ends_in_usage else None),
            BILLED: completion.bill if self.is_openrouter else None,
        }
        extras = {ATTACHED: completion.attached, "refusal": completion.refusal}
        return AIMessageChunk(
            content=text,
            chunk_position="last",  # Otherwise LangChain adds an empty chunk that says so.
            tool_call_chunks=completion.calls,
            usage_metadata=_create_usage_metadata(completion.usage) if completion.usage else None,
            response_metadata={key: value for key, value in metadata.items() if value is not None},
            additional_kwargs={key: value for key, value in extras.items() if value},
        )


def _sent_as_they_are(payload: Json, messages_key: str) -> Json:
    """The SDK walks through every message and tool, at half of a long run's CPU time. It skips `extra_body`."""
    moved = {messages_key: payload[messages_key]}
    # For a reply with a format, the SDK reads the tools itself.
    if payload.get("tools") and not payload.keys() & {"response_format", "text_format"}:
        moved["tools"] = payload["tools"]
    return payload | {key: [] for key in moved} | {"extra_body": (payload.get("extra_body") or {}) | moved}


def _drop_unbacked_ids(items: list[Json]) -> None:
    """A call that names its item is refused unless the reasoning that led to it comes too."""
    has_reasoning = False
    for item in items:
        if item.get("type") == "function_call" and not has_reasoning:
            item.pop("id", None)
        elif item.get("type") != "function_call" and item.get("role") != "assistant":
            has_reasoning = item.get("type") == "reasoning"
