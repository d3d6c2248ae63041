"""Text as people really save it, and as storage and providers can carry it."""

import codecs
import re
from collections.abc import Container
from itertools import chain, count
from pathlib import PurePosixPath
from typing import Any

# UTF-32 comes first: its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NEVER_IN_TEXT = re.compile(r"[\x00-\x07\x0e-\x19]")


def detect_encoding(content: bytes) -> str | None:
    """The encoding of a text file, or None for a binary one."""
    for encoding in _candidates(content):
        try:
            text = content.decode(encoding)
        except UnicodeError:
            continue
        # A stray control character does not make a file binary.
        allowed = int(encoding == "utf-8") + min(len(text), 4096) // 500
        if len(_NEVER_IN_TEXT.findall(text, 0, 4096)) <= allowed:
            return encoding
    return None


def _candidates(content: bytes) -> list[str]:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if content.startswith(mark):
            return [encoding]
    if content.startswith(b"%PDF-"):
        return []
    # Without a mark, UTF-16 shows as a zero in every other byte of Latin text.
    head = content[:400]
    for zeros, encoding in ((head[1::2], "utf-16-le"), (head[::2], "utf-16-be")):
        if zeros.count(0) > len(zeros) / 2:
            return [encoding]
    return ["utf-8", "cp1252"]


def decode_text(content: bytes) -> str | None:
    encoding = detect_encoding(content)
    return content.decode(encoding) if encoding else None


def well_formed(value: Any) -> Any:
    """Replaces lone surrogates, which JSON and shells let through but UTF-8 cannot hold."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {well_formed(key): well_formed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [well_formed(item) for item in value]
    return value


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def unique_name(name: str, taken: Container[str]) -> str:
    """`a.txt`, or if that is taken, `a-2.txt`."""
    path = PurePosixPath(name)
    names = chain([name], (f"{path.stem}-{copy}{path.suffix}" for copy in count(2)))
    return next(candidate for candidate in names if candidate not in taken)
