"""A text in numbered lines. The file tools, search and the canvas all count them this way."""

import re
import sys
import threading
from array import array
from bisect import bisect_right

from cachetools import LRUCache

from deepnode.documents.reading import is_web_page, text_of
from deepnode.plumbing.content import Content
from deepnode.spec import limits

# A longer line counts as several, so that every part of it can be reached by a line's number.
_LINE = re.compile(r"[^\n]{1,1000}\n?|\n")


class Lines:
    """Lines are counted from 0."""

    def __init__(self, text: str) -> None:
        self.text = text.replace("\r\n", "\n").replace("\r", "\n")
        self._starts = array("I", (line.start() for line in _LINE.finditer(self.text)))
        self._starts.append(len(self.text))
        self.count = len(self._starts) - 1
        self.size = sys.getsizeof(self.text) + sys.getsizeof(self._starts)

    def between(self, first: int, end: int) -> str:
        return self.text[self._starts[min(first, self.count)] : self._starts[min(end, self.count)]]

    def start_of(self, line: int) -> int:
        return self._starts[line]

    def at(self, position: int) -> int:
        """The line that has this character."""
        return bisect_right(self._starts, position) - 1

    def end_within(self, first: int, characters: int) -> int:
        """The end of as many lines from `first` as fit, and of at least one."""
        return min(max(self.at(self._starts[first] + characters), first + 1), self.count)


_recent: LRUCache[tuple[str, bool], Lines] = LRUCache(100 * limits.MEGABYTE, lambda lines: lines.size)
_using = threading.Lock()


def lines_of(content: Content, name: str) -> Lines:
    """Blocking. A file is parsed once, however many of its pages are read. Raises an UnreadableError."""
    with _using:
        lines = _recent.get((content.digest, is_web_page(name)))
    if lines is None:
        loaded = content.read()
        lines = Lines(text_of(loaded, name))
        if lines.size <= _recent.maxsize:
            with _using:
                # Under the hash of what was read, as a file on disk may have changed meanwhile.
                _recent[Content.of(loaded).digest, is_web_page(name)] = lines
    return lines
