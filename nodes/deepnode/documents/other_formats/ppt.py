"""A PPT, in the same words as a PPTX: each slide in order, with its notes and comments."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from zipfile import BadZipFile, ZipFile

from deepnode.documents import marks
from deepnode.documents.other_formats.compound_files import locked, number_at
from deepnode.documents.other_formats.ppt_text import TEXT_START, Record, record_at, text_of

_LOCKED = 0xF3D1C4DF
# The codes of records.
_DOCUMENT, _SLIDE_FACTS, _ENVIRONMENT, _LISTED, _SHOW, _DRAWING = 0x3E8, 0x3EF, 0x3F2, 0x3F3, 0x3F9, 0x40C
_FONTS, _EMBEDDED, _PLACEHOLDER, _OUTLINE_TEXT, _FONT, _STRING = 0x7D5, 0xBC1, 0xBC3, 0xF9E, 0xFB7, 0xFBA
_MARGINS, _MARGIN_FLAGS, _LIST, _TAGS, _TAG, _TAG_DATA, _COMMENT = 0xFD9, 0xFDA, 0xFF0, 0x1388, 0x138A, 0x138B, 0x2EE0
_CANVAS, _GROUP, _SHAPE, _OPTIONS, _TEXT_BOX, _CORNERS = 0xF002, 0xF003, 0xF004, 0xF00B, 0xF00D, 0xF00F
_SHAPE_FACTS, _MORE_OPTIONS = 0xF011, 0xF122
# The codes of a shape's options.
_WORD_ART, _PICTURE, _DESCRIPTION, _TABLE, _NEWER_FORM = 0xC0, 0x104, 0x381, 0x39F, 0x3A9
_SLIDES, _MASTERS, _NOTES = range(3)
_STRUCK_NOTE = "[Some of this text is struck out. Saving the file as PPTX shows which.]"

_Outline = list[list[Record]]
"""The texts of a page's placeholders, which older programs keep apart from the page."""


def _options(shape: Record) -> dict[int, bytes]:
    options = {}
    for table in shape.children(_OPTIONS, _MORE_OPTIONS):
        at = 6 * table.instance
        for code, value in struct.iter_unpack("<HI", table.data[:at]):
            size = value if code & 0x8000 else 0  # Such a value follows the table.
            options[code & 0x3FFF] = table.data[at : at + size] if size else b"\1" * bool(value)
            at += size
    return options


def _has_struck_text(newer_form: bytes) -> bool:
    """The format has no line through text, so PowerPoint keeps that in a copy of the shape as a PPTX would have it."""
    with suppress(BadZipFile, KeyError), ZipFile(BytesIO(newer_form)) as parts:
        return bool(re.search(rb'<a:rPr[^<>]* strike="(sng|dbl)', parts.read("drs/shapexml.xml")))
    return False


