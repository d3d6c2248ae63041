"""Turns whatever a model replied into a message that can be stored and sent back to any provider."""

import json
import uuid
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, AnyMessage, ToolCall
from langchain_core.messages.tool import tool_call

from deepnode.agent.messages.history import WRITTEN_BY
from deepnode.agent.messages.think_tags import without_thinking
from deepnode.agent.tools.names import safe_name
from deepnode.plumbing.text import clip, well_formed
from deepnode.providers.endings import ran_out_of_tokens
from deepnode.providers.model import Model

UNREADABLE_CALLS = "unreadable_tool_calls"
"""In `response_metadata`: call id to the arguments that were not a JSON object."""
_CALL_BLOCKS = ("tool_use", "function_call")


def new_id() -> str:
    return uuid.uuid4().hex


def mark_cut_arguments(reply: AIMessage, chunks: Sequence[AIMessageChunk]) -> None:
    """LangChain completes half-streamed JSON, which would run a tool on half of its arguments."""
    if not chunks:
        return
    for call in (chunks[0] + list(chunks[1:])).tool_call_chunks:
        try:
            json.loads(call["args"] or "{}", strict=False)
        except (ValueError, RecursionError):
            reply.response_metadata.setdefault(UNREADABLE_CALLS, {})[call["id"]] = call["args"]


def tidy_reply(reply: AIMessage, model: Model, earlier: Sequence[AnyMessage]) -> AIMessage:
    used = {call["id"] for message in earlier if isinstance(message, AIMessage) for call in message.tool_calls}
    cut = reply.response_metadata.get(UNREADABLE_CALLS, {})
    calls: list[ToolCall] = []
    unreadable: dict[str, str] = {}
    for given in (*reply.tool_calls, *reply.invalid_tool_calls):
        # Some local servers give every call the same id, or none.
        call_id = given["id"] if given["id"] and given["id"] not in used else new_id()[:9]
        used.add(call_id)
        args: Any = cut.get(given["id"], given["args"])
        if not isinstance(args, dict):
            unreadable[call_id], args = clip(str(args), 200), {}
        calls.append(tool_call(name=safe_name(given["name"] or ""), args=_storable(args), id=call_id))

    if calls and ran_out_of_tokens(reply):
        # Some providers close a call's JSON where the tokens ran out.
        unreadable.setdefault(str(calls[-1]["id"]), "")
        calls[-1]["args"] = {}

    metadata = {key: value for key, value in reply.response_metadata.items() if key != UNREADABLE_CALLS}
    metadata[WRITTEN_BY] = model.origin
    if unreadable:
        metadata[UNREADABLE_CALLS] = well_formed(unreadable)
    content = well_formed(reply.content)
    is_changed = unreadable or [call["id"] for call in calls] != [call["id"] for call in reply.tool_calls]
    if is_changed and isinstance(content, list):
        # Clients rebuild these blocks from `tool_calls`; the old ones would be calls without a result.
        content = [block for block in content if isinstance(block, str) or block.get("type") not in _CALL_BLOCKS]
    return AIMessage(
        _without_think_tags(content),
        id=new_id(),
        tool_calls=calls,
        usage_metadata=reply.usage_metadata,
        response_metadata=metadata,
        additional_kwargs=well_formed(
            {key: value for key, value in reply.additional_kwargs.items() if key != "tool_calls"}
        ),
    )


def _without_think_tags(content: Any) -> Any:
    if isinstance(content, str):
        return without_thinking(content)
    text = str(AIMessage(content).text)
    if (answer := without_thinking(text)) == text:
        return content
    others = [block for block in content if isinstance(block, dict) and block.get("type") != "text"]
    place = next((index for index, block in enumerate(others) if block.get("type") in _CALL_BLOCKS), len(others))
    return [*others[:place], *([{"type": "text", "text": answer}] if answer.strip() else []), *others[place:]]


def _storable(value: Any) -> Any:
    """Checkpoints hold neither lone surrogates nor integers past 64 bits."""
    if isinstance(value, dict):
        return {well_formed(key): _storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_storable(item) for item in value]
    return str(value) if isinstance(value, int) and value.bit_length() > 63 else well_formed(value)
