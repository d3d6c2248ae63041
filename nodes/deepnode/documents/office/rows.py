"""A sheet's rows as lines of text, with their numbers and their merged cells."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from openpyxl.utils import get_column_letter

from deepnode.documents import marks

_LONGEST_GAP = 20


class Row(NamedTuple):
    number: int
    texts: dict[int, str]
    """By column, those that are not empty."""
    is_hidden: bool


class Area(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int


def _with_merges(rows: list[Row], areas: list[Area]) -> Iterator[Row]:
    """A covered cell is marked only if its row and its column have some text, so a form's fine grid adds little."""
    columns = sorted({column for row in rows for column in row.texts})
    waiting, covering = sorted(areas, reverse=True), list[tuple[Area, str]]()
    for row in rows:
        while waiting and waiting[-1].top <= row.number:
            area = waiting.pop()
            if area.top == row.number and area.left in row.texts:
                covering.append((area, marks.merged(row.texts[area.left])))
        covering = [(area, mark) for area, mark in covering if area.bottom >= row.number]
        is_title = list(row.texts) == columns[:1]
        for area, mark in covering:
            for column in columns[bisect_left(columns, area.left) : bisect_right(columns, area.right)]:
                if column in row.texts and (row.number, column) != (area.top, area.left):
                    row.texts[column] = f"{mark} {marks.hidden(row.texts[column])}"
                elif not (is_title and area.top == row.number):
                    row.texts.setdefault(column, mark)
        yield row


def _line(row: Row) -> str:
    """A value far to the right would otherwise bring thousands of empty cells."""
    cells, last = [], 0
    for column, text in sorted(row.texts.items()):
        gap, last = column - last - 1, column
        cells += [*[""] * gap, text] if gap <= _LONGEST_GAP else [f"[Column {get_column_letter(column)}] {text}"]
    return f"{row.number} {marks.table_row(cells)}{' [Hidden row]' if row.is_hidden else ''}"


def lines_of(rows: Iterable[Row], merges: list[Area]) -> Iterator[str]:
    return map(_line, _with_merges(list(rows), merges) if merges else rows)
