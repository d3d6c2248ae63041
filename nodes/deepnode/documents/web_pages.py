"""HTML as Markdown. The libraries' own ways take quadratic time on long tables and runs of line breaks."""

import re
from typing import Any

from bs4 import BeautifulSoup, Tag
from lxml.html import HtmlElement, tostring
from markdownify import MarkdownConverter

from deepnode.documents.html.as_seen import NUMBERED, as_seen, parsed_page

_INLINE_DATA = re.compile(r"data:[\w/+.-]{1,50};base64,[\w+/=]+")
# The library would run their words together.
_BLOCKS = (
    *("address", "aside", "center", "details", "dialog", "fieldset", "figure", "footer", "form", "header"),
    *("hgroup", "legend", "main", "menu", "nav", "summary", "text", "title"),
)
_VOID_TAG = re.compile(
    r"""(<(?:area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr)(?=[\s>])"""
    r"""(?:[^<>"']|"[^"<]*"|'[^'<]*')*+)(?<!/)>""",
    re.IGNORECASE,
)


class _Tag(Tag):
    """The converter searches by name alone, several times for each tag. The general search is slow at that."""

    def find_parent(self, name: Any = None, *args: Any, **kwargs: Any) -> Any:
        if args or kwargs or not isinstance(name, str):
            return super().find_parent(name, *args, **kwargs)
        return next((parent for parent in self.parents if parent.name == name), None)

    def find_all(self, name: Any = None, *args: Any, **kwargs: Any) -> Any:
        if args or kwargs or not isinstance(name, str | list):
            return super().find_all(name, *args, **kwargs)
        names = (name,) if isinstance(name, str) else tuple(name)
        # For each row, it searches the whole table, which never changes.
        found = {} if self.name == "tr" else vars(self).setdefault("found", {})
        if names not in found:
            found[names] = [each for each in self.descendants if isinstance(each, Tag) and each.name in names]
        return found[names]


class _Converter(MarkdownConverter):
    def __init__(self) -> None:
        super().__init__(heading_style="ATX", escape_underscores=False, escape_asterisks=False)

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> Any:
        item = super().convert_li(el, text, parent_tags)  # type: ignore[misc]
        return item[len("* ") :] if el.has_attr(NUMBERED) else item


def as_markdown(html: str) -> str:
    # The parser keeps a list of every tag such as <br> that is not closed, and searches it at each end tag.
    html = _VOID_TAG.sub(r"\1 />", _INLINE_DATA.sub("", html))
    text = _Converter().convert_soup(BeautifulSoup(html, "html.parser", element_classes={Tag: _Tag}))
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def markdown_of(seen: HtmlElement) -> str:
    """For what `as_seen` has been through. It changes the element."""
    for block in seen.iter(*_BLOCKS):
        block.tag = "div"
    return as_markdown(tostring(seen, encoding="unicode"))


def visible_text(html: str) -> str:
    return markdown_of(as_seen(parsed_page(html)))
