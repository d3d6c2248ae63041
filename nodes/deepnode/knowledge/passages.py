"""Cuts a document's text into passages, along its pages, sections and tables."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

from deepnode.kit import PLACE, Lines, clip
from deepnode.knowledge.records import Record, records_of

_CHARACTERS = 1000
_ROW_CHARACTERS = 4000
_HEADING_CHARACTERS = 80
_HEADING = re.compile(r"(#{1,6}) +(\S.*)")
_UNDERLINE = re.compile(r"(?:(={3,})|-{3,})\s*")
_FENCE = re.compile(r" {0,3}(`{3,}(?!.*`)|~{3,})")


@dataclass(frozen=True)
class Passage:
    line: int
    """Where it starts, counted from 1."""
    place: str
    """Its page, slide or sheet, or else all the headings that it stands under."""
    text: str

    @property
    def topic(self) -> str:
        """Its place, unless that is only a number, which changes when a page is added before it."""
        return "" if re.fullmatch(r"(Page|Slide) \d+", self.place) else self.place


def passages_of(lines: Lines, *, is_table: bool) -> Iterator[Passage]:
    """No passage spans two pages, slides, sheets or sections. A table's rows stay whole, under the table's head."""
    page, headings = "", dict[int, str]()
    start, head, gathered, has_body = 0, "", "", False

    def passage() -> Passage:
        return Passage(start + 1, page or " > ".join(headings.values()), (head + gathered).strip())

    for record, level, heading in _with_headings(_cut_to_size(records_of(lines, is_csv=is_table))):
        marker = PLACE.fullmatch(record.text.rstrip())
        is_full = len(gathered) + len(record.text) > _CHARACTERS
        # A heading stays with what follows it, unless headings alone fill a passage.
        if gathered and (marker or is_full or (level and has_body)):
            yield passage()
            gathered, has_body = "", False
        if marker:
            page, headings = marker[0][1:-1], {}
            continue
        if level:
            above = {each: text for each, text in headings.items() if each < level}
            headings = above | {level: clip(heading, _HEADING_CHARACTERS)}
        if not gathered:
            if not record.text.strip():
                continue
            # A slide's place is its number, so its title goes with the text.
            titles = [f"# {each}" for each in headings.values() if page.startswith("Slide") and not level]
            repeated = [*titles, clip(record.head.rstrip(), _CHARACTERS)]
            start, head = record.line, "".join(f"{each}\n" for each in repeated if each)
        gathered += record.text
        has_body = has_body or not (level or record.text.isspace() or _UNDERLINE.fullmatch(record.text))
    if gathered:
        yield passage()


def _cut_to_size(records: Iterable[Record]) -> Iterator[Record]:
    for record in records:
        if len(record.text) <= (_CHARACTERS if record.cells is None else _ROW_CHARACTERS):
            yield record
            continue
        lines = Lines(record.text)
        for number in range(lines.count):
            yield Record(record.line + number, lines.between(number, number + 1), record.cells, record.head)


def _with_headings(records: Iterable[Record]) -> Iterator[tuple[Record, int, str]]:
    """Each record, with its level and its words if it is a heading. A comment in a block of code is none."""
    fence, starts_a_block = "", True
    for record, following in pairwise(chain(records, [Record(0, "")])):
        level, heading, text = 0, "", record.text.strip()
        if fence:
            fence = "" if text.startswith(fence) else fence
        elif record.cells is None:
            if opening := _FENCE.match(record.text):
                fence = opening[1]
            elif marked := _HEADING.match(record.text):
                level, heading = len(marked[1]), marked[2].strip()
            elif text and starts_a_block and (underline := _UNDERLINE.fullmatch(following.text)):
                level, heading = 1 if underline[1] else 2, text
        starts_a_block = not text
        yield record, level, heading