class _Deck:
    def __init__(self, stream: bytes, last_edit: int) -> None:
        """Each save can add to the file, so only its newest directory tells which records still count."""
        self._stream, self._offsets, edits = stream, dict[int, int](), [last_edit]
        while (earlier := number_at(record_at(stream, edits[-1]).data, 8)) and earlier < edits[-1]:
            edits.append(earlier)
        for edit in reversed(edits):
            directory, at = record_at(stream, number_at(record_at(stream, edit).data, 12)).data, 0
            while at < len(directory):
                count, first = divmod(number_at(directory, at), 1 << 20)
                self._offsets |= {first + each: number_at(directory, at + 4 + 4 * each) for each in range(count)}
                at += 4 + 4 * count
        self._document = self._stored(number_at(record_at(stream, last_edit).data, 16))
        if self._document.code != _DOCUMENT:
            raise ValueError("the directory leads to no document")
        fonts = self._document.child(_ENVIRONMENT).child(_FONTS).children(_FONT)
        self._fonts = {each.instance: each.text for each in fonts}

    def _stored(self, key: int) -> Record:
        return record_at(self._stream, self._offsets.get(key, len(self._stream)))

    def _pages(self, kind: int) -> Iterator[tuple[int, Record, _Outline]]:
        listed: list[tuple[bytes, _Outline]] = []
        for each in self._document.child(_LIST, kind).children():
            if each.code == _LISTED:
                listed.append((each.data, []))
            elif each.code == TEXT_START:
                listed[-1][1].append([each])
            elif listed and listed[-1][1]:
                listed[-1][1][-1].append(each)
        return ((number_at(facts, 12), self._stored(number_at(facts, 0)), outline) for facts, outline in listed)

    def slides(self) -> Iterator[str]:
        notes = {key: "\n".join(self._face(page, outline)) for key, page, outline in self._pages(_NOTES)}
        masters = {key: self._face(page, [], is_master=True) for key, page, _ in self._pages(_MASTERS)}
        for number, (_, slide, outline) in enumerate(self._pages(_SLIDES), 1):
            if not slide.code:
                yield f"[Slide {number}]\n{marks.not_shown('Slide', 'it is missing from the file')}"
                continue
            master, own_notes, flags = struct.unpack_from("<IIH", slide.child(_SLIDE_FACTS).data, 12)
            lines = [
                f"[Slide {number}]",
                "[This slide is hidden.]" if number_at(slide.child(_SHOW).data, 10, 2) & 4 else "",
                *sorted(self._face(slide, outline), key=lambda text: not text.startswith("# ")),
                *(masters.get(master, ()) if flags & 1 else ()),
                self._footer(slide),
                f"[Notes] {notes[own_notes]}" if notes.get(own_notes) else "",
                *_comments(slide),
            ]
            yield "\n".join(filter(None, lines))

    def _footer(self, slide: Record) -> str:
        margins = slide.child(_MARGINS) if slide.child(_MARGINS).code else self._document.child(_MARGINS, 3)
        return margins.child(_STRING, 2).text if number_at(margins.child(_MARGIN_FLAGS).data, 2, 2) & 0x20 else ""

    def _face(self, page: Record, outline: _Outline, *, is_master: bool = False) -> list[str]:
        """A master's placeholders only prompt the author, and its other texts show on the slide."""
        shapes = page.child(_DRAWING).child(_CANVAS).child(_GROUP).children(_GROUP, _SHAPE)
        if is_master:
            boxes = (each for each in shapes if not each.child(_SHAPE_FACTS).child(_PLACEHOLDER).code)
            return [self._words(each, outline) for each in boxes]
        return [text for each in shapes if (text := self._shape(each, outline))]

    def _words(self, shape: Record, outline: _Outline) -> str:
        box = shape.child(_TEXT_BOX)
        if (reference := box.child(_OUTLINE_TEXT)).code:
            return "".join(text_of(each, self._fonts) for each in outline[number_at(reference.data, 0) :][:1])
        return text_of(list(box.children()), self._fonts)

    def _shape(self, shape: Record, outline: _Outline) -> str:
        if shape.code == _GROUP:
            frame, *members = shape.children(_GROUP, _SHAPE)
            if _options(frame).get(_TABLE):
                return self._table([each for each in members if each.child(_TEXT_BOX).code], outline)
            return "\n".join(filter(None, (self._shape(each, outline) for each in members)))
        options = _options(shape)
        if shape.child(_SHAPE_FACTS).child(_EMBEDDED).code:
            return marks.not_shown("Chart or embedded file")
        if options.get(_PICTURE):
            return marks.not_shown("Picture", Record(data=options.get(_DESCRIPTION, b"")).text)
        text = self._words(shape, outline) or Record(data=options.get(_WORD_ART, b"")).text
        return f"{text} {_STRUCK_NOTE}" if text and _has_struck_text(options.get(_NEWER_FORM, b"")) else text

    def _table(self, cells: list[Record], outline: _Outline) -> str:
        """Its cells are shapes, of which only their corners tell the row and the column."""
        texts = {struct.unpack("<4i", each.child(_CORNERS).data): self._words(each, outline) for each in cells}
        columns, rows = (sorted({corners[side] for corners in texts}) for side in (0, 1))
        grid: dict[tuple[int, ...], str] = {}
        for (left, top, right, bottom), text in texts.items():
            grid |= {
                (x, y): marks.merged(text) for x in columns if left <= x < right for y in rows if top <= y < bottom
            }
        grid |= {corners[:2]: text for corners, text in texts.items() if text}
        return marks.table([[grid.get((x, y), "") for x in columns] for y in rows])


def _comments(slide: Record) -> Iterator[str]:
    for tag in slide.child(_TAGS).children(_TAG):
        for each in tag.child(_TAG_DATA).children(_COMMENT):
            yield f"[Comment] {each.child(_STRING, 0).text}: {each.child(_STRING, 1).text}"


def deck_text(streams: dict[str, bytes]) -> str:
    user = streams["current user"]
    if number_at(user, 12) == _LOCKED:
        raise locked()
    return "\n\n".join(_Deck(streams["powerpoint document"], number_at(user, 16)).slides())
