"""The records of a PPT, as [MS-PPT] lays them out, and the text that a shape's records hold."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from deepnode.documents.office.looks import Look, in_font, joined
from deepnode.documents.office.markup import list_item, with_symbols
from deepnode.documents.other_formats.compound_files import number_at

TEXT_START, _WIDE_TEXT, _FORMATS, _NARROW_TEXT = 0xF9F, 0xFA0, 0xFA1, 0xFA8
# The slide's number, a date, a header or a footer, for which the text has an asterisk.
_STAND_INS = (0xFD8, 0xFF7, 0xFF8, 0xFF9, 0xFFA, 0x1015)
_TITLES, _BODIES = (0, 6), (1, 7, 8)
# A format starts with a mask of the fields that follow. These are their bits and sizes, in the order of the fields.
_BULLET, _TABS, _STYLE, _FONT, _HEIGHT = 0xF, 0x100000, 0xFFFF, 0x10000, 0x80000
_PARAGRAPH_FIELDS = {
    **dict.fromkeys((_BULLET, 0x80, 0x10, 0x40), 2),
    0x20: 4,
    **dict.fromkeys((0x800, 0x1000, 0x2000, 0x4000, 0x100, 0x400, 0x8000, _TABS, 0x10000, 0xE0000, 0x200000), 2),
}
_CHARACTER_FIELDS = {**dict.fromkeys((_STYLE, _FONT, 0x200000, 0x400000, 0x800000, 0x20000), 2), 0x40000: 4, _HEIGHT: 2}


class Record(NamedTuple):
    code: int = 0
    instance: int = 0
    data: bytes = b""

    def children(self, *codes: int) -> Iterator["Record"]:
        at = 0
        while at + 8 <= len(self.data):
            child = record_at(self.data, at)
            at += 8 + len(child.data)
            if child.code in codes or not codes:
                yield child

    def child(self, code: int, instance: int | None = None) -> "Record":
        """An empty record stands in for one that it does not have."""
        return next((each for each in self.children(code) if instance in (None, each.instance)), Record())

    @property
    def text(self) -> str:
        return self.data.decode("utf-16-le", "replace").partition("\0")[0]


def record_at(data: bytes, at: int) -> Record:
    end = at + 8 + number_at(data, at + 4)
    return Record(number_at(data, at + 2, 2), number_at(data, at, 2) >> 4, data[at + 8 : end])


def _fields(data: bytes, at: int, sizes: dict[int, int]) -> tuple[int, dict[int, int], int]:
    """A format's mask, its values and its end."""
    mask, values, at = number_at(data, at), {}, at + 4
    for bits, size in sizes.items():
        if mask & bits:
            values[bits] = number_at(data, at, size)
            at += size + (4 * values[bits] if bits == _TABS else 0)
    return mask, values, at


def text_of(records: Sequence[Record], fonts: dict[int, str]) -> str:
    found = {each.code: each.data for each in records}
    units = found.get(_WIDE_TEXT) or found.get(_NARROW_TEXT, b"").decode("latin-1").encode("utf-16-le")
    for each in records:
        if each.code in _STAND_INS:
            at = 2 * number_at(each.data, 0)
            units = units[:at] + b" \0" + units[at + 2 :]
    kind, formats, length = number_at(found.get(TEXT_START, b""), 0), found.get(_FORMATS, b""), len(units) // 2

    at, start, indents = 0, 0, [(0, kind in _BODIES)] * (length + 1)
    while start <= length and (count := min(number_at(formats, at), length + 1 - start)):
        depth, (mask, values, at) = number_at(formats, at + 4, 2), _fields(formats, at + 6, _PARAGRAPH_FIELDS)
        indents[start : start + count] = [(depth, bool(values[_BULLET] & 1) if mask & 1 else kind in _BODIES)] * count
        start += count

    start, runs = 0, list[tuple[Look, str]]()
    while start < length:
        count, (_, values, at) = number_at(formats, at) or length, _fields(formats, at + 4, _CHARACTER_FIELDS)
        height = values.get(_HEIGHT) and ("superscript" if values[_HEIGHT] < 0x8000 else "subscript")
        look = Look(height=height or "")
        text, font = units[2 * start : 2 * (start + count)].decode("utf-16-le", "replace"), values.get(_FONT, -1)
        runs.append(
            (look, with_symbols(in_font(text, fonts.get(font, "")), fonts.get(font, "Symbol")).replace("\r", "\n"))
        )
        start += count

    lines, start = [], 0
    for typed, shown in zip(units.decode("utf-16-le", "replace").split("\r"), joined(runs).split("\n"), strict=False):
        depth, has_bullet = indents[min(start, length)]
        start += len(typed.encode("utf-16-le")) // 2 + 1
        if shown := shown.replace("\x0b", "\n").strip():
            lines.append(list_item("-" if has_bullet else "", depth, shown))
    text = "\n".join(lines)
    return f"# {' '.join(text.split())}" if text and kind in _TITLES else text
