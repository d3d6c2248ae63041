"""A table of Word or PowerPoint, with each cell under its own head."""

from collections.abc import Callable, Iterator

from deepnode.documents import marks
from deepnode.documents.office.package import Element, attribute, integer, is_true, tag_of


def children(element: Element, tag: str) -> Iterator[Element]:
    """Also those inside a wrapper, such as a form field or a tracked change."""
    for child in element:
        if tag_of(child) == tag:
            yield child
        elif tag_of(child) != "Fallback":
            yield from children(child, tag)


def _continues(cell: Element, way: str) -> bool:
    in_word = cell.find(f"{{*}}tcPr/{{*}}{way}")
    return is_true(cell.get(way)) or (in_word is not None and attribute(in_word) != "restart")


def _placed(row: Element) -> Iterator[tuple[range, Element]]:
    column = integer(attribute(row.find("{*}trPr/{*}gridBefore")))
    for cell in children(row, "tc"):
        width = max(integer(attribute(cell.find("{*}tcPr/{*}gridSpan"))), 1)
        yield range(column, column + width), cell
        column += width


def table_text(table: Element, read: Callable[[Element], str]) -> str:
    placed = [list(_placed(row)) for row in children(table, "tr")]
    # Word's grid has a line for each cell's edge. Only those at which a cell starts make a column.
    starts = sorted({span.start for row in placed for span, _ in row})
    columns = {start: at for at, start in enumerate(starts)}
    rows: list[list[str]] = []
    above: dict[int, str] = {}
    for row in placed:
        cells: list[str] = []
        covering: dict[int, str] = {}
        for span, cell in row:
            cells += [""] * (columns[span.start] - len(cells))
            shown = whole = read(cell).strip()
            is_under = _continues(cell, "vMerge")
            if is_under or _continues(cell, "hMerge"):
                whole = above.get(len(cells), "") if is_under else covering.get(len(cells) - 1, "")
                shown = f"{marks.merged(whole)} {marks.hidden(shown)}"
            is_title = len(row) == 1 and not cells
            covering[len(cells)] = whole
            cells.append(shown)
            while not is_title and len(cells) < len(starts) and starts[len(cells)] in span:
                covering[len(cells)] = whole
                cells.append(marks.merged(whole))
        rows.append(cells)
        above = covering
    if next(table.iterancestors("{*}tc"), None) is not None:
        return "\n".join(["", *map(marks.table_row, rows), ""])
    if len(rows) > 1:  # Markdown drops the cells that lie beyond the head.
        rows[0] += [""] * (len(starts) - len(rows[0]))
    return f"\n{marks.table(rows)}\n\n"
