"""Reads chat completions as servers really send them, and gives back what a server attached to its reply."""

import json
from collections.abc import Mapping
from typing import Any

Json = dict[str, Any]

ATTACHED = "attached"
"""In `additional_kwargs`: what the server put on its message and on each call, and wants back."""

_ON_MESSAGE = ("reasoning_content", "reasoning", "reasoning_details", "reasoning_opaque", "extra_content")
_STANDARD_ON_CALL = ("id", "index", "type", "function")


def _text_of(content: Any) -> str:
    """Mistral sends a list of thinking and text blocks."""
    if isinstance(content, list):
        return "".join(block.get("text", "") for block in content if block.get("type") == "text")
    return content or ""


def _is_whole(arguments: str) -> bool:
    try:
        return arguments.rstrip().endswith("}") and isinstance(json.loads(arguments), dict)
    except ValueError:
        return False


def _join_blocks(blocks: list[Json], more: list[Json]) -> None:
    """Consecutive pieces of text or thinking are one block, whose signature may come last."""
    for piece in more:
        last = blocks[-1] if blocks else {}
        key = next((key for key in ("text", "summary", "thinking") if last.get(key) is not None), None)
        if key is None or last.get("signature") or any(last.get(k) != piece.get(k) for k in ("type", "index")):
            blocks.append(dict(piece))
            continue
        if isinstance(last[key], list):
            _join_blocks(last[key], piece.get(key) or [])
        else:
            last[key] += piece.get(key) or ""
        last |= {name: value for name, value in piece.items() if value and name != key}


class Completion:
    """One reply, put together from the frames of a stream or from a single body."""

    def __init__(self) -> None:
        self.model = ""
        self.finish_reason: str | None = None
        self.refusal = ""
        self.has_frames = False
        self.ends_in_usage = False
        self.is_closing = False
        """Whether the last frame only ended a reply that had begun, or gave its usage after that."""
        self._usage: Json = {}
        self._blocks: list[Json] = []
        self._attached: Json = {}
        self._calls: list[Json] = []
        self._by_index: dict[int, Json] = {}

    def add(self, frame: Mapping[str, Any]) -> str:
        """Returns the frame's share of the answer."""
        choice = next(iter(frame.get("choices") or ()), None) or {}
        delta = choice.get("delta") or choice.get("message") or {}
        groq = frame.get("x_groq") or {}
        if error := frame.get("error") or choice.get("error") or groq.get("error"):
            raise ValueError(error)
        # Each report is the total so far.
        usage = frame.get("usage") or choice.get("usage") or groq.get("usage")
        self._usage = usage or self._usage
        self.model = frame.get("model") or self.model
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        self.refusal += delta.get("refusal") or ""
        self.is_closing = self.has_frames and bool(self.finish_reason) and not any(delta.values())
        self.has_frames = True
        self.ends_in_usage = bool(usage) and not (delta.get("content") or delta.get("tool_calls"))
        self._attach(delta)
        for piece in delta.get("tool_calls") or ():
            self._add_to_call(piece)
        if content := delta.get("content"):
            _join_blocks(self._blocks, content if isinstance(content, list) else [{"type": "text", "text": content}])
        return _text_of(content)

    def _attach(self, delta: Mapping[str, Any]) -> None:
        for name in _ON_MESSAGE:
            value = delta.get(name)
            if isinstance(value, str):
                self._attached[name] = self._attached.get(name, "") + value
            elif isinstance(value, list):
                _join_blocks(self._attached.setdefault(name, []), value)
            elif value:
                self._attached[name] = value

    def _add_to_call(self, piece: Mapping[str, Any]) -> None:
        """Servers leave `index` out or always send 0, and repeat, change or leave out the id and the name."""
        function, index = piece.get("function") or {}, piece.get("index")
        name, arguments = function.get("name") or "", function.get("arguments")
        arguments = arguments if isinstance(arguments, str) else "" if arguments is None else json.dumps(arguments)
        call = self._by_index.get(index) if index is not None else None
        if index is None or (call is None and not name):
            same_id = (each for each in reversed(self._calls) if piece.get("id") and each["id"] == piece["id"])
            call = next(same_id, self._calls[-1] if self._calls else None)
        if call is None or self._starts_another(call, piece.get("id"), name, arguments):
            call = {"id": None, "name": "", "arguments": "", "attached": {}}
            self._calls.append(call)
        if index is not None:
            self._by_index[index] = call
        call["id"] = call["id"] or piece.get("id")
        call["name"] += "" if name == call["name"] else name
        # Some servers open with "{}", and some close with all of the arguments once more.
        is_replaced = arguments.lstrip().startswith("{") and _is_whole(call["arguments"])
        call["arguments"] = arguments if is_replaced else call["arguments"] + arguments
        call["attached"] |= {key: value for key, value in piece.items() if value and key not in _STANDARD_ON_CALL}

    @staticmethod
    def _starts_another(call: Json, call_id: str | None, name: str, arguments: str) -> bool:
        if not (name and call["name"]):
            return False
        if call_id and call["id"] and call_id != call["id"]:
            return name != call["name"] or _is_whole(call["arguments"]) or not (call["arguments"] or arguments)
        is_repeat = name == call["name"] and bool(call_id) and arguments in ("", call["arguments"])
        return _is_whole(call["arguments"]) and not is_repeat

    @property
    def text(self) -> str:
        return _text_of(self._blocks)

    @property
    def calls(self) -> list[Json]:
        return [
            {"id": call["id"], "name": call["name"], "args": call["arguments"] or "{}", "index": index}
            for index, call in enumerate(self._calls)
        ]

    @property
    def attached(self) -> Json:
        has_thinking = any(block.get("type") != "text" for block in self._blocks)
        message = self._attached | ({"content": self._blocks} if has_thinking else {})
        on_calls = [call["attached"] for call in self._calls]
        return {"message": message, "calls": on_calls} if message or any(on_calls) else {}

    @property
    def usage(self) -> Json:
        usage = dict(self._usage)
        if usage:
            # xAI and Gemini count reasoning in the total alone.
            rest = (usage.get("total_tokens") or 0) - (usage.get("prompt_tokens") or 0)
            usage["completion_tokens"] = max(usage.get("completion_tokens") or 0, rest)
        return usage

    @property
    def bill(self) -> float | None:
        """OpenRouter's charge. With the user's own key, the upstream provider charges its part separately."""
        if not isinstance(cost := self._usage.get("cost"), int | float):
            return None
        upstream = (self._usage.get("cost_details") or {}).get("upstream_inference_cost") or 0
        return float(cost + (upstream if self._usage.get("is_byok") else 0))


def reattach(sent: Json, attached: Mapping[str, Any]) -> None:
    sent |= attached.get("message", {})
    for call, more in zip(sent.get("tool_calls") or (), attached.get("calls", ()), strict=False):
        call |= more


def bridged(messages: list[Json]) -> list[Json]:
    """Mistral's models, wherever they are served, refuse a user message straight after a tool result."""
    result: list[Json] = []
    for message in messages:
        if message["role"] == "user" and result and result[-1]["role"] == "tool":
            result.append({"role": "assistant", "content": "I have the results."})
        result.append(message)
    return result
