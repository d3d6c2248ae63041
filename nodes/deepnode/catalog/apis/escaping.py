"""Keeps a value inside its path segment, header or field. What cannot be kept there is refused, and never mended."""

import re
import string
import unicodedata
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from deepnode.kit import as_text

# Proxies and frameworks decode a path once more, or fold its characters, before they split it.
_LEAVES_A_SEGMENT = re.compile(r"[/\\\x00-\x1f\x7f]|%[0-9a-fA-F]{2}|\.\.|^[.\s]*$|^\s|\s$|^\.?;")
_KEPT_IN_A_HEADER = string.punctuation.replace("%", "") + " "


class UnsendableError(ValueError):
    """Its message says what the value must be like, and does not repeat it."""


def plain(value: Any) -> str:
    if isinstance(value, list | dict | None):
        raise UnsendableError("it has to be a text or a number")
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value)


def leaves_its_segment(text: str) -> bool:
    return bool(_LEAVES_A_SEGMENT.search(unicodedata.normalize("NFKC", text)))


def segment(value: Any) -> str:
    text = plain(value)
    if leaves_its_segment(text):
        raise UnsendableError(
            "it is one part of a path, so it cannot be empty, start or end with a space, or hold a slash, '..' or a "
            "%-escape"
        )
    return quote(text, safe="")


def in_url(value: str, before: str) -> str:
    return quote(value, safe="") if "?" in before else segment(value)


def in_header(value: Any, _before: str = "") -> str:
    """A header is ASCII, so other letters are %-escaped as UTF-8, and so is `%` itself."""
    text = plain(value)
    if not text or text != text.strip() or re.search(r"[\x00-\x1f\x7f]", text):
        raise UnsendableError("it is sent as a header, so it has to be one line, with no space at either end")
    return quote(text, safe=_KEPT_IN_A_HEADER)


def joined(items: list[Any], separator: str) -> str:
    texts = list(map(plain, items))
    if any(separator in text for text in texts):
        raise UnsendableError(f"an item of it cannot hold '{separator}'")
    return separator.join(texts)


def form_pairs(name: str, value: Any, *, numbers_items: bool = False) -> Iterator[tuple[str, str]]:
    """For a query or a form. What is inside an object stays under its name, as in `address[city]`."""
    if isinstance(value, dict):
        for key, item in value.items():
            if not key or set("[]") & set(key):
                raise UnsendableError("a key in it cannot be empty, or hold a square bracket")
            yield from form_pairs(f"{name}[{key}]", item, numbers_items=True)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            is_numbered = numbers_items or isinstance(item, list | dict)
            yield from form_pairs(f"{name}[{index}]" if is_numbered else name, item, numbers_items=True)
    elif value is not None:
        yield name, plain(value)
