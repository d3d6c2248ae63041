"""The text of any file. All is blocking, and raises an UnreadableError. Only a short plain text needs no reader."""

from typing import Any

from deepnode.documents import articles, extraction
from deepnode.documents.kinds import is_document, is_web_page
from deepnode.documents.lines import packed, unpacked
from deepnode.documents.results import parsed, remembered
from deepnode.documents.texts import Text
from deepnode.plumbing.content import Content
from deepnode.plumbing.readers.process import Job, Result
from deepnode.spec import limits

SHORT_TEXT_BYTES = limits.MEGABYTE


def _extracted(job: Job, content: Content, name: str, *arguments: Any) -> Result:
    if content.size <= SHORT_TEXT_BYTES and not is_web_page(name) and not is_document(loaded := content.read()):
        return Result.of(job(loaded, name, *arguments))
    return parsed(job, content, name, *arguments)


def text_of(content: bytes | Content, name: str = "", most_bytes: int = limits.READ_BYTES) -> str:
    """It goes by the content, except that HTML becomes Markdown only under such a name."""
    return unpacked(_extracted(extraction.whole_text, Content.of(content), name, most_bytes).data.read())


def lines_of(content: Content, name: str) -> Text:
    """The same text, of which only the part that is asked for is loaded."""
    kind = "web page" if is_web_page(name) else "text"
    return Text(*remembered(kind, content, lambda given: _extracted(extraction.numbered_text, given, name)))


def page_picture(content: Content, number: int) -> bytes:
    """A JPEG of a PDF's page."""
    return parsed(extraction.scanned_page, content, number).data.read()


def article_of(html: str, url: str) -> dict[str, str]:
    """A web page's main `text`, without its menus, and its `title` and `date`."""
    result = parsed(articles.article, Content.of(packed(html)), url)
    return {**result.value, "text": unpacked(result.data.read())}
