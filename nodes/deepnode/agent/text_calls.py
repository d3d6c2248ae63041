"""Finds the tool calls that a model wrote as text, because its server did not recognise them."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, InvalidToolCall, ToolCall
from langchain_core.messages.tool import invalid_tool_call, tool_call

from deepnode.agent.answer_text import without_thinking

_FIRST_TAG = re.compile(r"^[ \t]*<tool_call>", re.MULTILINE)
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


def with_text_calls(reply: AIMessage, offered: Collection[str]) -> AIMessage | None:
    """None when the reply is an answer. One that goes on after a call, or shows it in a code block, is about calls."""
    if reply.tool_calls or reply.invalid_tool_calls or not offered:
        return None
    text = without_thinking(str(reply.text)).strip()
    calls: list[ToolCall] = []
    broken: list[InvalidToolCall] = []
    if tag := _FIRST_TAG.search(text):
        before = text[: tag.start()]
        pieces = [piece.partition("</tool_call>") for piece in text[tag.end() :].split("<tool_call>")]
        if before.count("```") % 2 or any(after.strip() for *_, after in pieces):
            return None
        for inside, *_ in pieces:
            calls += (found := _calls_in(inside))
            name = next((name for name in offered if re.search(rf'[">=]{re.escape(name)}["<>\s]', inside)), "tool_call")
            broken += [] if found else [invalid_tool_call(name=name, args=inside.strip(), id=None)]
    else:
        for opening in _OPENINGS:
            text = text.removeprefix(opening)
        before, calls = "", _calls_in(text) if text.startswith(("{", "[")) else []
        if not calls or any(call["name"] not in offered for call in calls):
            return None
    changes = {"content": before.strip(), "tool_calls": calls, "invalid_tool_calls": broken}
    return reply.model_copy(update=changes)
