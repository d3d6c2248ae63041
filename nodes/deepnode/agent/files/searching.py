"""`grep`: finds text in files and documents, and says what it could not search."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import regex

from deepnode.agent.files.finding import Finder
from deepnode.agent.files.workspace import Workspace
from deepnode.documents.errors import UnreadableError
from deepnode.documents.lines import Lines, lines_of
from deepnode.documents.markers import PLACE
from deepnode.documents.reading import is_web_page
from deepnode.plumbing.text import clip

OutputMode = Literal["content", "files_with_matches", "count"]

_MOST_MATCHES = 200
_MOST_CONTEXT = 20
# With this few matches, the lines around them cost less than the call that would read them.
_FEW_MATCHES, _USUAL_CONTEXT = 5, 2
_LINE_CHARACTERS = 500
_SKIPPED_NAMED = 10
_AS_EXPRESSION = "No line has that text. These match it as a regular expression:"


@dataclass
class _Found:
    path: str
    lines: Lines
    matches: dict[int, int]
    """By line: where its first match starts in the text."""


@dataclass
class _Reading:
    """One way to take the pattern."""

    note: str
    pattern: regex.Pattern[str]
    found: list[_Found] = field(default_factory=list)
    count: int = 0


def _readings(pattern: str, *, ignore_case: bool) -> list[_Reading]:
    """The strictest first."""
    literal, any_case = regex.escape(pattern), regex.IGNORECASE | regex.FULLCASE | regex.MULTILINE
    readings = [] if ignore_case else [_Reading("", regex.compile(literal))]
    readings.append(_Reading("" if ignore_case else "These match in another case:", regex.compile(literal, any_case)))
    if regex.search(r"[\\|^$*+?\[(]", pattern):
        with suppress(regex.error, RecursionError):
            readings.append(_Reading(_AS_EXPRESSION, regex.compile(pattern, any_case)))
    return readings


class Search:
    """Blocking. It gives the matches of the strictest reading of the pattern that has any."""

    def __init__(self, workspace: Workspace, finder: Finder, pattern: str, *, ignore_case: bool) -> None:
        self._workspace = workspace
        self._finder = finder
        self._readings = _readings(pattern, ignore_case=ignore_case)
        self._skipped: list[str] = []

    def report(self, mode: OutputMode, context: int | None) -> str:
        most = _MOST_MATCHES if mode == "content" else None
        for entry in self._finder:
            try:
                self._search(entry.path, most)
            except (OSError, UnreadableError) as error:
                cause = str(getattr(error, "strerror", None) or error).partition(". ")[0]
                self._skipped.append(f"{entry.path} ({cause})")
            # Under a looser reading, a later file may still hold a match for a stricter one.
            if most and self._readings[0].count > most:
                break
        best = self._readings[-1]
        if context is None:
            context = _USUAL_CONTEXT if best.count <= _FEW_MATCHES else 0
        shown = [_shown(each, mode, min(max(context, 0), _MOST_CONTEXT)) for each in best.found]
        lines = [best.note, *shown] if shown else ["No matches found"]
        if most and best.count > most:
            lines.append(f"[These are the first {most} matches. Narrow the search to see others.]")
        if self._finder.timed_out:
            lines.append("[The search ran out of time, so some files were not searched. Narrow the path.]")
        if self._skipped:
            more = len(self._skipped) - _SKIPPED_NAMED
            lines.append(f"[Skipped: {'; '.join(self._skipped[:_SKIPPED_NAMED])}{f'; {more} more' * (more > 0)}.]")
        return "\n".join(filter(None, lines))

    def _search(self, path: str, most: int | None) -> None:
        # A search must not show what a person would have been asked about.
        if self._workspace.mode("read", path) != "allow":
            raise UnreadableError("reading it needs an approval")
        content = self._workspace.readable(path)
        # A web page's text comes first, and then its markup.
        texts = [(path, lines_of(content, path))]
        texts += [(f"{path} (raw)", lines_of(content, ""))] if is_web_page(path) else []
        for place, reading in enumerate(self._readings):
            for title, lines in texts:
                if matches := self._matches(lines, reading.pattern, None if most is None else most + 1):
                    kept = dict(list(matches.items())[: None if most is None else max(most - reading.count, 0)])
                    reading.found += [_Found(title, lines, kept)] if kept else []
                    reading.count += len(matches)
                    del self._readings[place + 1 :]
                    return

    def _matches(self, lines: Lines, pattern: regex.Pattern[str], most: int | None) -> dict[int, int]:
        matches: dict[int, int] = {}
        try:
            for match in pattern.finditer(lines.text, concurrent=True, timeout=max(self._finder.seconds_left, 0.1)):
                if match.start() < len(lines.text):
                    matches.setdefault(lines.at(match.start()), match.start())
                if len(matches) == most:
                    break
        except TimeoutError:
            self._finder.timed_out = True
        return matches


def _shown(found: _Found, mode: OutputMode, context: int) -> str:
    if mode != "content":
        return f"{found.path}: {len(found.matches)}" if mode == "count" else found.path
    return "\n".join([f"{found.path}:", *_excerpts(found, context)])


def _excerpts(found: _Found, context: int) -> Iterator[str]:
    lines = found.lines
    wanted = {near for line in found.matches for near in range(max(line - context, 0), line + context + 1)}
    places = {lines.at(each.start()): each[0] for each in PLACE.finditer(lines.text, 0, max(found.matches.values()))}
    for line in sorted(each for each in wanted if each < lines.count):
        passed = [places.pop(start) for start in list(places) if start <= line]
        text = lines.between(line, line + 1).rstrip("\n")
        yield from (f"  {place}" for place in passed[-1:] if place != text)
        if len(text) > _LINE_CHARACTERS and line in found.matches:
            start = max(found.matches[line] - lines.start_of(line) - _LINE_CHARACTERS // 2, 0)
            text = f"…{text[start:]}" if start else text
        if line in found.matches or text.strip():
            yield f"  {line + 1}{':' if line in found.matches else '-'} {clip(text, _LINE_CHARACTERS)}"
