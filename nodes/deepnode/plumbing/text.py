"""Helpers that clean, shorten and format text."""

from collections.abc import Container
from itertools import chain, count
from pathlib import PurePosixPath
from typing import Any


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
