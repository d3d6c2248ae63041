"""Puts MCP's results into LangChain's blocks, in forms that every provider takes."""

import json

from langchain_core.messages.content import ContentBlock, create_file_block, create_image_block, create_text_block
from mcp import types


def _binary(data: str, mime_type: str | None) -> ContentBlock:
    mime_type = mime_type or "application/octet-stream"
    create = create_image_block if mime_type.startswith("image/") else create_file_block
    return create(base64=data, mime_type=mime_type)


def _converted(block: types.ContentBlock) -> ContentBlock:
    if isinstance(block, types.TextContent):
        return create_text_block(block.text)
    if isinstance(block, types.ImageContent | types.AudioContent):
        return _binary(block.data, block.mime_type)
    if isinstance(block, types.ResourceLink):
        about = ", ".join(filter(None, [block.title or block.name, block.mime_type, block.description]))
        return create_text_block(f"[The result links to {block.uri} ({about})]")
    if isinstance(block.resource, types.TextResourceContents):
        return create_text_block(block.resource.text)
    return _binary(block.resource.blob, block.resource.mime_type)


def content_of(result: types.CallToolResult) -> list[ContentBlock]:
    """A server should repeat its structured content as text, but many leave it out or only sum it up."""
    content = [_converted(block) for block in result.content]
    if result.structured_content is not None and not _repeats(result.content, result.structured_content):
        content.append(create_text_block(json.dumps(result.structured_content, ensure_ascii=False)))
    return content


def _repeats(content: list[types.ContentBlock], structured: object) -> bool:
    texts = [block.text for block in content if isinstance(block, types.TextContent)]
    if not isinstance(structured, dict):
        return any(text in (structured, json.dumps(structured)) or _is_json(text) for text in texts)
    is_wrapper = set(structured) == {"result"}  # As the SDKs put around a plain value.
    return any(is_wrapper or text in structured.values() or _is_json(text) for text in texts)


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
