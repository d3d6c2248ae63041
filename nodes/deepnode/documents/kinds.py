"""What kind of file it is, by its first bytes or its name."""

import mimetypes
import re

import filetype
from filetype.types import DOCUMENT, archive

from deepnode.documents.errors import UnreadableError

IS_BINARY = "it is a binary file"
_DOCUMENTS = (*DOCUMENT, archive.Rtf(), archive.Zip())
_DOCUMENT_NAME = re.compile(r"\.((doc|xls|ppt)[xmb]?|od[tsp]|epub|pdf)$", re.IGNORECASE)


def is_pdf(content: bytes) -> bool:
    """Also after the blank lines that some servers send first."""
    return bool(archive.Pdf().match(content[:1024].lstrip()))


def is_zip(content: bytes) -> bool:
    return bool(archive.Zip().match(content))


def is_document(content: bytes) -> bool:
    """Whether its text has to be extracted, so that it cannot be edited."""
    return is_pdf(content) or bool(content and filetype.match(content, _DOCUMENTS))


def is_web_page(name: str) -> bool:
    return name.lower().endswith((".html", ".htm", ".xhtml"))


def is_email(name: str) -> bool:
    return name.lower().endswith(".eml")


def is_workbook(name: str) -> bool:
    """Whether it is one whose formulas can be read."""
    return name.lower().endswith((".xlsx", ".xlsm", ".xltx", ".xltm"))


def is_markup(name: str) -> bool:
    """Whether it is a text file that is shown as its reader sees it, and not as it is written."""
    return is_web_page(name) or is_email(name)


def binary_file(name: str, content: bytes) -> UnreadableError:
    if _DOCUMENT_NAME.search(name):
        return UnreadableError("it is damaged, or is not the kind of document that its name says. Save it again")
    if name.lower().endswith(".msg"):
        return UnreadableError("it is in Outlook's own format, which is not supported. Save it as EML or PDF")
    kind = mimetypes.guess_type(name)[0] or "unknown type"
    return UnreadableError(f"{IS_BINARY} ({kind}, {len(content):,} bytes), not text")
