"""Translates between Pipelit's state and results, and ours."""

import mimetypes
from base64 import b64encode
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, convert_to_openai_messages

from deepnode.hosts.answers import answer_to_show
from deepnode.hosts.pipelit.settings import Settings

# Pipelit copies its state through Redis at each node.
_LARGEST_DATA_URL_BYTES = 2_000_000


def agent_state(state: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    # Pipelit's plain agent passes on a copy of its prompt with its messages.
    messages = [message for message in state.get("messages") or [] if message.id != "system_prompt_fallback"]
    # Not `_input_override`: Pipelit renders that a second time, and leaves it in the state for later nodes.
    if settings.input_text.strip():
        messages = [_as_input(settings.input_text)]
    elif messages and isinstance(messages[-1], AIMessage) and not messages[-1].tool_calls:
        # An earlier agent's answer. Providers refuse a request that ends with one, or continue its last sentence.
        messages[-1] = _as_input(str(messages[-1].text))
    elif not messages and any(settings.rendered[:1]):
        # The Run button and a schedule send no text: the prompt is the whole task.
        messages = [_as_input("Follow your instructions.")]
    return {
        "messages": messages,
        "user_context": state.get("user_context"),
        "execution_id": state.get("execution_id"),
        "node_outputs": settings.template_values(),
    }


def _as_input(text: str) -> HumanMessage:
    return HumanMessage(text, additional_kwargs={"timestamp": datetime.now(UTC).isoformat()})


def counted_usage(usage: Mapping[str, Any]) -> dict[str, Any]:
    """What Pipelit adds to its totals. It can add only numbers, and has no way to show an unknown cost."""
    return {key: value or 0 for key, value in usage.items() if not isinstance(value, dict)}


def _as_text(path: str, content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError:
        if len(content) > _LARGEST_DATA_URL_BYTES:
            return f"(This file has {len(content):,} bytes and is not text, so it is left out.)"
        kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
        return f"data:{kind};base64,{b64encode(content).decode()}"


def host_result(result: Mapping[str, Any], state: Mapping[str, Any]) -> dict[str, Any]:
    """Pipelit keeps ports as JSON."""
    ports = {
        "output": answer_to_show(result),
        "todos": result["todos"],
        "files": {path: _as_text(path, content) for path, content in result["files"].items()},
        "data": result["data"],
        "usage": result["usage"],
        "messages": convert_to_openai_messages(result["messages"]),
        "_messages": result["_messages"],
        "_token_usage": counted_usage(result["usage"]),
    }
    if result["_status"] == "waiting":
        # The question is the workflow's reply, even if more nodes follow.
        ports["_state_patch"] = {"output": "\n\n".join(map(str, filter(None, [state.get("output"), result["output"]])))}
    return ports
