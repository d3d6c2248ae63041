"""Paragraphs, tables, charts and pictures, which the three formats write alike, as Markdown."""

from collections.abc import Iterator

from deepnode.documents.marks import table_row
from deepnode.documents.office.package import Element, Package, attribute, tag_of

_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Settings, deleted text, and the second copy of a drawing that is kept for old programs.
_UNSEEN = ("pPr", "rPr", "del", "moveFrom", "Fallback")


def children(element: Element, tag: str) -> Iterator[Element]:
    """Also those inside a wrapper, such as a form field or a tracked change."""
    for child in element:
        if tag_of(child) == tag:
            yield child
        elif tag_of(child) not in _UNSEEN:
            yield from children(child, tag)


class Reader:
    """Reads one part. It descends into whatever it does not know, so that no text is missed."""

    def __init__(self, package: Package, part: str) -> None:
        self._package = package
        self._part = part

    def whole(self) -> str:
        return self.inside(self._package.xml(self._part)).strip()

    def inside(self, element: Element) -> str:
        return "".join(map(self.text, element))

    def paragraph(self, element: Element) -> str:
        text = self.inside(element).strip()
        return f"{text}\n" if text else ""

    def text(self, element: Element) -> str:
        match tag := tag_of(element):
            case "t":
                return element.text or ""
            case "p":
                return self.paragraph(element)
            case "tbl":
                rows = (table_row(map(self.inside, children(row, "tc"))) for row in children(element, "tr"))
                return "\n".join(["", *rows, "\n"])
            case "txbxContent":
                return f"\n{self.inside(element)}"
            case "AlternateContent":
                return next(filter(None, map(self.inside, element)), "")
            case "hyperlink" if url := self._target(element, "id"):
                return f"[{self.inside(element)}]({url})"
            case "pic" | "imagedata":
                described = next(filter(None, (each.get("descr") for each in element.iter("{*}cNvPr"))), "")
                return f"[Picture, not shown{': ' if described else ''}{described}]\n"
            case "chart" if (part := self._target(element, "id")) in self._package.names:
                return _chart(self._package, part)
            case "relIds" if (part := self._target(element, "dm")) in self._package.names:
                return f"[Diagram]\n{Reader(self._package, part).whole()}\n"
            case "OLEObject" | "oleObj" | "altChunk":
                return "[Embedded file, not shown]\n"
            case "num" | "den" | "sup" | "sub" if inner := self.inside(element):  # The parts of an equation.
                return {"num": "", "den": "/", "sup": "^", "sub": "_"}[tag] + f"({inner})"
        return "" if tag in _UNSEEN else _CHARACTERS.get(tag) or self.inside(element)

    def _target(self, element: Element, name: str) -> str:
        return self._package.links(self._part).get(attribute(element, name), ("", ""))[1]


def _chart(package: Package, part: str) -> str:
    chart = package.xml(part)
    titles = ("".join(each.text or "" for each in title.iter("{*}t", "{*}v")) for title in chart.iter("{*}title"))
    lines = [f"[Chart] {', '.join(filter(None, titles))}".strip()]
    for series in chart.iter("{*}ser"):
        name, labels, values = (
            [each.text or "" for tag in tags for each in series.iterfind(f"{{*}}{tag}//{{*}}v")]
            for tags in (["tx"], ["cat", "xVal"], ["val", "yVal"])
        )
        lines += [table_row(row) for row in (["", *labels], [" ".join(name), *values]) if any(row)]
    return "\n".join([*dict.fromkeys(lines), ""])
