"""Finds the tool calls that a model wrote as text, because its server did not recognise them."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, InvalidToolCall, ToolCall
from langchain_core.messages.tool import invalid_tool_call, tool_call

from deepnode.agent.messages.think_tags import without_thinking

_TAGGED = re.compile(r"<tool_call>\s*[{\[<]")
_OPENINGS = ("[TOOL_CALLS]", "<|python_tag|>")
_KEYS = {"name", "arguments", "parameters", "id", "type"}


def _as_call(value: Any) -> ToolCall | None:
    if not (isinstance(value, dict) and isinstance(value.get("name"), str) and set(value) <= _KEYS):
        return None
    arguments = value.get("arguments", value.get("parameters"))
    if isinstance(arguments, str):
        arguments = json.loads(arguments, strict=False)
    return tool_call(name=value["name"], args=arguments, id=None) if isinstance(arguments, dict) else None


def _calls_in(text: str) -> list[ToolCall]:
    """All of the text has to be one call, or a list of them."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text, strict=False)
        calls = [_as_call(each) for each in (value if isinstance(value, list) else [value])]
        return [call for call in calls if call] if all(calls) else []
    return []


def with_text_calls(reply: AIMessage, offered: Collection[str], earlier: Sequence[AnyMessage]) -> AIMessage | None:
    """None for an answer. A reply is that if it says anything else too, or only quotes a file, a page or the user."""
    text = without_thinking(str(reply.text)).strip()
    if reply.tool_calls or reply.invalid_tool_calls or not offered or not text.startswith(("<", "{", "[")):
        return None
    if any(text in message.text for message in earlier if not isinstance(message, AIMessage)):
        return None
    calls: list[ToolCall] = []
    broken: list[InvalidToolCall] = []
    if _TAGGED.match(text):
        pieces = [piece.partition("</tool_call>") for piece in text.split("<tool_call>")[1:]]
        if any(after.strip() for *_, after in pieces):
            return None
        for inside, *_ in pieces:
            calls += (found := _calls_in(inside))
            name = next((name for name in offered if re.search(rf'[">=]{re.escape(name)}["<>\s]', inside)), "tool_call")
            broken += [] if found else [invalid_tool_call(name=name, args=inside.strip(), id=None)]
    else:
        for opening in _OPENINGS:
            text = text.removeprefix(opening)
        calls = _calls_in(text)
        if not calls or any(call["name"] not in offered for call in calls):
            return None
    return reply.model_copy(update={"content": "", "tool_calls": calls, "invalid_tool_calls": broken})
