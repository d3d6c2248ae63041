"""Reads a text as records, which a passage should not cut: lines of prose, and the rows of tables with their heads."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice, pairwise
from statistics import median_low

from deepnode.kit import Lines

# How many rows are looked at to find a table's head, or a CSV's delimiter.
_SAMPLE = 20
# The first wins a tie, since a comma may be a decimal one.
_DELIMITERS = "\t;,|"
_LINE = re.compile(r"[^\n]+\n?|\n")
# A sheet's rows start with their numbers.
_ROW = re.compile(r" *(?:(\d{1,7}) )?\|")
_RULE = re.compile(r"(?=.*\|)(?=.*-)[ :|-]+\n?")
# Also a date, or an amount with a currency's code.
_NUMBER = re.compile(r"\W*\d[\d\W]*+(?:[A-Z]{3})?")
_MERGED = "[merged: "


@dataclass(slots=True)
class Record:
    line: int
    """Where it starts, counted from 0."""
    text: str
    cells: list[str] | None = None
    """None for prose."""
    head: str = ""
    """The head of its table, for a row below that."""


def records_of(lines: Lines, *, is_csv: bool) -> Iterator[Record]:
    if is_csv:
        yield from _under_heads(_csv_rows(lines, _delimiter_of(lines)))
        return
    for is_table, records in groupby(_lines_and_rows(lines), lambda record: record.cells is not None):
        yield from _under_heads(records) if is_table else records  # noqa: B031 (Only one branch runs.)


def _lines_and_rows(lines: Lines) -> Iterator[Record]:
    whole_lines = (Record(lines.at(line.start()), line[0]) for line in _LINE.finditer(lines.text))
    is_ruled, last_number = False, 0
    for record, following in pairwise(chain(whole_lines, [Record(lines.count, "")])):
        # Above and below a rule such as `--- | ---`, a row needs no bar at its start.
        is_ruled = "|" in record.text and (is_ruled or _RULE.fullmatch(following.text) is not None)
        start = _ROW.match(record.text)
        if start or is_ruled:
            row = record.text[start.end() if start else 0 :]
            record.cells = [cell.strip() for cell in row.split("|")]
        number = int(start[1] or 0) if start else 0
        if last_number and number > last_number + 1:
            yield Record(record.line, "", [])  # A sheet's text leaves out its empty rows.
        last_number = number
        yield record


def _csv_rows(lines: Lines, delimiter: str) -> Iterator[Record]:
    """The csv module would let a quote that is never closed swallow all later rows."""
    cell = re.compile(rf'(?: *"((?:[^"]|"")*+)" *|([^{delimiter}\n]*))([{delimiter}\n]|\Z)')
    start, cells = 0, []
    for found in cell.finditer(lines.text):
        cells.append((found[1] or found[2] or "").strip())
        if found[3] != delimiter and found.end() > start:
            yield Record(lines.at(start), lines.text[start : found.end()], cells)
            start, cells = found.end(), []


def _delimiter_of(lines: Lines) -> str:
    def agreement(delimiter: str) -> tuple[int, int]:
        widths = Counter(len(row.cells or ()) for row in islice(_csv_rows(lines, delimiter), _SAMPLE))
        return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))

    return max(_DELIMITERS, key=agreement)


def _under_heads(rows: Iterable[Record]) -> Iterator[Record]:
    """After an empty row, the same table may go on, or another may start."""
    head: list[Record] = []
    head_text = ""
    for _, group in groupby(rows, lambda row: any(row.cells or ())):
        sample, rest = _sample_and_rest(group)
        if new_head := _head_among(sample, head[0] if head else None):
            head, head_text = new_head, ""
        for row in chain(sample, rest):
            row.head = head_text
            if new_head and new_head[0].line <= row.line <= new_head[-1].line:
                head_text += row.text
            yield row


def _sample_and_rest(rows: Iterator[Record]) -> tuple[list[Record], Iterator[Record]]:
    return list(islice(rows, _SAMPLE)), rows


def _head_among(rows: Sequence[Record], earlier_head: Record | None) -> list[Record]:
    """The rows that name the columns. There are none if these rows go on under the earlier head."""
    wide = [row for row in rows if _filled(row) > 1 and not _RULE.fullmatch(row.text)]
    if not wide:
        return []
    # A title or a date above a table does not span it.
    width, covered = median_low(map(_width, wide)), median_low(map(_covered, wide))
    first, *below = [row for row in wide if 2 * _covered(row) > covered and 3 * _width(row) > 2 * width]
    if rows[0] is wide[0] and len(rows) > 1 and _RULE.fullmatch(rows[1].text):
        first, *below = wide
    elif earlier_head and not (below and _starts_another_table(first, below[0], earlier_head)):
        return []
    # A cell that is merged over several columns has their own names below it.
    has_two_levels = below and _MERGED in first.text and (_MERGED in below[0].text or not _has_number(below[0]))
    last = below[0] if has_two_levels else first
    rule = [row for above, row in pairwise(rows) if above is last and _RULE.fullmatch(row.text)]
    return [first, last, *rule]


def _starts_another_table(first: Record, second: Record, earlier_head: Record) -> bool:
    # What was taken for a head may also have been a note above the table, such as "Exported on, 2026-05-01".
    is_wider = _width(first) > _width(earlier_head)
    return is_wider or (not _has_number(first) and (_has_number(second) or _has_number(earlier_head)))


def _width(row: Record) -> int:
    return max((number for number, cell in enumerate(row.cells or (), 1) if cell), default=0)


def _covered(row: Record) -> int:
    return sum(map(bool, row.cells or ()))


def _filled(row: Record) -> int:
    return sum(bool(cell) and not cell.startswith(_MERGED) for cell in row.cells or ())


def _has_number(row: Record) -> bool:
    return any(map(_NUMBER.fullmatch, row.cells or ()))
