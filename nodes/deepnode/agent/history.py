"""Pure functions over lists of messages: pairing, size, and a plain transcript."""

import json
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolCall, ToolMessage

from deepnode.agent.answer_text import answer_of

BYTES_PER_TOKEN = 3.5
_MESSAGE_TOKENS = 5
_MEDIA_TOKENS = 1000
_MEDIA_BLOCKS = ("image", "image_url", "file", "audio", "video", "document")

IMAGES = "images"
"""In `response_metadata`: the paths of the images that go with a message."""

NOT_RUN = "Not run: the turn ended before this call started."
OUTCOME_UNKNOWN = (
    "Outcome unknown: this call was cut off while it ran. It may or may not have taken effect, "
    "so check before you repeat it."
)


def error_result(call: ToolCall, text: str) -> ToolMessage:
    return ToolMessage(text, tool_call_id=call["id"], name=call["name"], status="error")


def paired(
    messages: Sequence[AnyMessage], explain: Callable[[AIMessage, int], str] = lambda _reply, _place: NOT_RUN
) -> list[AnyMessage]:
    """Every tool call followed by its one result, as providers insist. `explain` words a missing one."""
    result: list[AnyMessage] = []
    for index, message in enumerate(messages):
        if isinstance(message, ToolMessage):
            continue
        result.append(message)
        if not isinstance(message, AIMessage) or not message.tool_calls:
            continue
        answers: dict[str | None, ToolMessage] = {}
        for position in range(index + 1, len(messages)):
            later = messages[position]
            if isinstance(later, AIMessage):
                break
            if isinstance(later, ToolMessage):
                answers.setdefault(later.tool_call_id, later)
        for place, call in enumerate(message.tool_calls):
            result.append(answers.get(call["id"]) or error_result(call, explain(message, place)))
    return result


def aside(content: Any) -> HumanMessage:
    """A user message that is ours. It is in one request, and never saved."""
    return HumanMessage(content, response_metadata={"aside": True})


def without_tools(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Tool calls and results as plain text, for a request with no tools: some providers refuse them there."""
    result: list[AnyMessage] = []
    for is_result, group in groupby(messages, lambda message: isinstance(message, ToolMessage)):
        if is_result:
            result.append(aside(transcript(list(group))))
            continue
        for message in group:
            if isinstance(message, AIMessage) and message.tool_calls:
                calls = "; ".join(f"{call['name']} {call['args']}" for call in message.tool_calls)
                text = f"{message.text}\n(I used tools: {calls})".strip()
                message = AIMessage(text, response_metadata=message.response_metadata)
            result.append(message)
    return result


def without_media(message: AnyMessage) -> AnyMessage:
    if isinstance(message, AIMessage) or isinstance(message.content, str):
        return message
    kinds = [block.get("type") for block in message.content if isinstance(block, dict)]
    notes = [f"[{kind} content left out: the model does not take it]" for kind in kinds if kind != "text"]
    return message.model_copy(update={"content": "\n".join([str(message.text), *notes]).strip()}) if notes else message


def text_tokens(text: str) -> int:
    """An estimate that needs no tokenizer. Counting bytes keeps it fair for other scripts than Latin."""
    return int((len(text) if text.isascii() else len(text.encode(errors="replace"))) / BYTES_PER_TOKEN)


def message_tokens(message: AnyMessage) -> int:
    tokens = _MESSAGE_TOKENS + text_tokens(str(message.text))
    tokens += _MEDIA_TOKENS * len(message.response_metadata.get(IMAGES, ()))
    if isinstance(message.content, list):
        blocks = [block for block in message.content if isinstance(block, dict)]
        tokens += sum(_MEDIA_TOKENS for block in blocks if block.get("type") in _MEDIA_BLOCKS)
        tokens += sum(text_tokens(str(block.get("thinking", ""))) for block in blocks)
    if isinstance(message, AIMessage):
        tokens += sum(_MESSAGE_TOKENS + text_tokens(call["name"] + str(call["args"])) for call in message.tool_calls)
    return tokens


def transcript(messages: Sequence[AnyMessage]) -> str:
    entries = []
    for message in messages:
        if isinstance(message, AIMessage):
            entries += [f"Assistant: {text}"] if (text := answer_of(message)) else []
            entries += [
                f"Assistant called {call['name']}: {json.dumps(call['args'], ensure_ascii=False, default=str)}"
                for call in message.tool_calls
            ]
        elif isinstance(message, ToolMessage):
            entries.append(f"Result of {message.name or 'the tool'}: {message.text}")
        else:
            entries.append(f"{'User' if isinstance(message, HumanMessage) else 'Note'}: {message.text}")
    return "\n\n".join(entries)
