"""Writes into a page's text what a browser would show in other ways. It knows `style` attributes, not style sheets."""

import re
from collections.abc import Callable

from lxml import etree, html
from lxml.html import HtmlElement

from deepnode.documents import marks
from deepnode.documents.errors import UnreadableError
from deepnode.documents.html.equations import equation
from deepnode.documents.html.tables import align_tables
from deepnode.documents.list_numbers import list_number

NUMBERED = "data-numbered"
"""On a list item whose text starts with its number."""

# The parser drops what follows the page's end, and refuses a text that names its encoding.
_IN_THE_WAY = re.compile(r"</(?:body|html)\s{0,9}>|<\?xml[^<>]{0,200}>|\x00", re.IGNORECASE)
_CONTROL_CHARACTERS = re.compile("[\x01-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NEVER_SHOWN = ("template", "datalist", "rp")
_HIDING = re.compile(r"(?<![\w-])(?:display:none|visibility:hidden)")
_MARKS: list[tuple[Callable[[str], str], tuple[str, ...], re.Pattern[str]]] = [
    (marks.raised, ("sup",), re.compile("vertical-align:super")),
    (marks.lowered, ("sub",), re.compile("vertical-align:sub")),
    (marks.struck, ("s", "del", "strike"), re.compile("line-through")),
]
_EMBEDDED = {"iframe": "Embedded page", "embed": "Embedded file", "video": "Video", "audio": "Sound"}
_LIST_STYLES = {"lower-alpha": "a", "upper-alpha": "A", "lower-roman": "i", "upper-roman": "I"}


def parsed_page(markup: str) -> HtmlElement:
    parser = html.HTMLParser(huge_tree=True, remove_comments=True, remove_pis=True)
    cleaned = _CONTROL_CHARACTERS.sub(" ", _IN_THE_WAY.sub("", markup))
    # With an element at its end, even an empty text is a page with a body.
    page = html.document_fromstring(f"{cleaned}<span></span>", parser)
    if any(error.level == etree.ErrorLevels.FATAL for error in parser.error_log):
        raise UnreadableError("its elements are too deeply nested to be read")
    # A character reference can still give a character that lxml refuses to write back.
    for element in page.iter():
        if _CONTROL_CHARACTERS.search(element.text or ""):
            element.text = _CONTROL_CHARACTERS.sub(" ", element.text or "")
        if _CONTROL_CHARACTERS.search(element.tail or ""):
            element.tail = _CONTROL_CHARACTERS.sub(" ", element.tail or "")
    return page


def as_seen(page: HtmlElement) -> HtmlElement:
    """Changes the page in place."""
    for element in list(page.iter("math")):
        _replace(element, equation(element))
    _drop_hidden(page)
    for element in list(page.iter("input", "select", "textarea", "progress", "meter")):
        _replace(element, _control(element))
    for element in list(page.iter(*_EMBEDDED)):
        note = marks.not_shown(_EMBEDDED[str(element.tag)], element.get("title", ""))
        # The parser takes what follows an <embed> to be inside it.
        _replace(element, note, keeps_children=element.tag == "embed")
    for element in list(page.iter("ruby")):
        _put_reading_last(element)
    for element in page.iter("q"):
        element.tag, element.text, element.tail = "span", f"“{element.text or ''}", f"”{element.tail or ''}"
    for mark, tags, style in _MARKS:
        _mark(page, mark, tags, style)
    for element in list(page.iter("ol")):
        _number(element)
    align_tables(page)
    return page


def _style(element: HtmlElement) -> str:
    return "".join(element.get("style", "").lower().split())


def _replace(element: HtmlElement, text: str, *, keeps_children: bool = False) -> None:
    if keeps_children:
        text += element.text or ""
    else:
        element.clear(keep_tail=True)
    element.tag, element.text = "span", _CONTROL_CHARACTERS.sub(" ", text)


def _drop_hidden(page: HtmlElement) -> None:
    """A tab or a folded answer stays, since its reader can open it."""
    opened = {name for element in page.iter() for name in element.get("aria-controls", "").split()}
    for element in page.iter():
        is_hidden = (
            element.get("hidden", "until-found") != "until-found"
            or _HIDING.search(_style(element))
            or (element.tag == "dialog" and element.get("open") is None)
        )
        can_be_opened = element.get("id") in opened or element.get("role") == "tabpanel"
        # KaTeX draws each equation a second time, in pieces.
        is_copy = element.get("class") == "katex-html"
        if is_copy or (is_hidden and not can_be_opened and element.tag not in ("html", "body")):
            element.tag = "template"
        elif is_hidden:
            element.attrib.pop("hidden", None)
            element.attrib.pop("style", None)
    etree.strip_elements(page, *_NEVER_SHOWN, with_tail=False)


def _control(element: HtmlElement) -> str:
    kind, value = element.get("type", "").lower(), element.get("value", "")
    if element.tag == "select":
        options = list(element.iter("option"))
        chosen = [each for each in options if each.get("selected") is not None]
        shown = chosen or (options[:1] if element.get("multiple") is None else [])
        value = ", ".join(each.text_content().strip() for each in shown)
    elif element.tag == "textarea":
        value = element.text_content().strip()
    elif element.tag != "input":
        value = value and f"{value} of {element.get('max', '1')}"
    elif kind in ("checkbox", "radio"):
        return f"{marks.tick_box(element.get('checked') is not None)} "
    return f" [{value}]" if value and kind not in ("hidden", "password") else ""


def _put_reading_last(ruby: HtmlElement) -> None:
    reading = "".join(each.text_content().strip() for each in ruby.iter("rt"))
    etree.strip_elements(ruby, "rt", with_tail=False)
    _replace(ruby, marks.with_reading(ruby.text_content().strip(), reading))


def _mark(page: HtmlElement, mark: Callable[[str], str], tags: tuple[str, ...], style: re.Pattern[str]) -> None:
    """Each piece of text is marked by itself, so that links and blocks inside stay what they are."""
    marked: set[HtmlElement] = set()
    for element in page.iter():
        is_styled = element.tag in tags or ("style" in element.attrib and style.search(_style(element)))
        if is_styled and element not in marked:
            for inner in element.iter():
                marked.add(inner)
                inner.text = inner.text and mark(inner.text)
                inner.tail = inner.tail if inner is element else inner.tail and mark(inner.tail)
        if element.tag in tags:
            element.tag = "span"


def _whole_number(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"\s*-?[0-9]{1,9}\s*", text) else default


def _number(listing: HtmlElement) -> None:
    items, style = listing.findall("li"), _style(listing)
    number_type = next((kind for name, kind in _LIST_STYLES.items() if name in style), listing.get("type", "1"))
    step = 1 if listing.get("reversed") is None else -1
    number = _whole_number(listing.get("start"), 1 if step > 0 else len(items))
    listing.tag = "ul"
    for item in items:
        number = _whole_number(item.get("value"), number)
        item.set(NUMBERED, "")
        starts_with_paragraph = len(item) and item[0].tag == "p" and not (item.text or "").strip()
        first = item[0] if starts_with_paragraph else item
        first.text = f"{list_number(number, item.get('type', number_type))}. {(first.text or '').lstrip()}"
        number += step
