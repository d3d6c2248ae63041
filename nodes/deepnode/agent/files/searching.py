"""`grep`: finds text in files and documents, and says what it could not search."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import regex

from deepnode.agent.files.finding import Finder
from deepnode.agent.files.reading import text_at
from deepnode.agent.files.workspace import Workspace
from deepnode.documents.errors import UnreadableError
from deepnode.documents.excerpts import Query, matching_lines
from deepnode.documents.kinds import IS_BINARY, is_web_page
from deepnode.documents.reading import SHORT_TEXT_BYTES
from deepnode.plumbing.content import Content
from deepnode.plumbing.patterns import PatternTooHeavyError, syntax_fault
from deepnode.plumbing.readers.jobs import QUICK, CapError, JobError
from deepnode.plumbing.readers.pool import in_reader
from deepnode.plumbing.text import counted

OutputMode = Literal["content", "files_with_matches", "count"]

_MOST_MATCHES = 200
_MOST_CONTEXT = 20
# With this few matches, the lines around them cost less than the call that would read them.
_FEW_MATCHES, _USUAL_CONTEXT = 5, 2
_FILES_NAMED = 10
_SHORT_PHRASE = 200
_LONG_TEXT_SECONDS = 8
_AS_EXPRESSION = "No line has that text. These match it as a regular expression:"


@dataclass
class _Found:
    path: str
    count: int
    excerpts: list[str]


@dataclass
class _Reading:
    """One way to take the pattern."""

    note: str
    pattern: str
    flags: int
    is_expression: bool = False
    found: list[_Found] = field(default_factory=list)
    count: int = 0


def _readings(pattern: str, *, ignore_case: bool) -> list[_Reading]:
    """The strictest first."""
    literal, any_case = regex.escape(pattern), int(regex.IGNORECASE | regex.FULLCASE | regex.MULTILINE)
    readings = [] if ignore_case else [_Reading("", literal, 0)]
    readings.append(_Reading("" if ignore_case else "These match in another case:", literal, any_case))
    if regex.search(r"[\\|^$*+?\[(]", pattern):
        readings.append(_Reading(_AS_EXPRESSION, pattern, any_case, is_expression=True))
    return readings


def _first_of(files: list[str]) -> str:
    more = len(files) - _FILES_NAMED
    return "; ".join(files[:_FILES_NAMED]) + (f"; {more} more" if more > 0 else "")


class Search:
    """Blocking. It gives the matches of the strictest reading of the pattern that has any."""

    def __init__(
        self, workspace: Workspace, finder: Finder, pattern: str, *, ignore_case: bool, mode: OutputMode, context: int
    ) -> None:
        """With a negative context, it chooses one."""
        self._workspace = workspace
        self._finder = finder
        self._readings = _readings(pattern, ignore_case=ignore_case)
        self._mode = mode
        self._contexts = [0, _USUAL_CONTEXT] if context < 0 else [min(context, _MOST_CONTEXT)]
        self._skipped: list[str] = []
        self._binaries = 0
        self._guessed: list[str] = []
        self._refusal = ""

    def report(self) -> str:
        for entry in self._finder:
            try:
                self._search(entry.path)
            except (OSError, JobError) as error:
                cause = str(getattr(error, "strerror", None) or error).partition(". ")[0]
                if cause.startswith(IS_BINARY):
                    self._binaries += 1  # They have no text that could be missed, so their names would be noise.
                else:
                    self._skipped.append(f"{entry.path} ({cause})")
            # Under a looser reading, a later file may still hold a match for a stricter one.
            if self._is_full(self._readings[0]):
                break
        best = self._readings[-1]
        shown = [self._shown(each, are_few=best.count <= _FEW_MATCHES) for each in best.found]
        lines = [best.note, *shown] if shown else ["No matches found", self._refusal]
        return "\n".join(filter(None, [*lines, *self._remarks(best)]))

    def _is_full(self, reading: _Reading) -> bool:
        return self._mode == "content" and reading.count > _MOST_MATCHES

    def _shown(self, found: _Found, *, are_few: bool) -> str:
        if self._mode != "content":
            return f"{found.path}: {found.count}" if self._mode == "count" else found.path
        return f"{found.path}:\n{found.excerpts[-1 if are_few else 0]}"

    def _remarks(self, best: _Reading) -> Iterator[str]:
        if self._is_full(best):
            yield f"[These are the first {_MOST_MATCHES} matches. Narrow the search to see others.]"
        if self._finder.timed_out:
            yield "[The search ran out of time, so some files were not searched. Narrow the path.]"
        skipped = [_first_of(self._skipped), counted(self._binaries, "binary file") if self._binaries else ""]
        if any(skipped):
            yield f"[Skipped: {'; '.join(filter(None, skipped))}.]"
        if self._guessed:
            yield f"[Not UTF-8, so the encoding was guessed: {_first_of(self._guessed)}. read_file takes another.]"

    def _search(self, path: str) -> None:
        # A search must not show what a person would have been asked about.
        if self._workspace.mode("read", path) != "allow":
            raise UnreadableError("reading it needs an approval")
        content = self._workspace.readable(path)
        # A web page's text comes first, and then its markup.
        texts = [(path, text_at(path, content))]
        if guess := texts[0][1].guess:
            self._guessed.append(f"{path} as {guess}")
        texts += [(f"{path} (raw)", text_at(path, content, is_raw=True))] if is_web_page(path) else []
        for place, reading in enumerate(self._readings):
            if reading.is_expression and not self._can_be_tried(reading.pattern):
                del self._readings[place]
                return
            for title, text in texts:
                matches = self._matches(text.data, reading)
                if matches["count"]:
                    if matches["excerpts"] or self._mode != "content":
                        reading.found.append(_Found(title, **matches))
                    reading.count += matches["count"]
                    del self._readings[place + 1 :]
                    return

    def _can_be_tried(self, expression: str) -> bool:
        try:
            return not syntax_fault(expression)
        except PatternTooHeavyError as error:
            self._refusal = f"[It was not tried as a regular expression: {error}.]"
            return False

    def _matches(self, text: Content, reading: _Reading) -> Any:
        shown = max(_MOST_MATCHES - reading.count, 0) if self._mode == "content" else None
        query, is_short = Query(reading.pattern, reading.flags, shown, self._contexts), text.size <= SHORT_TEXT_BYTES
        if is_short and not reading.is_expression and len(reading.pattern) <= _SHORT_PHRASE:
            return matching_lines(text.read(), query)
        try:
            seconds = QUICK.seconds if is_short else _LONG_TEXT_SECONDS
            return in_reader(matching_lines, query, content=text, seconds=seconds).value
        except CapError as error:
            raise CapError(f"the pattern is too heavy for it, as {error}") from None
