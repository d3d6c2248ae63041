"""An XLSX as Markdown: each sheet's rows with their numbers, and then its comments, charts and text boxes."""

import datetime
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing
from io import BytesIO
from itertools import repeat
from typing import Any

from deepnode.documents.office.markup import Reader, table_row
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


def _cells(texts: list[str]) -> list[str]:
    """A value far to the right would otherwise bring thousands of empty cells."""
    from openpyxl.utils import get_column_letter

    cells, last = [], 0
    for column, text in enumerate(texts, 1):
        if text:
            gap, last = column - last - 1, column
            cells += [*[""] * gap, text] if gap <= _LONGEST_GAP else [f"[Column {get_column_letter(column)}] {text}"]
    return cells


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs declare too few rows, and others a million.
    return ([_shown(cell) for cell in row] for row in sheet.iter_rows())


def _table(sheet: Any, with_formulas: Any) -> Iterator[str]:
    formulas: Iterator[list[str]] = _rows(with_formulas) if with_formulas else repeat([])
    for number, (values, typed) in enumerate(zip(_rows(sheet), formulas, strict=False), 1):
        if cells := _cells([value or each for value, each in zip(values, typed, strict=False)] if typed else values):
            yield f"{number} {table_row(cells)}"


def _around_the_cells(package: Package, part: str) -> Iterator[str]:
    for comments in package.linked(part, "comments"):
        for each in package.xml(comments).iter("{*}comment"):
            yield f"[Comment on {each.get('ref')}] {Reader(package, comments).inside(each)}"
    yield from (Reader(package, drawing).whole() for drawing in package.linked(part, "drawing"))


def text_of(package: Package) -> str:
    from openpyxl import load_workbook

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
