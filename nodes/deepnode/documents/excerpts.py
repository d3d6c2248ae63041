"""The job of `grep` on one text: the lines that match, as they are shown."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import regex

from deepnode.documents.lines import Lines, unpacked
from deepnode.documents.markers import PLACE
from deepnode.plumbing.text import clip

_LINE_CHARACTERS = 500


class Query(NamedTuple):
    pattern: str
    flags: int
    shown: int | None
    """How many matching lines to show. One more is counted. With None, all are counted and none is shown."""
    contexts: list[int]
    """The numbers of lines around a match, for each of which an excerpt is made."""


def matching_lines(data: bytes, query: Query) -> dict[str, Any]:
    pattern, text = regex.compile(query.pattern, query.flags), unpacked(data)
    if not pattern.search(text, concurrent=True):
        return {"count": 0, "excerpts": []}
    lines = Lines(text)
    if query.shown is None:
        return {"count": sum(1 for _ in _matches(lines, pattern)), "excerpts": []}
    matches = list(islice(_matches(lines, pattern), query.shown + 1))
    kept = dict(matches[: query.shown])
    excerpts = ["\n".join(_excerpt(lines, kept, context)) for context in query.contexts] if kept else []
    return {"count": len(matches), "excerpts": excerpts}


def _matches(lines: Lines, pattern: regex.Pattern[str]) -> Iterator[tuple[int, int]]:
    """Each line that has a match, and where its first one starts in the text."""
    next_line_start = 0
    for match in pattern.finditer(lines.text, concurrent=True):
        if next_line_start <= match.start() < len(lines.text):
            line = lines.at(match.start())
            next_line_start = lines.start_of(line + 1)
            yield line, match.start()


def _excerpt(lines: Lines, matches: dict[int, int], context: int) -> Iterator[str]:
    wanted = {near for line in matches for near in range(max(line - context, 0), line + context + 1)}
    places = [(lines.at(each.start()), each[0]) for each in PLACE.finditer(lines.text, 0, max(matches.values()))]
    passed = 0
    for line in sorted(each for each in wanted if each < lines.count):
        text = lines.between(line, line + 1).rstrip("\n")
        passed, before = bisect_right(places, line, key=lambda place: place[0]), passed
        if passed > before and (place := places[passed - 1][1]) != text:
            yield f"  {clip(place, _LINE_CHARACTERS)}"
        if len(text) > _LINE_CHARACTERS and line in matches:
            start = max(matches[line] - lines.start_of(line) - _LINE_CHARACTERS // 2, 0)
            text = f"…{text[start:]}" if start else text
        if line in matches or text.strip():
            yield f"  {line + 1}{':' if line in matches else '-'} {clip(text, _LINE_CHARACTERS)}"
