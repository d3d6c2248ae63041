"""What the model probably meant, when a path, a search or an edit finds nothing."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import islice
from pathlib import PurePosixPath

import regex

from deepnode.spec.text import clip

_FILES_COMPARED = 2000
_LINES_COMPARED = 2000
_SHOWN = 3
_LINE_SECONDS = 0.1

LineTest = Callable[[str], object]


@dataclass
class NearMiss:
    """What the backend tells the agent about one call, past deepagents' tools, which pass on text alone."""

    is_mistake: bool = False
    paths: list[str] = field(default_factory=list)
    note: str = ""


near_miss: ContextVar[NearMiss] = ContextVar("near_miss")


def similar_paths(path: str, existing: Iterable[str]) -> list[str]:
    """The same name in another folder, case or ending, or else a path that is spelt almost alike."""
    paths, stem = list(islice(existing, _FILES_COMPARED)), PurePosixPath(path).stem.casefold()
    namesakes = [each for each in paths if PurePosixPath(each).stem.casefold() == stem]
    return namesakes[:_SHOWN] or get_close_matches(path, paths, _SHOWN, 0.8)


def similar_line(wanted: str, text: str) -> str:
    first = next((line for line in wanted.splitlines() if line.strip()), "")
    lines = [clip(line, 300) for line in text.splitlines()[:_LINES_COMPARED]]
    return next(iter(get_close_matches(clip(first, 300), lines, 1, 0.5)), "")


def line_tests(pattern: str) -> Iterator[tuple[str, LineTest]]:
    """The readings of a search, strictest first, each with what the model is told of it."""
    yield "", lambda line: pattern in line
    folded = pattern.casefold()
    yield "These match in another case:", lambda line: folded in line.casefold()
    if regex.search(r"[\\|^$*+?\[(]", pattern):
        with suppress(regex.error, RecursionError):
            compiled = regex.compile(pattern, regex.IGNORECASE)
            yield (
                "No line has that text. These match it as a regular expression:",
                lambda line: compiled.search(line, timeout=_LINE_SECONDS),
            )
