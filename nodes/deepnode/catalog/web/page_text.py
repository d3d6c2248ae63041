"""From a reply's bytes to text that a model can use."""

import re
from dataclasses import dataclass, field
from email.message import Message

from deepnode.catalog.web.requests import FETCH_BYTES, Page, WebError
from deepnode.kit import (
    Decoded,
    UnreadableError,
    article_of,
    charset_in_markup,
    decoded,
    is_document,
    text_of,
)

_STARTS_AS_HTML = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype )?html", re.IGNORECASE)


@dataclass(frozen=True)
class Article:
    text: str
    title: str = ""
    date: str = ""
    links: list[str] = field(default_factory=list)
    robots: str = ""
    """What the page's markup asks of crawlers."""
    guess: str = ""
    """The encoding, if it was guessed."""


def _is_html(page: Page) -> bool:
    says_so = "html" in page.headers.get("content-type", "") or _STARTS_AS_HTML.match(page.content)
    return bool(says_so) and not is_document(page.content)


def _decoded(page: Page, encoding: str = "") -> Decoded:
    header = Message()
    header["content-type"] = kind = page.headers.get("content-type", "")
    not_text = WebError(f"{page.url} is not text: it is {kind or 'of unknown type'}, {len(page.content):,} bytes.")
    if kind.startswith(("image/", "audio/", "video/")) and "svg" not in kind:
        raise not_text
    if not is_document(page.content) and not kind.startswith("message/rfc822"):
        declared = encoding or header.get_content_charset("")
        is_markup = _is_html(page) or "xml" in kind
        found = decoded(page.content, declared or (charset_in_markup(page.content) if is_markup else ""))
        if found and "\0" not in found.text:
            return found
    try:
        return Decoded(text_of(page.content, "page.eml" if "rfc822" in kind else "", FETCH_BYTES))
    except UnreadableError as error:
        is_binary = str(error).startswith("it is a binary file")
        raise not_text if is_binary else WebError(f"Cannot read {page.url}: {error}.") from None


def text_of_reply(page: Page) -> str:
    """Blocking. In the encoding that the reply or its markup declares, or else in one that is guessed and named."""
    return _decoded(page).with_note()


def read_page(page: Page, encoding: str = "") -> Article:
    """Blocking. For HTML, the main text without the menus."""
    text, guess = _decoded(page, encoding)
    try:
        return Article(**article_of(text, page.url), guess=guess) if _is_html(page) else Article(text, guess=guess)
    except UnreadableError as error:
        raise WebError(f"Cannot read {page.url}: {error}.") from None
