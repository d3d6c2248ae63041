"""An XLSX as Markdown: each sheet's rows with their numbers, and then its comments, charts and text boxes."""

import datetime
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing
from io import BytesIO
from itertools import repeat
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils import get_column_letter

from deepnode.documents.marks import table_row
from deepnode.documents.office.markup import Reader
from deepnode.documents.office.package import Package, attribute

# A program that writes a formula without calculating it leaves no value.
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_CURRENCY = re.compile(r"\[\$([^\]-]+)|(?<!\[)([$€£¥₹₽])")
_LONGEST_GAP = 20

# It warns of the features that it would lose on saving, and nothing is saved here.
warnings.filterwarnings("ignore", module="openpyxl")


def _shown(cell: Any) -> str:
    """The whole value, with the unit that its format shows."""
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case datetime.datetime():
            return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
        case int() | float():
            if "%" in re.sub(r'".*?"|\\.', "", cell.number_format):
                return f"{value * 100:.13g}%"
            currency = _CURRENCY.search(cell.number_format)
            padded = len(cell.number_format) if set(cell.number_format) == {"0"} else 1
            return f"{value:0{padded}.15g}{f' {currency[1] or currency[2]}' if currency else ''}"
    return str(getattr(value, "text", value))


def _cells(texts: dict[int, str]) -> list[str]:
    """A value far to the right would otherwise bring thousands of empty cells."""
    cells, last = [], 0
    for column, text in sorted(texts.items()):
        gap, last = column - last - 1, column
        cells += [*[""] * gap, text] if gap <= _LONGEST_GAP else [f"[Column {get_column_letter(column)}] {text}"]
    return cells


def _rows(sheet: Any) -> Iterator[tuple[int, dict[int, str]]]:
    """Each row that the file has, with its number, and by column its texts that are not empty."""
    sheet.reset_dimensions()  # Some programs declare too few rows, and others a million.
    # The library would make up every cell to the left of a row's last, which may be 16,383.
    sheet._get_row = lambda cells, *_: cells
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if cells:
            yield number, {cell["column"]: text for cell in cells if (text := _shown(ReadOnlyCell(sheet, **cell)))}


def _table(sheet: Any, with_formulas: Any) -> Iterator[str]:
    formulas = _rows(with_formulas) if with_formulas else repeat((0, dict[int, str]()))
    for (number, values), (_, typed) in zip(_rows(sheet), formulas, strict=False):
        if cells := _cells(typed | values):
            yield f"{number} {table_row(cells)}"


def _around_the_cells(package: Package, part: str) -> Iterator[str]:
    for comments in package.linked(part, "comments"):
        for each in package.xml(comments).iter("{*}comment"):
            yield f"[Comment on {each.get('ref')}] {Reader(package, comments).inside(each)}"
    yield from (Reader(package, drawing).whole() for drawing in package.linked(part, "drawing"))


def text_of(package: Package) -> str:
    links, sections = package.links(package.main), []
    with ExitStack() as stack:

        def opened(*, values: bool) -> dict[str, Any]:
            book = load_workbook(BytesIO(package.content), read_only=True, data_only=values, keep_links=False)
            return {sheet.title: sheet for sheet in stack.enter_context(closing(book)).worksheets}

        sheets, typed = opened(values=True), dict[str, Any]()
        for listed in package.xml(package.main).iterfind("{*}sheets/{*}sheet"):
            name, part = listed.get("name", ""), links[attribute(listed, "id")][1]
            lines = [f"[Sheet: {name}]", "[This sheet is hidden.]" if "idden" in listed.get("state", "") else ""]
            if name in sheets:
                if is_uncalculated := _UNCALCULATED.search(package.read(part)) is not None:
                    typed = typed or opened(values=False)
                lines += _table(sheets[name], typed[name] if is_uncalculated else None)
            sections.append("\n".join(filter(None, [*lines, *_around_the_cells(package, part)])))
    return "\n\n".join(sections)
