"""The text of any file. All is blocking, and raises an UnreadableError. Only a short plain text needs no reader."""

from typing import Any

from deepnode.documents import extraction
from deepnode.documents.encoding import Decoded, decoded, known_encoding
from deepnode.documents.errors import UnreadableError
from deepnode.documents.kinds import is_document, is_email, is_markup, is_web_page
from deepnode.documents.lines import packed, unpacked
from deepnode.documents.results import parsed, remembered
from deepnode.documents.texts import Text
from deepnode.plumbing.content import Content
from deepnode.plumbing.readers.process import Result
from deepnode.spec import limits

SHORT_TEXT_BYTES = limits.MEGABYTE


def _short_text(content: Content, name: str, encoding: str) -> Decoded | None:
    """None for a file that needs a reader."""
    if encoding and not known_encoding(encoding):
        raise UnreadableError(f"'{encoding[:40]}' is not an encoding. Name one such as utf-8, windows-1252 or gbk")
    if content.size > SHORT_TEXT_BYTES or is_markup(name) or is_document(loaded := content.read()):
        return None
    return decoded(loaded, encoding)


def read_text(content: bytes | Content, name: str = "", most_bytes: int = limits.READ_BYTES) -> Decoded:
    """It goes by the content, except that HTML and e-mail are converted only under such a name."""
    if short := _short_text(given := Content.of(content), name, ""):
        result = Result.of(extraction.whole(short, most_bytes))
    else:
        result = parsed(extraction.whole_text, given, name, "", most_bytes)
    return Decoded(unpacked(result.data.read()), result.value)


def text_of(content: bytes | Content, name: str = "", most_bytes: int = limits.READ_BYTES) -> str:
    return read_text(content, name, most_bytes).text


def lines_of(content: Content, name: str, encoding: str = "", *, with_formulas: bool = False) -> Text:
    """The same text, of which only the part that is asked for is loaded."""

    def numbered(given: Content) -> Result:
        if short := _short_text(given, name, encoding):
            return Result.of(extraction.numbered(short))
        return parsed(extraction.numbered_text, given, name, encoding, with_formulas)

    result = remembered(("text", is_web_page(name), is_email(name), encoding, with_formulas), content, numbered)
    return Text(result.data, *result.value)


def page_picture(content: Content, number: int) -> bytes:
    """A JPEG of a PDF's page."""
    return parsed(extraction.scanned_page, content, number).data.read()


def article_of(html: str, url: str) -> dict[str, Any]:
    """A web page's main `text`, without its menus, and its `title`, `date`, `links` and rules for `robots`."""
    result = parsed(extraction.page_article, Content.of(packed(html)), url)
    return {**result.value, "text": unpacked(result.data.read())}
