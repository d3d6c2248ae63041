"""Puts images into a request. Messages hold only their paths, so that conversations stay small."""

import base64
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AnyMessage, HumanMessage, ToolMessage

from deepnode.agent.files.workspace import Workspace
from deepnode.agent.history import IMAGES, aside
from deepnode.providers.model import Model
from deepnode.spec.documents import image_type

_NEWEST_IMAGES = 20
# Anthropic's limit is the lowest: 5 MB once encoded.
_LARGEST = 3_900_000


def has_images(messages: Sequence[AnyMessage]) -> bool:
    return any(message.response_metadata.get(IMAGES) for message in messages)


def _block(workspace: Workspace, path: str, model: Model) -> dict[str, Any]:
    try:
        content = workspace.read(path)
    except OSError:
        content = b""
    kind = image_type(content)
    if (model.chat.profile or {}).get("image_inputs") is False or "no_images" in model.quirks:
        why = "this model does not take images"
    elif kind is None or len(content) > _LARGEST:
        why = "it is larger than 3.9 MB" if kind else "it is gone"
    else:
        return {"type": "image", "base64": base64.b64encode(content).decode(), "mime_type": kind}
    return {"type": "text", "text": f"[The image {path} cannot be shown: {why}.]"}


def with_images(messages: Sequence[AnyMessage], workspace: Workspace, model: Model) -> list[AnyMessage]:
    """Blocking. An image from a tool follows the results as a user message, where every provider takes it."""
    shown = [path for message in messages for path in message.response_metadata.get(IMAGES, ())][-_NEWEST_IMAGES:]
    result: list[AnyMessage] = []
    waiting: list[Any] = []
    for index, message in enumerate(messages):
        blocks = [_block(workspace, path, model) for path in message.response_metadata.get(IMAGES, ()) if path in shown]
        if blocks and isinstance(message, HumanMessage):
            own = [{"type": "text", "text": message.content}] if isinstance(message.content, str) else message.content
            message = message.model_copy(update={"content": [*own, *blocks]})
        else:
            waiting += blocks
        result.append(message)
        if waiting and not any(isinstance(later, ToolMessage) for later in messages[index + 1 : index + 2]):
            result.append(aside([{"type": "text", "text": "The images that you read:"}, *waiting]))
            waiting = []
    return result
