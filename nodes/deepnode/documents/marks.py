"""How a document's text shows what plain text cannot. Every format uses the same marks."""

import re
from collections.abc import Iterable, Sequence

NOT_CALCULATED = "[not calculated]"
"""Follows a formula that was saved without its result."""

_DIGITS_AND_SIGNS = "0123456789+-\N{MINUS SIGN}=()"
_RAISED = str.maketrans(_DIGITS_AND_SIGNS, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans(_DIGITS_AND_SIGNS, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")
# These mean the same on the line, where a search finds them.
_RAISED_BY_CUSTOM = re.compile(r"st|nd|rd|th|[®™©°ºª*†‡]+")
_MERGED_CHARACTERS = 40


def _around(text: str, before: str, after: str) -> str:
    """Each line is marked by itself, since a search may show only one. Spaces stay outside the mark."""
    lines = ((line, line.strip()) for line in text.split("\n"))
    return "\n".join(line.replace(words, f"{before}{words}{after}", 1) if words else line for line, words in lines)


def struck(text: str) -> str:
    return _around(text, "~~", "~~")


def hidden(text: str) -> str:
    return _around(text, "[Hidden: ", "]")


def deleted(text: str) -> str:
    return f"[Deleted in a tracked change: {text}]" if text.strip() else ""


def raised(text: str) -> str:
    if _RAISED_BY_CUSTOM.fullmatch(text.strip()):
        return text
    return _around(text, "^(", ")") if text.strip().strip(_DIGITS_AND_SIGNS) else text.translate(_RAISED)


def lowered(text: str) -> str:
    return _around(text, "_(", ")") if text.strip().strip(_DIGITS_AND_SIGNS) else text.translate(_LOWERED)


def not_shown(kind: str, detail: str = "") -> str:
    detail = " ".join(detail.split())
    return f"[{kind}, not shown: {detail}]" if detail else f"[{kind}, not shown]"


def with_reading(base: str, reading: str) -> str:
    return f"{base}({reading})" if reading else base


def tick_box(is_ticked: bool) -> str:
    return "☒" if is_ticked else "☐"


def merged(text: str) -> str:
    """For each further cell that a merged one covers. A bare copy would be counted twice in a sum."""
    start = text[:_MERGED_CHARACTERS].strip()
    return start and f"[merged: {start}{'…' if len(text.rstrip()) > _MERGED_CHARACTERS else ''}]"


def table_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(' '.join(cell.split()).replace('|', '¦') for cell in cells)} |"


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the head."""
    lines = [table_row(row) for row in rows]
    if len(rows) > 1:
        lines.insert(1, table_row(["---"] * len(rows[0])))
    return "\n".join(lines)
