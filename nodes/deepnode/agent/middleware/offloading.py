"""What a tool returns that does not belong in the context is saved as a file: long text, images and other data."""

import asyncio
import base64
import binascii
import json
import mimetypes
from collections.abc import Mapping
from typing import Any

from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import ToolMessage

from deepnode.agent.execution.context import current_scope
from deepnode.agent.files.paths import RESULTS
from deepnode.agent.messages.history import IMAGES
from deepnode.agent.middleware.base import Capability, Middleware, ToolHandler, ToolOutcome, result_of, with_result
from deepnode.agent.middleware.retries import ModelChoice
from deepnode.documents.images import image_type
from deepnode.plumbing.tokens import text_tokens

_MOST_TOKENS = 20_000
_FEWEST_TOKENS = 250
_PREVIEW_CHARACTERS = 2000
IS_PREVIEW = "is_preview"
"""In `response_metadata`: the whole result is in a file."""


def result_tokens(models: ModelChoice) -> int:
    """The most that one tool result may take of the context."""
    return max(min(models.current(current_scope.get()).context_window // 4, _MOST_TOKENS), _FEWEST_TOKENS)


def preview(text: str, path: str, tokens: int) -> str:
    shown = min(_PREVIEW_CHARACTERS, tokens)
    return (
        f"{text[: shown * 3 // 4]}\n[…]\n{text[-(shown // 4) :]}\n\n"
        f"[Only the start and end are shown. All {len(text):,} characters are in {path}; use read_file.]"
    )


def _data_of(block: Mapping[str, Any]) -> bytes | None:
    try:
        return base64.b64decode(block["base64"] + "==") if "base64" in block else None
    except (binascii.Error, TypeError, ValueError):
        return None


def _flattened(result: ToolMessage, stem: str) -> dict[str, Any]:
    """Blocking. Few providers take anything but text in a result, so images go the way of attached ones."""
    lines, images = [], []
    for place, block in enumerate(result.content_blocks, 1):
        fields: Mapping[str, Any] = block
        if (data := _data_of(fields)) is not None:
            kind = image_type(data) or fields.get("mime_type") or "unknown type"
            path = f"{stem}-{place}{mimetypes.guess_extension(kind) or '.bin'}"
            current_scope.get().execution.workspace.keep(path, data)
            images += [path] if image_type(data) else []
            lines.append(f"[The result has a file ({kind}, {len(data):,} bytes), which is saved as {path}.]")
        elif "text" in fields:
            lines.append(str(fields["text"]))
        elif str(fields.get("url")).startswith("http"):
            lines.append(f"[The result links to {fields['url']}]")
        else:
            lines.append(json.dumps(fields.get("value", fields), ensure_ascii=False, default=str))
    marks = {**result.response_metadata, IMAGES: images} if images else result.response_metadata
    return {"content": "\n".join(lines), "response_metadata": marks}


class Offloading(Middleware):
    def __init__(self, models: ModelChoice) -> None:
        self._models = models

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        outcome, name = await handler(request), request.tool_call["name"]
        result, limit = result_of(outcome), result_tokens(self._models)
        if result is None or name == "read_file":
            return outcome
        text, stem = str(result.text), f"{RESULTS}/{name}-{current_scope.get().tool_use.key[-10:]}"
        if isinstance(result.content, list):
            changes = await asyncio.to_thread(_flattened, result, stem)
            outcome, text = with_result(outcome, **changes), changes["content"]
        if text_tokens(text) <= limit:
            return outcome
        await asyncio.to_thread(current_scope.get().execution.workspace.keep, f"{stem}.txt", text.encode())
        marks = {**(result_of(outcome) or result).response_metadata, IS_PREVIEW: True}
        return with_result(outcome, content=preview(text, f"{stem}.txt", limit), response_metadata=marks)


def offloading(models: ModelChoice) -> Capability:
    return Capability(middleware=Offloading(models))
