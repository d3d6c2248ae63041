"""Rewrites a DOC with our marks in its text, and with its notes, headers and text boxes after its body.

anydoc reports neither raised, hidden nor deleted text, and reads only the body. It is left to lay out the headings,
lists and tables, which it finds by the characters that end paragraphs. So those stay where they are in the file.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby

from deepnode.documents import marks
from deepnode.documents.errors import UnreadableError
from deepnode.documents.office import fields
from deepnode.documents.office.looks import PLAIN, Look, in_font, joined, symbol
from deepnode.documents.office.markup import with_symbols
from deepnode.documents.other_formats import doc_runs as codes
from deepnode.documents.other_formats.compound_files import compound_file, locked, number_at
from deepnode.documents.other_formats.doc_runs import Run, WordFile

_WORD_97, _IS_LOCKED = 0xA5EC, 0x100
# Where the file's header has the lengths of the text's eight parts, and the tables of positions in them.
_LENGTHS, _MARGINS = 0x4C, 0xF2
_NOTES = (("Footnote", 1, 0xAA, 2, 0xB2), ("Comment", 4, 0xBA, 30, 0xC2), ("Endnote", 5, 0x20A, 2, 0x212))
_BOXES = ((0, 0x1DA, 6, 0x25A), (2, 0x1E2, 7, 0x26A))
_MARGIN_NAMES = (
    *("Header for even pages", "Header", "Footer for even pages", "Footer"),
    *("Header for a first page", "Footer for a first page"),
)
_PARAGRAPH_ENDS, _PICTURE, _DRAWING = "\r\x07\x0c\x0e", "\x01", "\x08"
_FIELD_START, _FIELD_RESULT, _FIELD_END = "\x13", "\x14", "\x15"
_TOKEN = re.compile(r"[^\x00-\x1f]+|[\x00-\x1f]")
_TYPED = {"\t": " ", "\x0b": "\n", "\x1e": "-"}
_TICK_BOX, _MENU, _UNANSWERED = 1, 2, 25


@dataclass
class _Field:
    instruction: str = ""
    answer: str = ""
    has_result: bool = False


def _labels(file: WordFile) -> tuple[dict[int, str], dict[int, str]]:
    """By position: what refers to a note or a text box, and what starts one of those or a header."""
    starts = [0, *accumulate(struct.unpack_from("<8I", file.main, _LENGTHS))]
    references, titles = {}, {}
    for name, part, anchors, size, texts in _NOTES:
        for number, (anchor, text) in enumerate(
            zip(file.ranges(anchors, size), file.ranges(texts, 0), strict=False), 1
        ):
            references[anchor[0]] = titles[starts[part] + text[0]] = f"[{name} {number}]"
    number = 0
    for anchored_in, anchors, part, texts in _BOXES:
        shapes = {shape[:4]: starts[anchored_in] + at for at, _, shape in file.ranges(anchors, 26)}
        for at, _, box in file.ranges(texts, 22)[:-1]:
            titles[starts[part] + at] = label = f"[Text box {(number := number + 1)}]"
            if box[14:18] in shapes:
                references[shapes[box[14:18]]] = label
    for number, (at, end, _) in enumerate(file.ranges(_MARGINS, 0)[len(_MARGIN_NAMES) : -1]):
        if end > at:
            titles[starts[2] + at] = f"[{_MARGIN_NAMES[number % len(_MARGIN_NAMES)]}]"
    return references, titles


def _answer(data: bytes, at: int) -> str:
    """Of a tick box or a menu in a form."""
    at += number_at(data, at + 4, 2) + 4
    flags, at = number_at(data, at, 2), at + 6
    kind, chosen = flags & 3, flags >> 2 & 31
    at += 4 + 2 * number_at(data, at, 2)
    chosen, at = number_at(data, at, 2) if chosen == _UNANSWERED else chosen, at + 2
    if kind != _MENU:
        return marks.tick_box(bool(chosen)) if kind == _TICK_BOX else ""
    for _ in range(5):  # Its format, two help texts and two macros.
        at += 4 + 2 * number_at(data, at, 2)
    count, at = number_at(data, at + 2, 2), at + 6
    for _ in range(min(chosen, count)):
        at += 2 + 2 * number_at(data, at, 2)
    return data[at + 2 : at + 2 + 2 * number_at(data, at, 2)].decode("utf-16-le", "replace") if chosen < count else ""


class _Reader:
    def __init__(self, file: WordFile) -> None:
        self._file = file
        self._fields: list[_Field] = []

    def paragraphs(self) -> Iterator[tuple[str, bytes]]:
        """Each one's text, and the record of the piece that is its last character."""
        references, titles = _labels(self._file)
        parts, title = list[tuple[bool, Look, str]](), ""
        for run in self._file.runs({*references, *titles}):
            title, reference = titles.get(run.position, title), references.get(run.position, "")
            is_deleted, offset = bool(run.properties.get(codes.DELETED)), run.offset
            if reference:
                parts.append((is_deleted, PLAIN, f" {reference}"))
            for token in _TOKEN.findall(run.text):
                if token not in _PARAGRAPH_ENDS:
                    if not (reference and token == _DRAWING) and (text := self._shown(token, run)):
                        parts.append((is_deleted, self._look(run), text))
                elif not (is_deleted and token == "\r"):  # A deleted paragraph gives its number to the next.
                    if (text := _marked(parts)).strip() and title:
                        text, title = f"{title} {text.lstrip()}", ""
                    place = offset * 2 | codes.IS_NARROW if run.width == 1 else offset
                    yield text, struct.pack("<2xIH", place, run.modifier)
                    parts = []
                offset += len(token) if run.width == 1 else len(token.encode("utf-16-le"))
        yield _marked(parts), b""

    def _look(self, run: Run) -> Look:
        has = run.properties.get
        height = {1: "superscript", 2: "subscript"}.get(has(codes.HEIGHT, 0), "")
        url = next(filter(None, (fields.url_of(each.instruction) for each in self._fields)), "")
        return Look(bool(has(codes.STRUCK) or has(codes.TWICE_STRUCK)), bool(has(codes.HIDDEN)), height, url)

    def _shown(self, token: str, run: Run) -> str:
        """Of a field, only its result is shown."""
        text = ""
        if token == _FIELD_START:
            self._fields.append(_Field())
        elif self._fields and token == _FIELD_RESULT:
            self._fields[-1].has_result = True
        elif self._fields and token == _FIELD_END:
            ended = self._fields.pop()
            text = ended.answer or ("" if ended.has_result else fields.without_result(ended.instruction))
        elif token == _PICTURE and run.properties.get(codes.FORM_DATA):
            if self._fields and "FORM" in self._fields[-1].instruction[:10]:
                self._fields[-1].answer = _answer(self._file.data, run.properties.get(codes.DATA_OFFSET, 0))
        elif token == _PICTURE and self._fields and self._fields[-1].instruction.strip().startswith("SHAPE"):
            pass  # It only keeps the room for the drawing before it.
        elif token in (_PICTURE, _DRAWING):
            text = marks.not_shown("Picture or embedded object" if token == _PICTURE else "Picture or drawing")
        else:
            text = _TYPED.get(token, "") if token < " " else self._characters(token, run)
        if unfinished := next((each for each in reversed(self._fields) if not each.has_result), None):
            unfinished.instruction += text
            return ""
        return text

    def _characters(self, text: str, run: Run) -> str:
        if inserted := run.properties.get(codes.SYMBOL):  # The text has a bracket in its place.
            return symbol(self._file.fonts.get(inserted & 0xFFFF, ""), inserted >> 16) * len(text)
        font = self._file.fonts.get(run.properties.get(codes.FONT, -1), "")
        return with_symbols(in_font(text, font), font)


