"""Gives each row of a table a cell for each column, so that every value stands under its own head."""

from lxml import etree
from lxml.html import HtmlElement

from deepnode.documents import marks

_WIDEST = 1000
_GROUPS = ("thead", "tbody", "tfoot")


def align_tables(page: HtmlElement) -> None:
    for table in list(page.iter("table")):
        groups = [group.findall("tr") for group in (table, *table.iterchildren(*_GROUPS))]
        if table.get("role") == "presentation" or table.find(".//table") is not None:
            # It lays out the page, as in most e-mails.
            cells = [cell for rows in groups for row in rows for cell in (row, *row.iterchildren("td", "th"))]
            for element in (table, *table.iterchildren(*_GROUPS), *cells):
                element.tag = "div"
        else:
            for rows in groups:
                _align(rows)
            # In Markdown the first row is the head, and the library would put an empty one above it.
            for cell in table.xpath("(.//tr)[1]/td"):
                cell.tag = "th"


def _span(cell: HtmlElement, name: str, *, for_zero: int) -> int:
    given = (cell.attrib.pop(name, None) or "").strip()
    return (int(given) or for_zero) if given.isdecimal() and len(given) < 9 else 1


def _align(rows: list[HtmlElement]) -> None:
    # By column: the last row that a cell from above covers, and that cell's mark.
    covered: dict[int, tuple[int, str]] = {}
    for number, row in enumerate(rows):
        covered = {column: cover for column, cover in covered.items() if cover[0] >= number}
        waiting, cells = list(row.iterchildren("td", "th"))[::-1], list[HtmlElement]()
        end = max(covered, default=-1) + 1
        while waiting or len(cells) < end:
            if waiting and len(cells) not in covered:
                cell = _without_bars(waiting.pop())
                width = min(_span(cell, "colspan", for_zero=1), _WIDEST)
                height = _span(cell, "rowspan", for_zero=len(rows))
                if width > 1 or height > 1:
                    cover = (number + height - 1, marks.merged(" ".join(cell.text_content().split())))
                    covered |= dict.fromkeys(range(len(cells), len(cells) + width), cover)
                    end = max(end, len(cells) + width)
            else:
                cell = row.makeelement(cells[-1].tag if cells else "td")
                cell.text = covered.get(len(cells), (0, ""))[1]
            cells.append(cell)
        if covered:
            etree.strip_elements(row, "td", "th")
            row.extend(cells)


def _without_bars(cell: HtmlElement) -> HtmlElement:
    for element in cell.iter():
        element.text = element.text and element.text.replace("|", "¦")
        element.tail = element.tail and element.tail.replace("|", "¦")
    return cell
