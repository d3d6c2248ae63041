"""OpenAI's Responses protocol."""

import json
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from deepnode.conversations.live import Piece
from deepnode.http_common.access import Caller
from deepnode.publishing.branches import NO_WORDS
from deepnode.publishing.exchange import ClientMessage, Exchange
from deepnode.publishing.openai.delivery import Json, about_run, is_cut_short
from deepnode.publishing.openai.kept_responses import KeptResponses, chat_of_start
from deepnode.publishing.openai.requests import ModelRequest, Said, require_short_history, with_earlier_files
from deepnode.runs.service import Runs
from deepnode.spec.errors import InputError

_MOST_ITEMS = 10_000


class _Conversation(BaseModel):
    id: str


class _Text(BaseModel):
    format: dict[str, Any] | None = None


@dataclass(frozen=True)
class ReadRequest:
    message: ClientMessage
    input: list[tuple[str, str]]
    """What it adds to the response that it continues."""
    previous_run_id: str


class ResponseRequest(ModelRequest):
    input: str | list[dict[str, Any]]
    instructions: str | None = None
    previous_response_id: str | None = None
    conversation: str | _Conversation | None = None
    store: bool | None = None
    background: Literal[False] | None = None
    text: _Text | None = None

    def read(self, headers: Mapping[str, str], caller: Caller, runs: Runs, kept: KeptResponses) -> ReadRequest:
        """Blocking."""
        chat = self.conversation.id if isinstance(self.conversation, _Conversation) else self.conversation or ""
        given = list(self._messages(kept))
        if not given:
            raise InputError("input has no message. Send the user's text.")
        previous_id, previous = self.previous_response_id, None
        if previous_id and (first_chat := chat_of_start(previous_id)) is not None:
            chat = chat or first_chat
        elif previous_id:
            previous = kept.run_of(previous_id)
        previous_chat = previous.chat_id if previous and not previous.is_one_off else None
        if chat or previous_chat:
            given = _with_last_messages_joined(given)
        added = [(str(each.role), each.text or NO_WORDS) for each in given if each.content]
        instructions = [Said(role="system", content=self.instructions)] if self.instructions else []
        if not (previous and previous_id):
            return ReadRequest(self.message_of([*instructions, *given], headers, caller, chat), added, "")
        earlier = [
            Said.model_validate({"role": role, "content": text}) for role, text in kept.history_up_to(previous_id)
        ]
        sent = self.message_of([*instructions, *earlier, *given], headers, caller, chat)
        if sent.chat not in (None, previous_chat):
            raise InputError("previous_response_id belongs to another conversation. Leave one of the two out.")
        if not kept.starts_again(previous_id):
            sent = with_earlier_files(sent, list(runs.records.attachments(previous.id).items()))
        # A remembered conversation may have more turns than this chain, which so must not take its place.
        return ReadRequest(replace(sent, chat=previous_chat, is_whole=not previous_chat), added, previous.id)

    def _messages(self, kept: KeptResponses) -> Iterator[Said]:
        items = [{"role": "user", "content": self.input}] if isinstance(self.input, str) else self.input
        if len(items) > _MOST_ITEMS:
            raise InputError(f"input has more than {_MOST_ITEMS:,} items. Leave out the oldest.")
        referred = 0
        for place, item in enumerate(items):
            match item:
                case {"role": _}:
                    try:
                        yield Said.model_validate(item)
                    except ValidationError as error:
                        fault = error.errors()[0]
                        raise InputError(f"input.{place}.{fault['loc'][0]}: {fault['msg']}") from None
                case {"type": "reasoning"}:
                    pass
                case {"id": str(item_id)} if item.get("type") in ("item_reference", None):
                    if not item_id.startswith("rs_"):
                        text = kept.text_of(item_id)
                        require_short_history(referred := referred + len(text))
                        yield Said(role="assistant", content=text)
                case {"type": str(kind)} if kind != "message":
                    yield Said(role="tool")  # Another model's call, or its result.
                case _:
                    raise InputError(f"input.{place}: a message needs a role and content.")


def _with_last_messages_joined(given: list[Said]) -> list[Said]:
    """All input to a conversation is new, and an agent that remembers it reads only the last message."""
    new = list(takewhile(lambda each: each.role in ("user", "system", "developer"), reversed(given)))[::-1]
    users = [each for each in new if each.role == "user"]
    if len(users) < 2:
        return given
    joined = Said(role="user", content=[part for each in users for part in each.parts])
    return [*given[: -len(new)], *(each for each in new if each.role != "user"), joined]


