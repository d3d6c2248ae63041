"""Puts MCP's results into forms that the adapter and every provider take."""

import json

from mcp import types
from pydantic import AnyUrl


def _convertible(block: types.ContentBlock) -> types.ContentBlock:
    if isinstance(block, types.AudioContent):
        sound = types.BlobResourceContents(uri=AnyUrl("audio:"), blob=block.data, mimeType=block.mimeType)
        return types.EmbeddedResource(type="resource", resource=sound)
    if isinstance(block, types.ResourceLink):
        about = ", ".join(filter(None, [block.title or block.name, block.mimeType, block.description]))
        return types.TextContent(type="text", text=f"[The result links to {block.uri} ({about})]")
    return block


def readable(result: types.CallToolResult) -> types.CallToolResult:
    """A server should repeat its structured content as text, but many leave it out or only sum it up."""
    content = [_convertible(block) for block in result.content]
    if result.structuredContent is not None and not _repeats(content, result.structuredContent):
        content.append(types.TextContent(type="text", text=json.dumps(result.structuredContent, ensure_ascii=False)))
    return result.model_copy(update={"content": content})


def _repeats(content: list[types.ContentBlock], structured: dict[str, object]) -> bool:
    texts = [block.text for block in content if isinstance(block, types.TextContent)]
    is_wrapper = set(structured) == {"result"}  # As the SDKs put around a plain value.
    return any(is_wrapper or text in structured.values() or _is_json(text) for text in texts)


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
