"""A file's text in numbered lines, loaded a block at a time."""

from bisect import bisect_right

from deepnode.documents.lines import BLOCK_CHARACTERS, Lines, unpacked
from deepnode.plumbing.readers.spool import Spool


class Text:
    def __init__(self, data: Spool, blocks: list[tuple[int, int]], guess: str = "") -> None:
        """It takes what `in_blocks` makes, and the encoding if that was guessed."""
        self.data = data
        self.guess = guess
        self.count = blocks[-1][0]
        self._blocks = blocks

    def from_line(self, first: int, characters: int) -> Lines:
        """The lines from `first` on, counted from 0 again: those within the characters, and some more."""
        block = bisect_right(self._blocks, first, key=lambda each: each[0]) - 1
        # The first block may end at once, and each may be short by a line.
        end = min(block + 3 + 2 * characters // BLOCK_CHARACTERS, len(self._blocks) - 1)
        line, start = self._blocks[block]
        loaded = Lines(unpacked(self.data.between(start, self._blocks[end][1])))
        return Lines(loaded.between(first - line, loaded.count))
