"""From a reply's bytes to text that a model can use."""

import codecs
import re
from contextlib import suppress

from deepnode.catalog.web.requests import FETCH_BYTES, Page, WebError
from deepnode.kit import Source, UnreadableError, article_of, decode_text, is_document, text_of

_CHARSET = re.compile(r"""(?:charset|encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
# Python knows these, but they are for host names, and take quadratic time.
_NOT_FOR_TEXT = ("punycode", "idna")


def decoded(page: Page) -> str:
    """Blocking. In the encoding that the reply or its markup declares, else in one that fits."""
    kind = page.headers.get("content-type", "")
    if is_document(page.content):
        try:
            return text_of(page.content, most_bytes=FETCH_BYTES)
        except UnreadableError as error:
            raise WebError(f"Cannot read {page.url}: {error}.") from None
    guess = decode_text(page.content)
    has_mark = page.content.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    head = page.content[:2048].decode("latin-1") if "ml" in kind or not kind else ""
    is_media = kind.startswith(("image/", "audio/", "video/")) and "svg" not in kind
    for name in () if has_mark or is_media else _CHARSET.findall(f"{kind} {head}"):
        with suppress(LookupError, UnicodeError):
            if (codec := codecs.lookup(name).name) in _NOT_FOR_TEXT:
                continue
            # Browsers read Latin-1 as Windows-1252, and so pages are written that way.
            text = page.content.decode("cp1252" if codec == "iso8859-1" else name)
            if "\0" not in text:
                return text
    if guess is None and kind.startswith("text/") and b"\0" not in page.content:
        guess = page.content.decode(errors="replace")
    if guess is None or is_media:
        raise WebError(f"{page.url} is not text: it is {kind or 'of unknown type'}, {len(page.content):,} bytes.")
    return guess


def read_page(page: Page) -> Source:
    """Blocking. For HTML, the article without its menus, and with its title and date."""
    text = decoded(page)
    is_html = "html" in page.headers.get("content-type", "") or re.match(r"\s*<(!doctype )?html", text, re.IGNORECASE)
    if not is_html or is_document(page.content):
        return Source(url=page.url, text=text)
    try:
        article = article_of(text, page.url)
    except UnreadableError as error:
        raise WebError(f"Cannot read {page.url}: {error}.") from None
    if not article["text"].strip():
        raise WebError(f"{page.url} has no readable text. It may need JavaScript.")
    return Source(url=page.url, title=article["title"], date=article["date"], text=article["text"])
