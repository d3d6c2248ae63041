"""A text in numbered lines. The file tools, search and the canvas all count them this way."""

import re
from array import array
from bisect import bisect_right

from deepnode.plumbing.readers.jobs import Output

BLOCK_CHARACTERS = 16_000
# A longer line counts as several, so that every part of it can be reached by a line's number.
_LINE = re.compile(r"[^\n]{1,1000}\n?|\n")


class Lines:
    """Lines are counted from 0."""

    def __init__(self, text: str) -> None:
        self.text = text.replace("\r\n", "\n").replace("\r", "\n")
        self._starts = array("I", (line.start() for line in _LINE.finditer(self.text)))
        self._starts.append(len(self.text))
        self.count = len(self._starts) - 1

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


def packed(text: str) -> bytes:
    """A text on its way to or from a reader. A damaged file can give half of a surrogate pair."""
    return text.encode(errors="surrogatepass")


def unpacked(data: bytes) -> str:
    return data.decode(errors="surrogatepass")


def in_blocks(lines: Lines) -> Output:
    """The packed text, with the line and the byte at which each block of whole lines starts, and the last ends."""
    data, blocks, first = bytearray(), [(0, 0)], 0
    while first < lines.count:
        end = lines.end_within(first, BLOCK_CHARACTERS)
        data += packed(lines.between(first, end))
        blocks.append((end, len(data)))
        first = end
    return Output(bytes(data), blocks)
