"""A rich message as plain text. It is a tree of blocks, and a kind that is not known here still gives its words."""

from collections.abc import Iterator
from typing import Any

_WORDS = ("label", "summary", "text", "expression", "alternative_text", "blocks", "items", "cells", "caption", "credit")
_MEDIA = ("photo", "video", "animation", "audio", "voice_note", "document", "map")


def mentions_in(part: Any) -> Iterator[str | int]:
    """Whom it mentions, by a user name in lower case or by an id."""
    match part:
        case {"type": "mention", "username": str(username)}:
            yield username.removeprefix("@").lower()
        case {"type": "text_mention", "user": {"id": int(user_id)}}:
            yield user_id
        case dict() | list():
            for inner in part.values() if isinstance(part, dict) else part:
                yield from mentions_in(inner)


def rich_text(part: Any, between: str = "") -> str:
    if isinstance(part, list):
        return between.join(map(rich_text, part))
    if not isinstance(part, dict):
        return part if isinstance(part, str) else ""
    pieces = [f"[A {part['type']}, which was left out]"] if part.get("type") in _MEDIA else []
    for key in (key for key in _WORDS if part.get(key)):
        if key == "cells":
            pieces.append("\n".join(rich_text(row, " | ") for row in part[key]))
        else:
            pieces.append(rich_text(part[key], "\n" if key in ("blocks", "items") else ""))
    return " ".join([*pieces, *([f"({part['url']})"] if part.get("url") else [])])