@dataclass
class _Item:
    """The reply, or the progress, which clients show as a summary of reasoning."""

    id: str
    place: int
    is_reply: bool
    texts: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.texts)

    @property
    def address(self) -> Json:
        return {"item_id": self.id, "output_index": self.place, f"{'content' if self.is_reply else 'summary'}_index": 0}

    @property
    def part_event(self) -> str:
        return "response.content_part" if self.is_reply else "response.reasoning_summary_part"

    def text_event(self, step: str, **text: str) -> Json:
        if self.is_reply:
            return {"type": f"response.output_text.{step}", **self.address, **text, "logprobs": []}
        return {"type": f"response.reasoning_summary_text.{step}", **self.address, **text}

    def part(self) -> Json:
        if self.is_reply:
            return {"type": "output_text", "text": self.text, "annotations": []}
        return {"type": "summary_text", "text": self.text}

    def whole(self, status: str) -> Json:
        parts = [] if status == "in_progress" else [self.part()]
        if self.is_reply:
            return {"id": self.id, "type": "message", "role": "assistant", "status": status, "content": parts}
        return {"id": self.id, "type": "reasoning", "summary": parts}


class ResponseWording:
    def __init__(self, request: ResponseRequest, exchange: Exchange, name: str) -> None:
        self._request = request
        self._exchange = exchange
        self._name = name
        self._created_at = int(time.time())
        self._items: dict[str, _Item] = {}
        self._numbers = count()

    def opening(self) -> str:
        response = self._response("in_progress")
        return self._written(
            *({"type": f"response.{step}", "response": response} for step in ("created", "in_progress"))
        )

    def add(self, piece: Piece) -> str:
        is_reply, events = piece.kind == "text", []
        if not (is_reply or self._request.stream):
            return ""  # Many programs look for the answer in the first item.
        if (item := self._items.get(piece.kind)) is None:
            item = _Item(f"{'msg' if is_reply else 'rs'}_{self._name}", len(self._items), is_reply)
            self._items[piece.kind] = item
            events += [
                {"type": "response.output_item.added", "output_index": item.place, "item": item.whole("in_progress")},
                {"type": f"{item.part_event}.added", **item.address, "part": item.part()},
            ]
        item.texts.append(piece.text if is_reply else f"{piece.text}\n")
        return self._written(*events, item.text_event("delta", delta=item.texts[-1]))

    def ending(self, error: Json | None) -> str:
        if error:
            # OpenAI's clients raise for the nested form. Its reference gives the flat one.
            failure = {**error, "type": "error", "error": error}
            return self._written(failure, {"type": "response.failed", "response": self.whole(error)})
        response, events = self.whole(None), []
        for item, whole in zip(self._items.values(), response["output"], strict=True):
            events += [
                item.text_event("done", text=item.text),
                {"type": f"{item.part_event}.done", **item.address, "part": item.part()},
                {"type": "response.output_item.done", "output_index": item.place, "item": whole},
            ]
        return self._written(*events, {"type": f"response.{response['status']}", "response": response})

    def whole(self, error: Json | None) -> Json:
        if error:
            # The AI SDK repeats a request whose code it does not know for a client's fault.
            return {**self._response("failed"), "error": {**error, "code": "invalid_prompt"}}
        is_incomplete = is_cut_short(self._exchange)
        status = "incomplete" if is_incomplete else "completed"
        return {
            **self._response(status),
            "incomplete_details": {"reason": "max_output_tokens"} if is_incomplete else None,
            "output": [item.whole(status) for item in self._items.values()],
            "usage": self._usage(),
        }

    def _response(self, status: str) -> Json:
        request = self._request
        return {
            "id": f"resp_{self._name}",
            "object": "response",
            "created_at": self._created_at,
            "status": status,
            "model": request.model,
            "instructions": request.instructions,
            "previous_response_id": request.previous_response_id,
            "store": request.store is not False,
            "error": None,
            "incomplete_details": None,
            "output": [],
            "usage": None,
            "text": {"format": {"type": "text"}},
            "tools": [],
            "tool_choice": "auto",
            "parallel_tool_calls": True,
            "metadata": {},
            **about_run(self._exchange),
        }

    def _usage(self) -> Json | None:
        if (used := self._exchange.usage) is None:
            return None
        return {
            "input_tokens": used.input_tokens,
            "output_tokens": used.output_tokens,
            "total_tokens": used.total_tokens,
            "input_tokens_details": {
                "cached_tokens": used.cache_read_tokens,
                "cache_write_tokens": used.cache_write_tokens,
            },
            "output_tokens_details": {"reasoning_tokens": used.reasoning_tokens},
        }

    def _written(self, *events: Json) -> str:
        numbered = ({**event, "sequence_number": next(self._numbers)} for event in events)
        return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in numbered)
