"""A DOC's characters with their formatting, as [MS-DOC] lays them out."""

import struct
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from deepnode.documents.other_formats.compound_files import number_at

# Where the file's header has the place and size of each table.
_STYLES, _CHARACTER_PAGES, _PARAGRAPH_PAGES, _FONTS, PIECES = 0xA2, 0xFA, 0x102, 0x112, 0x1A2
# The codes of a character's properties.
DELETED, FORM_DATA, STRUCK, HIDDEN, HEIGHT, TWICE_STRUCK = 0x0800, 0x0806, 0x0837, 0x083C, 0x2A48, 0x2A53
_STYLE, FONT, DATA_OFFSET, SYMBOL = 0x4A30, 0x4A4F, 0x6A03, 0x6A09
_SHORT_CODES = {0x41: DELETED, 0x57: STRUCK, 0x5C: HIDDEN, 0x68: HEIGHT, 0x73: TWICE_STRUCK}
_OPERAND_SIZES = (1, 1, 2, 4, 2, 2, 0, 3)
_AS_IN_STYLE, _UNLIKE_STYLE = 0x80, 0x81
IS_NARROW = 1 << 30
_PAGE = 512

Properties = dict[int, int]


class Run(NamedTuple):
    position: int
    """Counted in characters, through the body and then the notes, headers and text boxes."""
    text: str
    properties: Properties
    offset: int
    width: int
    """The bytes of one character."""
    modifier: int
    """What a fast save has changed in its formatting."""


def _changed(properties: Properties, changes: bytes) -> Properties:
    result, at = dict(properties), 0
    while at + 2 < len(changes):
        code = number_at(changes, at, 2)
        size = _OPERAND_SIZES[code >> 13] or changes[at + 2] + 1
        value = number_at(changes, at + 2, size)
        if code in (STRUCK, HIDDEN, TWICE_STRUCK, DELETED) and value in (_AS_IN_STYLE, _UNLIKE_STYLE):
            value = bool(properties.get(code)) != (value == _UNLIKE_STYLE)
        result[code], at = value, at + 2 + size
    return result


def _counted(data: bytes, at: int, size: int) -> bytes:
    """Bytes that follow their count."""
    return data[at + size : at + size + number_at(data, at, size)]


class WordFile:
    def __init__(self, streams: dict[str, bytes]) -> None:
        self.main, self.data = streams["worddocument"], streams.get("data", b"")
        self.table_name = "1table" if number_at(self.main, 0x0A, 2) & 0x200 else "0table"
        self.tables = streams[self.table_name]
        self.fonts = dict(enumerate(self._font_names()))
        self._styles = dict(enumerate(self._declared_styles()))
        self._properties = cache(self._resolved)
        pieces, at = self._table(PIECES), 0
        self._modifiers: list[bytes] = []
        while pieces[at] == 1:
            self._modifiers.append(_counted(pieces, at + 1, 2))
            at += 3 + len(self._modifiers[-1])
        self.packed_modifiers, self._pieces = pieces[:at], _counted(pieces, at + 1, 4)

    def _table(self, field: int) -> bytes:
        start = number_at(self.main, field)
        return self.tables[start : start + number_at(self.main, field + 4)]

    def ranges(self, field: int, size: int) -> list[tuple[int, int, bytes]]:
        """From a table of positions: each start, end and record of that size."""
        return _ranges(self._table(field), size)

    def _font_names(self) -> Iterator[str]:
        table, at = self._table(_FONTS), 4
        while font := _counted(table, at, 1):
            yield font[39:].decode("utf-16-le", "ignore").partition("\0")[0]
            at += 1 + len(font)

    def _declared_styles(self) -> Iterator[tuple[int | None, bytes]]:
        """Each one's base, and what it changes in characters."""
        table = self._table(_STYLES)
        at, name_at = 2 + number_at(table, 0, 2), number_at(table, 4, 2)
        for _ in range(number_at(table, 2, 2)):
            style = _counted(table, at, 2)
            at += 2 + len(style)
            base, kind = divmod(number_at(style, 2, 2), 16)
            start = name_at + 4 + 2 * number_at(style, name_at, 2)
            if kind == 1:  # A paragraph's style has the paragraph's own properties first.
                start += 2 + (number_at(style, start, 2) + 1) // 2 * 2
            yield (base, _counted(style, start, 2)) if kind in (1, 2) else (None, b"")

    def _styled(self, properties: Properties, style: int | None) -> Properties:
        chain: dict[int, bytes] = {}
        while style in self._styles and style not in chain:
            chain[style], style = self._styles[style][1], self._styles[style][0]
        for changes in reversed(chain.values()):
            properties = _changed(properties, changes)
        return properties

    def _resolved(self, paragraph_style: int, own: bytes, modifier: int) -> Properties:
        if modifier & 1:
            own += b"".join(self._modifiers[modifier >> 1 :][:1])
        elif code := _SHORT_CODES.get(modifier >> 1 & 0x7F):
            own += struct.pack("<HB", code, modifier >> 8)
        return _changed(self._styled(self._styled({}, paragraph_style), _changed({}, own).get(_STYLE)), own)

    def _formats(self, field: int, entry_size: int) -> Iterator[tuple[int, bytes]]:
        """The offset at which each format begins, and its bytes."""
        for _, _, number in self.ranges(field, 4):
            start = (number_at(number, 0) & 0x3FFFFF) * _PAGE
            page = self.main[start : start + _PAGE]
            for each in range(count := page[-1]):
                at = 2 * page[4 * (count + 1) + each * entry_size]
                if field == _CHARACTER_PAGES:
                    yield number_at(page, 4 * each), _counted(page, at, 1) if at else b""
                else:  # Of a paragraph, only the number of its style. A size of 0 is followed by the real one.
                    yield number_at(page, 4 * each), page[at + 1 + (not page[at]) :][:2] if at else b""

    def runs(self, cuts: Iterable[int]) -> Iterator[Run]:
        """A new one also starts at each of these positions."""
        characters, paragraphs = dict(self._formats(_CHARACTER_PAGES, 1)), dict(self._formats(_PARAGRAPH_PAGES, 13))
        offsets, positions = sorted({0, *characters, *paragraphs}), sorted(cuts)
        formats, own, style = [], b"", b""
        for offset in offsets:
            own, style = characters.get(offset, own), paragraphs.get(offset, style)
            formats.append((number_at(style, 0, 2), own))
        for first, last, piece in _ranges(self._pieces, 8):
            place, modifier = number_at(piece, 2), number_at(piece, 6, 2)
            start, width = ((place - IS_NARROW) // 2, 1) if place & IS_NARROW else (place, 2)
            end = start + (last - first) * width
            asked = (start + (each - first) * width for each in _between(positions, first, last))
            for left, right in pairwise(sorted({start, end, *_between(offsets, start, end), *asked})):
                text = self.main[left:right].decode("cp1252" if width == 1 else "utf-16-le", "replace")
                properties = self._properties(*formats[bisect_right(offsets, left) - 1], modifier)
                yield Run(first + (left - start) // width, text, properties, left, width, modifier)


def _between(numbers: list[int], low: int, high: int) -> list[int]:
    return numbers[bisect_right(numbers, low) : bisect_left(numbers, high)]


def _ranges(table: bytes, size: int) -> list[tuple[int, int, bytes]]:
    count = (len(table) - 4) // (4 + size)
    positions = (number_at(table, 4 * each) for each in range(count + 1))
    records = table[4 * (count + 1) :]
    return [(*ends, records[each * size : (each + 1) * size]) for each, ends in enumerate(pairwise(positions))]
