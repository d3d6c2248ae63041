"""What the model probably meant, when a path, a search or an edit finds nothing."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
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


def similar_paths(path: str, existing: Iterable[str]) -> list[str]:
    """The same name in another folder, case or ending, or else a path that is spelt almost alike."""
    paths, stem = list(islice(existing, _FILES_COMPARED)), PurePosixPath(path).stem.casefold()
    namesakes = [each for each in paths if PurePosixPath(each).stem.casefold() == stem]
    return namesakes[:_SHOWN] or get_close_matches(path, paths, _SHOWN, 0.8)


def similar_line(wanted: str, text: str) -> str:
    first = next((line for line in wanted.splitlines() if line.strip()), "")
    lines = [clip(line, 300) for line in text.splitlines()[:_LINES_COMPARED]]
    return next(iter(get_close_matches(clip(first, 300), lines, 1, 0.5)), "")


def line_tests(pattern: str) -> Iterator[LineTest]:
    """The readings of a search, strictest first: as it is, in any case, and as a regular expression."""
    yield lambda line: pattern in line
    folded = pattern.casefold()
    yield lambda line: folded in line.casefold()
    if regex.search(r"[\\|^$*+?\[(]", pattern):
        with suppress(regex.error, RecursionError):
            compiled = regex.compile(pattern, regex.IGNORECASE)
            yield lambda line: compiled.search(line, timeout=_LINE_SECONDS)
