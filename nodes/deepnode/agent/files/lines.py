"""A file's text as the file tools show it: in lines that fit a page."""

import errno
import mimetypes
import sys
import threading
from array import array
from bisect import bisect_right
from itertools import accumulate

from cachetools import LRUCache
from deepagents.backends.protocol import ReadResult
from deepagents.backends.utils import slice_read_response

from deepnode.documents.formats import is_pdf, pdf_text
from deepnode.spec import limits
from deepnode.spec.content import Content
from deepnode.spec.text import decode_text


def binary_file(path: str, content: bytes) -> OSError:
    kind = mimetypes.guess_type(path)[0] or "unknown type"
    return OSError(errno.EINVAL, f"it is a binary file ({kind}, {len(content):,} bytes), not text")


def lines_of(path: str, content: bytes, page_characters: int) -> list[str]:
    """Long lines are broken: the tool pages by line, so the end of one longer than a page would be out of reach."""
    try:
        text = pdf_text(content) if is_pdf(content) else decode_text(content)
    except ValueError as error:
        raise OSError(errno.EINVAL, str(error)) from None
    if text is None:
        raise binary_file(path, content)
    width = page_characters // 2
    return [line[at : at + width] for line in text.splitlines() for at in range(0, len(line) or 1, width)]


class Pages:
    def __init__(self, lines: list[str], page_characters: int) -> None:
        self._text = "\n".join(lines)
        self._starts = array("I", accumulate((len(line) + 1 for line in lines), initial=0))
        self._page_characters = page_characters
        self.size = sys.getsizeof(self._text) + sys.getsizeof(self._starts)

    def read(self, offset: int, limit: int) -> ReadResult:
        text, starts, first, total = self._text, self._starts, max(offset, 0), len(self._starts) - 1
        if limit <= 0 or not text or text.isspace():
            return slice_read_response({"content": text, "encoding": "utf-8"}, offset, limit)
        if first >= total:
            return ReadResult(error=f"Line offset {first} exceeds file length ({total} lines)")
        end = min(first + limit, bisect_right(starts, starts[first] + self._page_characters) - 1)
        return ReadResult(
            file_data={"content": text[starts[first] : starts[end]], "encoding": "utf-8"},
            total_lines=total,
            start_line=first + 1,
            end_line=end,
            next_offset=end if end < total else None,
        )


_recent: LRUCache[tuple[str, int], Pages] = LRUCache(100 * limits.MEGABYTE, lambda pages: pages.size)
_using = threading.Lock()


def pages_of(path: str, content: Content, page_characters: int) -> Pages:
    """A long file is loaded and split once, however many of its pages are read."""
    key = (content.digest, page_characters)
    with _using:
        pages = _recent.get(key)
    if pages is None:
        loaded = content.read()
        pages = Pages(lines_of(path, loaded, page_characters), page_characters)
        if pages.size <= _recent.maxsize:
            with _using:
                # Under the hash of what was read, as a file on disk may have changed meanwhile.
                _recent[Content.of(loaded).digest, page_characters] = pages
    return pages
