"""What the wire formats have in common."""

import hashlib
import json
import re
from dataclasses import dataclass


class RefusedError(Exception):
    def __init__(self, message, status=400, body=None):
        super().__init__(message)
        self.status, self.body = status, body


def require(condition, message, status=400, body=None):
    if not condition:
        raise RefusedError(message, status, body)


@dataclass
class Dialect:
    """One request's side of the wire."""

    path: str
    headers: dict
    size: int
    service: str
    """Which service stands behind a format that several speak."""
    stream_type = "text/event-stream"


def digest(*parts):
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def check_schema(name, schema):
    """What OpenAI, Anthropic and LM Studio each ask of a tool's parameters."""
    require(schema.get("type") == "object", f"Invalid schema for function '{name}': it must have type 'object'")
    require("properties" in schema, f"Invalid schema for function '{name}': object schema missing properties")
    at_top = {"oneOf", "anyOf", "allOf", "enum", "const", "not"} & set(schema)
    require(not at_top, f"Invalid schema for function '{name}': it must not have {at_top} at the top level")
    for shape in schema["properties"].values():
        require(shape.get("type") != "array" or "items" in shape, f"In '{name}', array schema missing items")


def text_of(content):
    if isinstance(content, list):
        return "\n".join(block["text"] for block in content if "text" in block)
    return content or ""


def pieces(text):
    return [text[at : at + 4] for at in range(0, len(text), 4)]


def arguments(call):
    return call.args if isinstance(call.args, str) else json.dumps(call.args)


def sse(payload, event=None):
    return (f"event: {event}\n" if event else "") + f"data: {json.dumps(payload)}\n\n"


def check_conversation(turns, tools):
    """The rules that all providers share."""
    for name in [*tools, *(call.name for turn in turns for call in turn.calls)]:
        require(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name), f"invalid tool name {name!r}")
    require(len(set(tools)) == len(tools), "tool names must be unique")
    require(all(turn.role != "system" for turn in turns[1:]), "a system message must be the first and the only one")
    spoken = [turn for turn in turns if turn.role != "system"]
    require(spoken and spoken[0].role == "user", "the conversation must start with a user message")
    require(spoken[-1].role != "assistant", "the conversation must not end with an assistant message")
    unanswered = []
    for turn in spoken:
        if turn.role == "tool":
            require(turn.answers in unanswered, f"the tool result {turn.answers} follows no call")
            unanswered.remove(turn.answers)
            continue
        require(not unanswered, f"the tool calls {unanswered} have no result")
        require(turn.text.strip() or turn.calls, "a message must not be empty")
        unanswered = [call.id for call in turn.calls]
    require(not unanswered, f"the tool calls {unanswered} have no result")


def check_unique_ids(turns):
    ids = [call.id for turn in turns for call in turn.calls]
    require(all(ids) and len(set(ids)) == len(ids), "tool call ids must be unique")
