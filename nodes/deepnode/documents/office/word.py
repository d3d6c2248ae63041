"""A DOCX as Markdown: its body, and then its notes, comments, headers and footers."""

import re

from deepnode.documents.office.markup import Reader
from deepnode.documents.office.numbering import Numbering
from deepnode.documents.office.package import Element, Package, attribute, tag_of

_NOTES = {"footnote": "Footnote", "endnote": "Endnote", "comment": "Comment"}
_STYLE_DEPTH = 10


class _WordReader(Reader):
    def __init__(self, package: Package, part: str, styles: dict[str, Element], numbering: Numbering) -> None:
        super().__init__(package, part)
        self._styles = styles
        self._numbering = numbering

    def text(self, element: Element) -> str:
        tag = tag_of(element)
        if tag in _NOTES:
            note, author = self.inside(element).strip(), attribute(element, "author")
            return note and f"[{_NOTES[tag]} {attribute(element, 'id')}] {f'{author}: ' if author else ''}{note}\n"
        if tag.removesuffix("Reference") in _NOTES:
            return f" [{_NOTES[tag.removesuffix('Reference')]} {attribute(element, 'id')}]"
        if tag == "del" and (deleted := "".join(each.text or "" for each in element.iter("{*}delText"))):
            return f"[Deleted in a tracked change: {deleted}]"
        return super().text(element)

    def paragraph(self, element: Element) -> str:
        holders = [element]
        style = self._styles.get(attribute(element.find("{*}pPr/{*}pStyle")))
        while style is not None and len(holders) < _STYLE_DEPTH:
            holders.append(style)
            style = self._styles.get(attribute(style.find("{*}basedOn")))

        def setting(path: str) -> str:
            return next(filter(None, (attribute(each.find(path)) for each in holders)), "")

        depth = int(setting("{*}pPr/{*}numPr/{*}ilvl") or 0)
        label = self._numbering.next_label(setting("{*}pPr/{*}numPr/{*}numId"), depth)
        text = self.inside(element).strip()
        if heading := text and re.fullmatch(r"heading (\d)|title", setting("{*}name").lower()):
            return f"\n{'#' * int(heading[1] or 1)} {f'{label} {text}'.strip()}\n"
        return text and f"{'  ' * min(depth, 8) + label + ' ' if label else ''}{text}\n"


def text_of(package: Package) -> str:
    def linked(kind: str) -> Element | None:
        return next(map(package.xml, package.linked(package.main, kind)), None)

    def read(part: str) -> str:
        return _WordReader(package, part, styles, numbering).whole()

    declared, numbering = linked("styles"), Numbering(linked("numbering"))
    styles = {} if declared is None else {attribute(each, "styleId"): each for each in declared.iterfind("{*}style")}
    parts = [read(part) for part in (package.main, *package.linked(package.main, "footnotes", "endnotes", "comments"))]
    for kind in ("header", "footer"):
        parts += [f"[{kind.title()}] {text}" for text in map(read, package.linked(package.main, kind)) if text]
    return "\n\n".join(filter(None, dict.fromkeys(parts)))
