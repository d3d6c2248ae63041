"""A PPTX as Markdown: each slide in order, with its notes and comments."""

import re
from collections.abc import Iterator
from functools import cache, partial

from deepnode.documents import marks
from deepnode.documents.office.looks import bullet
from deepnode.documents.office.markup import Reader, list_item
from deepnode.documents.office.numerals import spelt
from deepnode.documents.office.package import Element, Package, attribute, integer, is_true, tag_of

_TITLES = ("title", "ctrTitle")
_NUMERALS = {
    "alphaLc": "lowerLetter",
    "alphaUc": "upperLetter",
    "romanLc": "lowerRoman",
    "romanUc": "upperRoman",
    "circleNum": "decimalEnclosedCircle",
}
_PUNCTUATION = {"ParenBoth": "({})", "ParenR": "{})", "Period": "{}."}
_BULLETS = ("{*}buNone", "{*}buAutoNum", "{*}buChar", "{*}buBlip")


def _placeholder(shape: Element) -> Element | None:
    return shape.find("*/{*}nvPr/{*}ph")


def _role(shape: Element) -> str:
    return "" if (placeholder := _placeholder(shape)) is None else placeholder.get("type", "body")


def _is_off(setting: str | None) -> bool:
    return not is_true(setting or "1")


class _Design:
    """A layout or a master. Its placeholders only prompt the author, and its other shapes show on the slide."""

    def __init__(self, package: Package, part: str) -> None:
        root, reader = package.xml(part), Reader(package, part)
        shapes = list(root.iter("{*}sp", "{*}graphicFrame"))
        self.text = "".join(reader.text(each) for each in shapes if not _role(each)).strip()
        self.shows_master = not _is_off(root.get("showMasterSp"))
        self.body_style = root.find("{*}txStyles/{*}bodyStyle")
        self.list_styles = {
            attribute(_placeholder(each), "idx"): each.find("{*}txBody/{*}lstStyle") for each in shapes if _role(each)
        }


class _SlideReader(Reader):
    def __init__(self, package: Package, part: str, designs: list[_Design], size: Element | None) -> None:
        super().__init__(package, part)
        self._designs = designs
        self._size = size
        self._list_styles: list[Element | None] = []
        self._counts: dict[int, tuple[tuple[str, int], int]] = {}

    def shape(self, element: Element) -> str:
        self._list_styles = [element.find("{*}txBody/{*}lstStyle")]
        if role := _role(element):
            place = attribute(_placeholder(element), "idx")
            self._list_styles += [layout.list_styles.get(place) for layout in self._designs[:1]]
            self._list_styles += [each.body_style for each in self._designs if role in ("body", "obj")]
        text = super().shape(element)
        if self._is_beside_the_slide(element):
            return marks.hidden(text)
        return f"# {' '.join(text.split())}\n" if role in _TITLES and text else text

    def _is_beside_the_slide(self, shape: Element) -> bool:
        corner, extent = shape.find("{*}spPr/{*}xfrm/{*}off"), shape.find("{*}spPr/{*}xfrm/{*}ext")
        if corner is None or extent is None or self._size is None or tag_of(shape.getparent()) != "spTree":
            return False
        if attribute(corner.getparent(), "rot"):
            return False
        return any(
            not -integer(extent.get(f"c{axis}")) <= integer(corner.get(axis)) <= integer(self._size.get(f"c{axis}"))
            for axis in "xy"
        )

    def text(self, element: Element) -> str:
        if tag_of(element) == "txBody":
            self._counts = {}
        return super().text(element)

    def paragraph(self, element: Element) -> str:
        if not (text := self.inside(element).strip()):
            return ""
        own = element.find("{*}pPr")
        depth = integer(attribute(own, "lvl"))
        inherited = (each.find(f"{{*}}lvl{abs(depth) + 1}pPr") for each in self._list_styles if each is not None)
        holders = [own] if tag_of(next(element.iterancestors("{*}sp", "{*}tc"), None)) == "tc" else [own, *inherited]
        rule = next((rule for each in holders if each is not None for rule in each.iterchildren(*_BULLETS)), None)
        return f"{list_item(self._label(rule, depth), depth, text)}\n"

    def _label(self, rule: Element | None, depth: int) -> str:
        """A list counts on until an item of another kind, or of a higher level, comes between."""
        previous_kind, previous = self._counts.get(depth, (None, 0))
        self._counts = {level: count for level, count in self._counts.items() if level < depth}
        if rule is None or tag_of(rule) == "buNone":
            return ""
        if tag_of(rule) != "buAutoNum":
            return bullet(rule.get("char", ""), attribute(rule.getprevious(), "typeface"))
        scheme, start = kind = rule.get("type", ""), integer(rule.get("startAt"), 1)
        number = previous + 1 if kind == previous_kind else start
        self._counts[depth] = kind, number
        style = next((style for name, style in _NUMERALS.items() if scheme.startswith(name)), "decimal")
        return next((form for name, form in _PUNCTUATION.items() if scheme.endswith(name)), "{}").format(
            spelt(number, style)
        )


class _Deck:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._root = package.xml(package.main)
        self._size = self._root.find("{*}sldSz")
        self._design = cache(partial(_Design, package))  # Most slides share theirs.
        people = (each for kind in ("commentAuthors", "authors") for each in package.linked_xml(package.main, kind))
        self._authors = {each.get("id"): each.get("name") for each in people}

    def slides(self) -> Iterator[str]:
        for number, listed in enumerate(self._root.iterfind("{*}sldIdLst/{*}sldId"), 1):
            part = self._package.target(self._package.main, listed)
            lines = [*self._face(part), *self._notes(part), *self._comments(part)]
            yield re.sub(r"\n{3,}", "\n\n", "\n".join([f"[Slide {number}]", *filter(None, lines)]))

    def _face(self, part: str) -> Iterator[str]:
        slide, layouts = self._package.xml(part), self._package.linked(part, "slideLayout")[:1]
        masters = [master for layout in layouts for master in self._package.linked(layout, "slideMaster")]
        designs = [self._design(each) for each in (*layouts, *masters)]
        yield "[This slide is hidden.]" if _is_off(slide.get("show")) else ""
        for shapes in slide.iterfind("{*}cSld/{*}spTree"):  # The file has them from back to front.
            shapes[:] = sorted(shapes, key=lambda shape: _role(shape) not in _TITLES)
        text = _SlideReader(self._package, part, designs, self._size).inside(slide).strip()
        has_backdrop = slide.find("{*}cSld/{*}bg//{*}blip") is not None
        yield text or (marks.not_shown("Picture") if has_backdrop else "")
        if designs and not _is_off(slide.get("showMasterSp")):
            yield from (each.text for each in (designs if designs[0].shows_master else designs[:1]))

    def _notes(self, part: str) -> Iterator[str]:
        for notes in self._package.linked(part, "notesSlide"):
            shapes = (
                each for each in self._package.xml(notes).iterfind("{*}cSld/{*}spTree/*") if _role(each) != "sldNum"
            )
            text = "".join(map(_SlideReader(self._package, notes, [], None).text, shapes)).strip()
            yield text and f"[Notes] {text}"

    def _comments(self, part: str) -> Iterator[str]:
        for comments in self._package.linked(part, "comments"):
            reader = Reader(self._package, comments)
            for text in self._package.xml(comments).iter("{*}text", "{*}txBody"):
                author = self._authors.get(attribute(text.getparent(), "authorId"))
                yield f"[Comment] {f'{author}: ' if author else ''}{(reader.inside(text) or text.text or '').strip()}"


def text_of(package: Package) -> str:
    return "\n\n".join(_Deck(package).slides())