def _marked(parts: list[tuple[bool, Look, str]]) -> str:
    texts = (
        (is_deleted, joined((look, text) for _, look, text in alike))
        for is_deleted, alike in groupby(parts, lambda part: part[0])
    )
    return "".join(marks.deleted(text) if is_deleted else text for is_deleted, text in texts)


def with_marks(streams: dict[str, bytes]) -> bytes:
    main = bytearray(streams["worddocument"])
    if number_at(streams["worddocument"], 0x0A, 2) & _IS_LOCKED:
        raise locked()
    if number_at(streams["worddocument"], 0, 2) != _WORD_97:
        raise UnreadableError("it is from Word 95 or older, which is not supported. Save it as DOCX")
    file, lengths, pieces = WordFile(streams), [0], []
    for text, end in _Reader(file).paragraphs():
        written = text.replace("\n", "\x0b").encode("utf-16-le", "replace")
        lengths += [len(written) // 2, 1] if end else [len(written) // 2]
        pieces += [struct.pack("<2xI2x", len(main)), end]
        main += written
    listing = struct.pack(f"<{len(lengths)}I", *accumulate(lengths)) + b"".join(pieces)
    table = file.packed_modifiers + struct.pack("<BI", 2, len(listing)) + listing
    struct.pack_into("<II", main, codes.PIECES, len(file.tables), len(table))
    struct.pack_into("<I28x", main, _LENGTHS, sum(lengths))
    for _, _, anchors, _, _ in _NOTES:
        struct.pack_into("<8x", main, anchors)
    return compound_file({"WordDocument": bytes(main), file.table_name.title(): file.tables + table, "Data": file.data})
