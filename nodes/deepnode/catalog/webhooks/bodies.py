"""A delivery's bytes as text, fields and files."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from email.message import Message as MimeHeaders
from typing import Any
from urllib.parse import parse_qsl

from deepnode import InputError
from deepnode.catalog.webhooks.multipart import Part, parts_of
from deepnode.kit import check_attachment_sizes, clip, decode_text, decoded, known_encoding, unique_name

FORM = "application/x-www-form-urlencoded"

_DEEPEST = 64
# A browser fills a field of this name with the charset that it has used.
_CHARSET_FIELD = "_charset_"
# `curl -d` calls anything a form, also a sentence or a URL.
_REAL_FORM = re.compile(r"[\w%+*.~\[\]-]+=\S*")


@dataclass(frozen=True)
class Body:
    text: str
    fields: Any
    """What JSON or a form holds. For any other body, its text."""
    files: Mapping[str, bytes] = field(default_factory=dict)

    @classmethod
    def of_fields(cls, fields: Mapping[str, Any], files: Mapping[str, bytes] | None = None) -> "Body":
        return cls(json.dumps(fields, ensure_ascii=False), fields, files or {})

    def at(self, *path: str) -> Any:
        """None if it has no such field."""
        value = self.fields
        for name in path:
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def text_at(self, *path: str) -> str:
        value = self.at(*path)
        return str(value) if isinstance(value, str | int) else ""


def read_body(content: bytes, content_type: str) -> Body:
    """Raises an InputError for one that is not what its type says."""
    described = _described(content_type)
    kind, charset = described.get_content_type(), described.get_content_charset("")
    if kind == "multipart/form-data":
        return _multipart_form(parts_of(content, described.get_boundary("")), charset)
    if kind.startswith("multipart/"):
        raise InputError(f"A body of the type {clip(kind, 60)} cannot be read. Send multipart/form-data, JSON or text.")
    text = decode_text(content, charset)
    if text is None:
        raise InputError(
            "The body does not look like text. If it is, name its charset in Content-Type. "
            "Send a file in a multipart form."
        )
    if text.strip() and ("json" in kind or (kind == FORM and text.lstrip().startswith(("{", "[")))):
        return Body(text, _from_json(text))
    if kind == FORM and "=" in text:
        form = _encoded_form(content, charset)
        return form if _REAL_FORM.fullmatch(text.strip()) else Body(text, form.fields)
    return Body(text, text)


def _described(content_type: str) -> MimeHeaders:
    headers = MimeHeaders()
    headers["content-type"] = content_type
    return headers


def _from_json(text: str) -> Any:
    try:
        return _shallow(json.loads(text, parse_constant=str), _DEEPEST)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The body is not valid JSON: {clip(str(error), 200)}.") from None


def _shallow(value: Any, levels: int) -> Any:
    if isinstance(value, dict | list):
        if not levels:
            raise ValueError(f"it is nested more than {_DEEPEST} levels deep")
        for each in value.values() if isinstance(value, dict) else value:
            _shallow(each, levels - 1)
    return value


def _encoded_form(content: bytes, charset: str) -> Body:
    # Latin-1 keeps each byte as it is, until the charset is known.
    pairs = parse_qsl(content.decode("latin-1"), keep_blank_values=True, encoding="latin-1")
    raw = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in pairs]
    charset = _charset_of_form(raw, charset)
    fields = _grouped((_text(name, charset), _text(value, charset)) for name, value in raw)
    # GitHub and Slack put their JSON into a form's only field.
    if list(fields) == ["payload"] and isinstance(inner := fields["payload"], str) and re.match(r'\s*\{\s*"', inner):
        return Body(inner, _from_json(inner))
    return Body.of_fields(fields)


def _multipart_form(parts: list[Part], charset: str) -> Body:
    charset = _charset_of_form([(part.name, part.filename or part.content) for part in parts], charset)
    pairs, files = [], dict[str, bytes]()
    for part in parts:
        if part.filename is None or not (part.filename or part.content):  # The second is a file field left empty.
            value = _text(part.content, _described(part.content_type).get_content_charset(charset))
        else:
            name = re.split(r"[/\\]", _text(part.filename, charset))[-1]
            value = unique_name(name if name.strip(". ") else "file", files)
            files[value] = part.content
            check_attachment_sizes((name, len(content)) for name, content in files.items())
        pairs.append((_text(part.name, charset), value))
    return Body.of_fields(_grouped(pairs), files)


def _charset_of_form(pairs: list[tuple[bytes, bytes]], declared: str) -> str:
    """One for all of its fields. Empty for UTF-8."""
    if named := declared or dict(pairs).get(_CHARSET_FIELD.encode(), b"").decode("latin-1"):
        return named
    found = decoded(b" ".join(piece for pair in pairs for piece in pair))
    return found.guess if found else ""


def _text(content: bytes, charset: str) -> str:
    return decode_text(content, charset if charset and known_encoding(charset) else "utf-8") or ""


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """A name that is repeated has a list."""
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return {name: each[0] if len(each) == 1 else each for name, each in values.items() if name != _CHARSET_FIELD}
