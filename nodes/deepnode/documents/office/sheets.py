"""An XLSX as Markdown: each sheet's rows with their numbers, and then its comments, charts and text boxes."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, product

from openpyxl.utils import column_index_from_string, get_column_letter

from deepnode.documents import marks
from deepnode.documents.office import sheet_extras
from deepnode.documents.office.cells import Cells
from deepnode.documents.office.looks import linked
from deepnode.documents.office.package import Element, Package, attribute, integer, is_on, is_true, parsed
from deepnode.documents.office.rows import Area, Row, lines_of

_DATA_START = re.compile(rb"<((?:\w+:)?sheetData)\s*>")
_AREA = re.compile(r"\$?([A-Z]{1,3})\$?(\d+)(?::\$?([A-Z]{1,3})\$?(\d+))?")
_CELLS_OF_A_LINK = 100
_LAST_COLUMN = 16_384


def _areas(elements: Iterable[Element]) -> Iterator[tuple[Area, Element]]:
    for each in elements:
        if found := _AREA.fullmatch(each.get("ref", "")):
            left, right = map(column_index_from_string, (found[1], found[3] or found[1]))
            yield Area(int(found[2]), int(found[4] or found[2]), left, right), each


def _without_rows(xml: bytes) -> Element:
    """Merged cells and links are listed after the rows, which are too many to hold as a tree."""
    if (start := _DATA_START.search(xml)) and (end := xml.rfind(b"</" + start[1])) > 0:
        xml = xml[: start.end()] + xml[end:]
    return parsed(xml)


def _is_hidden(row_or_column: Element, size: str) -> bool:
    return is_true(row_or_column.get("hidden")) or row_or_column.get(size) in ("0", "0.0")


def _hidden_columns(sheet: Element) -> str:
    spans = (
        dict.fromkeys(get_column_letter(min(max(integer(each.get(end)), 1), _LAST_COLUMN)) for end in ("min", "max"))
        for each in sheet.iterfind("{*}cols/{*}col")
        if _is_hidden(each, "width")
    )
    names = ", ".join(map("-".join, spans))
    return names and f"[Hidden columns: {names}]"


class _Workbook:
    def __init__(self, package: Package, *, is_raw: bool) -> None:
        self._package = package
        self.root = package.xml(package.main)
        self._cells = Cells(package, self.root, is_raw=is_raw)
        self._people = {each.get("id"): each.get("displayName") for each in package.linked_xml(package.main, "person")}
        self._telling_formats = {
            str(at)
            for at, each in enumerate(self._cells.declared_styles.iterfind("{*}dxfs/{*}dxf"))
            if is_on(each.find("{*}font/{*}strike")) or each.find("{*}numFmt") is not None
        }
        calculation = self.root.find("{*}calcPr")
        is_manual = attribute(calculation, "calcMode") == "manual"
        self._may_be_stale = is_manual and not is_true(attribute(calculation, "calcOnSave") or "1")

    def lines(self, listed: Element) -> Iterator[str]:
        yield f"[Sheet: {' '.join(listed.get('name', '').splitlines())}]"
        yield "[This sheet is hidden.]" if "idden" in listed.get("state", "") else ""
        if (part := self._package.target(self._package.main, listed)) not in self._package.names:
            yield marks.not_shown("Sheet", "its cells are missing from the file")
            return
        sheet = _without_rows(self._package.read(part))
        yield _hidden_columns(sheet)
        yield "[Calculation is set to manual, so results may be out of date.]" if self._may_be_stale else ""
        rows = self._rows(part, self._links(part, sheet))
        merges = [area for area, _ in _areas(sheet.iterfind("{*}mergeCells/{*}mergeCell"))]
        yield from lines_of(rows, merges)
        yield self._conditional_formats(sheet)
        yield from sheet_extras.comments(self._package, part, self._people)
        yield from sheet_extras.drawings(self._package, part, sheet)
        yield from dict.fromkeys(sheet_extras.margins(sheet))

    def _links(self, part: str, sheet: Element) -> dict[tuple[int, int], str]:
        links: dict[tuple[int, int], str] = {}
        for area, each in _areas(sheet.iterfind("{*}hyperlinks/{*}hyperlink")):
            if url := self._package.target(part, each):
                rows, columns = range(area.top, area.bottom + 1), range(area.left, area.right + 1)
                cells = islice(product(rows[:_CELLS_OF_A_LINK], columns[:_CELLS_OF_A_LINK]), _CELLS_OF_A_LINK)
                links |= dict.fromkeys(cells, f"{url}#{each.get('location')}" if each.get("location") else url)
        return links

    def _rows(self, part: str, links: dict[tuple[int, int], str]) -> Iterator[Row]:
        number = 0
        for row in self._package.elements(part, "row"):
            number, column, texts = integer(row.get("r"), number + 1), 0, {}
            for cell in row.iterchildren("{*}c"):
                letters = cell.get("r", "").rstrip("0123456789")
                column = column_index_from_string(letters) if letters else column + 1
                if len(cell) and (text := self._cells.text(cell, number, column)).strip():
                    texts[column] = linked(text, links.get((number, column), "")) if links else text
            if texts:
                yield Row(number, texts, _is_hidden(row, "ht"))

    def _conditional_formats(self, sheet: Element) -> str:
        rules = (each for each in sheet.iterfind("*/{*}cfRule") if each.get("dxfId") in self._telling_formats)
        areas = " ".join(dict.fromkeys(attribute(each.getparent(), "sqref") for each in rules))
        return areas and marks.not_shown("Conditional formats that strike out cells or change their numbers", areas)


def text_of(package: Package, *, is_raw: bool = False) -> str:
    """Raw text has each formula before its result, and numbers as they are stored."""
    book = _Workbook(package, is_raw=is_raw)
    sections = ["\n".join(filter(None, book.lines(each))) for each in book.root.iterfind("{*}sheets/{*}sheet")]
    names = book.root.iterfind("{*}definedNames/{*}definedName") if is_raw else ()
    defined = (
        f"[Name] {each.get('name')} ={each.text}" for each in names if not each.get("name", "").startswith("_xl")
    )
    return "\n\n".join(filter(None, [*sections, "\n".join(defined)]))
