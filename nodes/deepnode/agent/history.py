"""Pure functions over lists of messages: pairing, size, and a plain transcript."""

import json
from collections.abc import Callable, Sequence

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolCall, ToolMessage

from deepnode.agent.answer_text import answer_of

BYTES_PER_TOKEN = 3.5
_MESSAGE_TOKENS = 5
_MEDIA_TOKENS = 1000
_MEDIA_BLOCKS = ("image", "image_url", "file", "audio", "video", "document")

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
