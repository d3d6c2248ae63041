"""A DOCX as Markdown: its body, and then its notes, comments, headers and footers."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress

from deepnode.documents import marks
from deepnode.documents.errors import UnreadableError
from deepnode.documents.office import fields
from deepnode.documents.office.bindings import Bindings
from deepnode.documents.office.looks import PLAIN, Look, in_font, linked, symbol
from deepnode.documents.office.markup import Reader, list_item, with_symbols
from deepnode.documents.office.numbering import Numbering
from deepnode.documents.office.numerals import spelt
from deepnode.documents.office.package import Element, Package, attribute, integer, is_on, is_true, tag_of
from deepnode.documents.office.styles import Settings, Styles

_ReadFile = Callable[[bytes, str], str]
_NOTES = ("footnote", "endnote", "comment")
_REFERENCES = tuple(f"{{*}}{kind}Reference" for kind in _NOTES)
_HEADING_LEVELS, _MARKDOWN_LEVELS = 9, 6


def _note_rules(kind: str, body: Element, settings: Element) -> tuple[int, str]:
    """The first number, and the style of the numbers."""
    holders = (settings.find(f"{{*}}{kind}Pr"), body.find(f"*/{{*}}sectPr/{{*}}{kind}Pr"))
    rules = {tag_of(rule): attribute(rule) for each in holders if each is not None for rule in each}
    return integer(rules.get("numStart"), 1), rules.get("numFmt", "lowerRoman" if kind == "endnote" else "decimal")


def _shown_margins(package: Package, body: Element, settings: Element) -> set[str]:
    """A file keeps the header and footer of its first or even pages after those have been turned off."""
    is_used = {"even": is_on(settings.find("{*}evenAndOddHeaders")), "first": any(map(is_on, body.iter("{*}titlePg")))}
    references = body.iter("{*}headerReference", "{*}footerReference")
    return {package.target(package.main, each) for each in references if is_used.get(attribute(each, "type"), True)}


class _Document:
    """What all its parts share."""

    def __init__(self, package: Package, body: Element, read_file: _ReadFile) -> None:
        self.read_file = read_file
        settings = package.linked_xml(package.main, "settings")
        self.styles = Styles(package.linked_xml(package.main, "styles"))
        self.numbering = Numbering(package.linked_xml(package.main, "numbering"))
        self._note_rules = {kind: _note_rules(kind, body, settings) for kind in _NOTES}
        self.bindings = Bindings(package)
        self.shown_margins = _shown_margins(package, body, settings)
        self._note_labels: dict[tuple[str, str], str] = {}
        self._note_counts: Counter[str] = Counter()

    def note_label(self, kind: str, element: Element) -> str:
        """Notes are numbered in the order of their references, and not by their ids."""
        key = kind, attribute(element, "id")
        if key not in self._note_labels:
            if is_true(attribute(element, "customMarkFollows")):
                mark = attribute(element.getnext(), "char") or next(element.itersiblings("{*}t"), element).text or "*"
            else:
                start, style = self._note_rules[kind]
                mark = spelt(start + self._note_counts[kind], style)
                self._note_counts[kind] += 1
            self._note_labels[key] = f"[{kind.title()} {mark}]"
        return self._note_labels[key]


class _WordReader(Reader):
    def __init__(self, package: Package, part: str, document: _Document) -> None:
        super().__init__(package, part)
        self._document = document
        self._fields = fields.Fields()
        self._paragraph: Settings = {}
        self._font = ""  # Of the run that is being read, whose look is taken first.
        self._readings: list[str] = []

    def look(self, run: Element) -> Look:
        settings = self._document.styles.of_run(run, self._paragraph)
        self._font = settings.get("font", "")
        if not settings:
            return PLAIN
        height = settings.get("vertAlign", "").replace("baseline", "")
        if (height or settings.get("vanish")) and next(run.iterchildren(*_REFERENCES, "{*}fldChar"), None) is not None:
            return PLAIN
        return Look(bool(settings.get("strike") or settings.get("dstrike")), bool(settings.get("vanish")), height)

    def characters(self, element: Element) -> str:
        return with_symbols(in_font(element.text or "", self._font), self._font)

    def text(self, element: Element) -> str:
        match tag := tag_of(element):
            case "t" | "delText":
                return self.characters(element)
            case "sym":
                with suppress(ValueError):
                    return symbol(attribute(element, "font"), int(attribute(element, "char"), 16))
            case "del":
                return marks.deleted(self.inside(element))
            case "hyperlink":
                url, anchor = self._package.target(self._part, element), attribute(element, "anchor")
                return linked(self.inside(element), f"{url}#{anchor}" if url and anchor else url)
            case "fldChar":
                return self._fields.text_at(element)
            case "instrText" | "delInstrText":
                self._fields.instruct(element.text or "")
                return ""
            case "fldSimple":
                instruction = attribute(element, "instr")
                return linked(self.inside(element), fields.url_of(instruction)) or fields.without_result(instruction)
            case "altChunk" if (part := self._package.target(self._part, element)) in self._package.names:
                return self._inserted(part)
            case "sdt":
                self._document.bindings.refresh(element)
            case "ruby":
                base, reading = ("".join(map(self.inside, element.iterfind(each))) for each in ("{*}rubyBase", "{*}rt"))
                self._readings.append(marks.with_reading(base, reading))
                return base
            case "object" if (embedded := next(element.iter("{*}OLEObject", "{*}control"), None)) is not None:
                return super().text(embedded)  # Without the picture that stands for it.
            case "footnote" | "endnote" | "comment":
                note, author = self.inside(element).strip(), attribute(element, "author")
                if not note or attribute(element, "type") not in ("", "normal"):
                    return ""
                return f"{self._document.note_label(tag, element)} {f'{author}: ' if author else ''}{note}\n"
            case "footnoteReference" | "endnoteReference" | "commentReference":
                return f" {self._document.note_label(tag.removesuffix('Reference'), element)}"
        return super().text(element)

    def _inserted(self, part: str) -> str:
        """Programs that export HTML to Word put the whole page here, and Word converts it on opening."""
        name = re.sub(r"\.mht(ml)?$", ".eml", part)  # A page with its pictures is packed like an e-mail.
        try:
            return f"{self._document.read_file(self._package.read(part), name).strip()}\n"
        except UnreadableError as error:
            return f"{marks.not_shown('Embedded file', str(error))}\n"

    def paragraph(self, element: Element) -> str:
        settings = self._document.styles.of_paragraph(element)
        is_counted = "numId" in settings and not _is_removed(element)
        label, depth = self._document.numbering.next_label(settings) if is_counted else ("", 0)
        around = self._paragraph, self._readings  # A text box has paragraphs inside a paragraph.
        self._paragraph, self._readings = settings, []
        text = self.inside(element).strip()
        if self._readings:  # Between the letters, they would keep a search from finding the word.
            text += f" [Readings: {', '.join(self._readings)}]"
        self._paragraph, self._readings = around
        level = integer(settings.get("outlineLvl"), _HEADING_LEVELS)
        if text and 0 <= level < _HEADING_LEVELS and tag_of(element.getparent()) != "tc":
            return f"\n{'#' * min(level + 1, _MARKDOWN_LEVELS)} {list_item(label, 0, text)}\n"
        # A number alone still counts, as in the first column of a table.
        return f"{list_item(label, depth, text)}\n" if text or label.strip("-") else ""


def _is_removed(paragraph: Element) -> bool:
    """In a tracked change. Its number goes to the next one."""
    return any(paragraph.find(f"{{*}}pPr/{{*}}rPr/{{*}}{change}") is not None for change in ("del", "moveFrom"))


def _parts(package: Package, read_file: _ReadFile) -> Iterator[str]:
    document = _Document(package, body := package.xml(package.main), read_file)
    yield _WordReader(package, package.main, document).inside(body).strip()
    for part in package.linked(package.main, "footnotes", "endnotes", "comments"):
        yield _WordReader(package, part, document).whole()
    for kind in ("header", "footer"):
        for part in package.linked(package.main, kind):
            if text := _WordReader(package, part, document).whole():
                yield f"[{kind.title()}] {text if part in document.shown_margins else marks.hidden(text)}"


def text_of(package: Package, read_file: _ReadFile) -> str:
    return "\n\n".join(filter(None, dict.fromkeys(_parts(package, read_file))))
