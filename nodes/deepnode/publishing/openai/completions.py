"""OpenAI's chat completions."""

import json
import time
import uuid
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, Field

from deepnode.conversations.live import Piece
from deepnode.publishing.exchange import Exchange
from deepnode.publishing.openai.chat_programs import answer_to_chore
from deepnode.publishing.openai.delivery import Json, about_run, is_cut_short
from deepnode.publishing.openai.requests import ModelRequest, Said


class _StreamOptions(BaseModel):
    include_usage: bool = False


class CompletionRequest(ModelRequest):
    messages: list[Said] = Field(min_length=1)
    stream_options: _StreamOptions | None = None
    n: Literal[1] | None = None
    response_format: dict[str, Any] | None = None

    def answer_to_chore(self, headers: Mapping[str, str]) -> str | None:
        is_alone = sum(each.role in ("user", "assistant") for each in self.messages) == 1
        return answer_to_chore(headers, self.messages[-1].text.lstrip(), looks_like_one=is_alone and not self.stream)


class CompletionWording:
    """Its events have no names, since a named one breaks OpenAI's own client."""

    def __init__(self, request: CompletionRequest, exchange: Exchange) -> None:
        self._head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": request.model}
        self._has_usage = bool(request.stream_options and request.stream_options.include_usage)
        self._exchange = exchange
        self._said: dict[str, list[str]] = {"content": []}

    def opening(self) -> str:
        return self._chunk({"role": "assistant", "content": ""})

    def add(self, piece: Piece) -> str:
        field, text = ("content", piece.text) if piece.kind == "text" else ("reasoning_content", f"{piece.text}\n")
        self._said.setdefault(field, []).append(text)
        return self._chunk({field: text})

    def ending(self, error: Json | None) -> str:
        if error:
            return f"data: {json.dumps({'error': error})}\n\n"
        last = self._chunk({}, self._finish_reason(), **about_run(self._exchange))
        usage = self._chunk(None, usage=self._usage()) if self._has_usage and self._exchange.usage else ""
        return f"{last}{usage}data: [DONE]\n\n"

    def whole(self, error: Json | None) -> Json:
        body = {**self._head, "object": "chat.completion", **about_run(self._exchange)}
        if error:
            message = {"role": "assistant", "content": error["message"]}
            return {**body, "choices": [{"index": 0, "message": message, "finish_reason": "error"}], "error": error}
        message = {"role": "assistant", **{field: "".join(texts) for field, texts in self._said.items()}}
        choice = {"index": 0, "message": message, "finish_reason": self._finish_reason()}
        return {**body, "choices": [choice], "usage": self._usage()}

    def _chunk(self, delta: dict[str, str] | None, finish: str | None = None, **more: Any) -> str:
        choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
        return f"data: {json.dumps({**self._head, 'object': 'chat.completion.chunk', 'choices': choices, **more})}\n\n"

    def _finish_reason(self) -> str:
        return "length" if is_cut_short(self._exchange) else "stop"

    def _usage(self) -> Json | None:
        if (used := self._exchange.usage) is None:
            return None
        return {
            "prompt_tokens": used.input_tokens,
            "completion_tokens": used.output_tokens,
            "total_tokens": used.total_tokens,
            "prompt_tokens_details": {"cached_tokens": used.cache_read_tokens},
            "completion_tokens_details": {"reasoning_tokens": used.reasoning_tokens},
        }
