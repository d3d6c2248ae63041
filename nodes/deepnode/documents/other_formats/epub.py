"""An EPUB's chapters in order, each read like a web page, with the book's style sheets applied."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache

import cssselect2
import tinycss2
from lxml import etree
from lxml.html import HtmlElement

from deepnode.documents import marks
from deepnode.documents.encoding import charset_in_markup, decode_text
from deepnode.documents.errors import UnreadableError
from deepnode.documents.html.as_seen import as_seen, parsed_page
from deepnode.documents.office.package import Package, attribute, part_name
from deepnode.documents.web_pages import markdown_of

_TELLING = ("display", "visibility", "vertical-align", "text-decoration", "text-decoration-line", "list-style-type")
# In HTML, an element such as <title/> would never end.
_EMPTY_ELEMENT = re.compile(r"<(?!br\b)([\w:]++)([^<>]*+)(?<=/)>")


def _beside(part: str, link: str) -> str:
    return part_name(posixpath.join(posixpath.dirname(part), link))


def _declarations(source: object) -> Iterator[tuple[str, str]]:
    for each in tinycss2.parse_blocks_contents(source):
        if each.type == "declaration" and each.lower_name in _TELLING:
            yield each.lower_name, tinycss2.serialize(each.value)


def _matcher(sheets: tuple[str, ...]) -> cssselect2.Matcher:
    matcher = cssselect2.Matcher()
    for rule in (rule for sheet in sheets for rule in tinycss2.parse_stylesheet(sheet)):
        if rule.type == "qualified-rule" and (declared := dict(_declarations(rule.content))):
            try:
                selectors = cssselect2.compile_selector_list(rule.prelude)
            except cssselect2.SelectorError:
                continue  # As a browser does.
            for selector in selectors:
                matcher.add_selector(selector, declared)
    return matcher


def _write_styles(page: HtmlElement, matcher: cssselect2.Matcher) -> None:
    for each in cssselect2.ElementWrapper.from_html_root(page).iter_subtree():
        if rules := [declared for _, _, pseudo, declared in matcher.match(each) if not pseudo]:
            style = {name: value for declared in rules for name, value in declared.items()}
            style |= _declarations(each.etree_element.get("style", ""))
            each.etree_element.set("style", ";".join(map(":".join, style.items())))


class _Book:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._matcher = cache(_matcher)  # Most chapters share their style sheets.

    def _text(self, part: str) -> str:
        content = self._package.read(part)
        return decode_text(content, charset_in_markup(content) or "utf-8") or ""

    def _sheets(self, part: str, page: HtmlElement) -> Iterator[str]:
        for each in page.iter("style", "link"):
            if each.tag == "style":
                yield each.text or ""
            elif each.get("rel") == "stylesheet" and _beside(part, each.get("href", "")) in self._package.names:
                yield self._text(_beside(part, each.get("href", "")))

    def chapter(self, part: str) -> str:
        if part not in self._package.names:
            return marks.not_shown("Chapter", "it is missing from the file")
        page = parsed_page(_EMPTY_ELEMENT.sub(lambda tag: f"<{tag[1]}{tag[2][:-1]}></{tag[1]}>", self._text(part)))
        _write_styles(page, self._matcher(tuple(self._sheets(part, page))))
        for each in page.iter("img", "image"):
            each.tag, each.text = "span", marks.not_shown("Picture", each.get("alt", ""))
        for each in page.iter("a"):
            if "://" not in each.get("href", ""):
                each.tag = "span"
        etree.strip_elements(page, "head")
        return markdown_of(as_seen(page))


def book_text(content: bytes) -> str:
    package = Package(content)
    listing = part_name(attribute(package.xml("meta-inf/container.xml").find(".//{*}rootfile"), "full-path"))
    book = package.xml(listing)
    parts = {each.get("id"): _beside(listing, each.get("href", "")) for each in book.iter("{*}item")}
    chapters = dict.fromkeys(parts.get(each.get("idref"), "") for each in book.iter("{*}itemref"))
    if "meta-inf/encryption.xml" in package.names:
        encrypted = package.xml("meta-inf/encryption.xml").iter("{*}CipherReference")
        if any(part_name(each.get("URI", "")) in chapters for each in encrypted):
            raise UnreadableError("it is locked against copying. Use a copy without DRM")
    title = " ".join(book.findtext(".//{*}title", "").split())
    return "\n\n".join(filter(None, [title and f"# {title}", *map(_Book(package).chapter, chapters)]))
