"""What kind of file it is, by its first bytes or its name."""

import mimetypes
import re

from deepnode.documents.errors import UnreadableError

ZIP, OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OFFICE_NAME = re.compile(r"\.(doc|xls|ppt)[xm]$", re.IGNORECASE)


def is_pdf(content: bytes) -> bool:
    return content[:1024].lstrip(b"\xef\xbb\xbf \r\n").startswith(b"%PDF-")


def is_document(content: bytes) -> bool:
    """Whether its text has to be extracted, so that it cannot be edited."""
    return is_pdf(content) or content.startswith((ZIP, OLD_OFFICE))


def is_web_page(name: str) -> bool:
    return name.lower().endswith((".html", ".htm", ".xhtml"))


def binary_file(name: str, content: bytes) -> UnreadableError:
    if _OFFICE_NAME.search(name):
        return UnreadableError("it is damaged, or is not the Office file that its name says. Save it again")
    kind = mimetypes.guess_type(name)[0] or "unknown type"
    return UnreadableError(f"it is a binary file ({kind}, {len(content):,} bytes), not text")
