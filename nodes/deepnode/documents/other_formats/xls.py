"""An XLS, in the same words as an XLSX. xlrd reads its cells, with their fonts and formats."""

from collections.abc import Iterator
from io import StringIO
from itertools import pairwise

import xlrd
from openpyxl.utils import get_column_letter
from xlrd.sheet import Cell, Sheet

from deepnode.documents import marks
from deepnode.documents.office.cells import BUILT_IN_FORMATS, RichText, Style, as_shown, in_format
from deepnode.documents.office.looks import Look, linked
from deepnode.documents.office.rows import Area, Row, lines_of
from deepnode.documents.office.sheet_extras import margin
from deepnode.documents.other_formats.compound_files import locked, number_at

# The codes of records, from [MS-XLS].
_END, _HEADER, _FOOTER, _PASSWORD, _MORE, _OBJECT = 0x0A, 0x14, 0x15, 0x2F, 0x3C, 0x5D
_FORMULA, _SHEET, _OBJECT_TEXT, _START = 0x06, 0x85, 0x1B6, 0x809
_WORKSHEET, _CHART_SHEET = 0, 2
_UNSEEN_OBJECTS = {5: "Chart", 8: "Picture or embedded file", 18: "List of choices"}
_TICK_BOXES, _COMMENT = (11, 12), 25
_TICK_STATE = b"\x12\x00\x08\x00"
_CALCULATE_ON_OPENING = 2
_EXCEL_97 = 80


def _records(stream: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    """Those of the workbook or sheet that starts there, without those of its charts."""
    depth = 0
    while at < len(stream):
        code, end = number_at(stream, at, 2), at + 4 + number_at(stream, at + 2, 2)
        depth += (code == _START) - (code == _END)
        if depth < 1:
            return
        if depth == 1:
            yield code, stream[at + 4 : end]
        at = end


def _characters(data: bytes) -> str:
    return data[1:].decode("utf-16-le" if number_at(data, 0, 1) & 1 else "latin-1", "replace")


def _beside_the_cells(stream: bytes, start: int) -> Iterator[str]:
    """The library passes over text boxes, charts, form controls, headers and footers."""
    kind, label, missing = 0, "", 0
    for code, data in _records(stream, start):
        if code == _OBJECT:
            kind, label = number_at(data, 4, 2), "[Text box]"
            if kind in _TICK_BOXES:
                label = f"[Form control] {marks.tick_box(number_at(data.rpartition(_TICK_STATE)[2], 0, 2) == 1)}"
            yield marks.not_shown(_UNSEEN_OBJECTS[kind]) if kind in _UNSEEN_OBJECTS else ""
        elif code == _OBJECT_TEXT and kind != _COMMENT:
            missing, label = number_at(data, 10, 2), f"{label} "
            yield label if kind in _TICK_BOXES and not missing else ""
        elif code == _MORE and missing > 0:
            text = _characters(data)
            yield label + text
            missing, label = missing - len(text), ""
        elif code in (_HEADER, _FOOTER):
            yield margin("Header" if code == _HEADER else "Footer", _characters(data[2:]))


def _uncalculated(stream: bytes, start: int) -> set[tuple[int, int]]:
    """A library that cannot calculate saves 0 for each formula, and asks Excel to calculate it on opening."""
    formulas = (data for code, data in _records(stream, start) if code == _FORMULA)
    zeros = (data for data in formulas if not any(data[6:14]) and number_at(data, 14, 1) & _CALCULATE_ON_OPENING)
    return {(number_at(data, 0, 2), number_at(data, 2, 2)) for data in zeros}


class _Workbook:
    def __init__(self, stream: bytes) -> None:
        self.book = book = xlrd.open_workbook(
            file_contents=stream, logfile=StringIO(), formatting_info=True, ragged_rows=True, on_demand=True
        )
        heights = {1: "superscript", 2: "subscript"}
        self._fonts = {
            at: (Look(is_struck=bool(font.struck_out), height=heights.get(font.escapement, "")), font.name)
            for at, font in enumerate(book.font_list)
        }
        codes = BUILT_IN_FORMATS | {key: each.format_str for key, each in book.format_map.items() if each.format_str}
        self._styles = {
            at: Style(codes.get(each.format_key, "General"), *self._fonts.get(each.font_index, ()))
            for at, each in enumerate(book.xf_list)
        }

    def lines(self, sheet: Sheet, uncalculated: set[tuple[int, int]]) -> Iterator[str]:
        yield f"[Sheet: {' '.join(sheet.name.splitlines())}]"
        yield "[This sheet is hidden.]" if sheet.visibility else ""
        columns = sorted(at for at, each in sheet.colinfo_map.items() if each.hidden or not each.width)
        names = ", ".join(get_column_letter(at + 1) for at in columns if at < sheet.ncols)
        yield names and f"[Hidden columns: {names}]"
        merges = [Area(top + 1, bottom, left + 1, right) for top, bottom, left, right in sheet.merged_cells]
        yield from lines_of(self._rows(sheet, uncalculated), merges)
        for (row, column), note in sorted(sheet.cell_note_map.items()):
            yield f"[Comment on {xlrd.cellname(row, column)}] {note.text}"

    def _rows(self, sheet: Sheet, uncalculated: set[tuple[int, int]]) -> Iterator[Row]:
        for row, cells in enumerate(sheet.get_rows()):
            texts = {}
            for column, cell in enumerate(cells):
                if (row, column) in uncalculated:
                    texts[column + 1] = "0 [A formula that may not have been calculated]"
                elif (text := self._text(cell, sheet.rich_text_runlist_map.get((row, column)))).strip():
                    link = sheet.hyperlink_map.get((row, column))
                    texts[column + 1] = linked(text, link.url_or_path) if link and link.type == "url" else text
            if texts:
                yield Row(row + 1, texts, row in sheet.rowinfo_map and bool(sheet.rowinfo_map[row].hidden))

    def _text(self, cell: Cell, fonts: list[tuple[int, int]] | None) -> str:
        style = self._styles.get(cell.xf_index) or Style()
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return style.look.on(str(bool(cell.value)).upper())
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code.get(cell.value, "#N/A"))
        if not isinstance(cell.value, str):
            return as_shown(cell.value, style, is_from_1904=bool(self.book.datemode))
        text: RichText = cell.value
        if fonts:
            starts = pairwise([(0, -1), *fonts, (len(text), -1)])
            text = [(self._fonts.get(font), cell.value[start:end]) for (start, font), (end, _) in starts]
        return cell.value and in_format(text, style)


def workbook_text(stream: bytes) -> str:
    records = list(_records(stream, 0))
    if any(code == _PASSWORD for code, _ in records):
        raise locked()
    sheets = [(data[5], number_at(data, 0)) for code, data in records if code == _SHEET]
    workbook, sections = _Workbook(stream), []
    for number, start in enumerate(start for kind, start in sheets if kind == _WORKSHEET):
        lines = list(workbook.lines(workbook.book.sheet_by_index(number), _uncalculated(stream, start)))
        workbook.book.unload_sheet(number)
        if workbook.book.biff_version >= _EXCEL_97:
            lines += _beside_the_cells(stream, start)
        elif any(code == _OBJECT for code, _ in _records(stream, start)):
            lines.append(marks.not_shown("Charts, pictures or text boxes"))
        sections.append("\n".join(filter(None, lines)))
    charts = [marks.not_shown("Sheet with a chart") for kind, _ in sheets if kind == _CHART_SHEET]
    return "\n\n".join([*sections, *charts])
