"""The text of any file. Each kind's library is loaded when a file of that kind is first read."""

import mimetypes
import re

from deepnode.documents.encoding import decode_text
from deepnode.documents.errors import UnreadableError

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OFFICE_NAME = re.compile(r"\.(doc|xls|ppt)[xm]$", re.IGNORECASE)
_SAVE_AGAIN = "Save it as DOCX, XLSX, PPTX or PDF"


def is_pdf(content: bytes) -> bool:
    return content[:1024].lstrip(b"\xef\xbb\xbf \r\n").startswith(b"%PDF-")


def is_document(content: bytes) -> bool:
    """Whether its text has to be extracted, so that it cannot be edited."""
    return is_pdf(content) or content.startswith((_ZIP, _OLD_OFFICE))


def is_web_page(name: str) -> bool:
    return name.lower().endswith((".html", ".htm", ".xhtml"))


def text_of(content: bytes, name: str = "") -> str:
    """Blocking. It goes by the content, except that HTML becomes Markdown only under such a name.

    Raises an UnreadableError.
    """
    try:
        return _extracted(content, name)
    except UnreadableError:
        raise
    except Exception as error:  # Each library has its own errors, and a damaged file finds more.
        raise UnreadableError("it is damaged. Open it, and save it again") from error


def _extracted(content: bytes, name: str) -> str:
    if is_pdf(content):
        from deepnode.documents.pdf import pdf_text

        return pdf_text(content)
    if content.startswith(_OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise UnreadableError("it is locked with a password. Save a copy without one")
        raise UnreadableError(f"it is in an old Office format. {_SAVE_AGAIN}")
    if content.startswith(_ZIP):
        return _office_text(content, name)
    if content.startswith(rb"{\rtf"):
        raise UnreadableError(f"it is in the RTF format. {_SAVE_AGAIN}")
    text = decode_text(content)
    if text is None:
        raise binary_file(name, content)
    return _web_page_text(text) if is_web_page(name) else text


def binary_file(name: str, content: bytes) -> UnreadableError:
    if _OFFICE_NAME.search(name):
        return UnreadableError("it is damaged, or is not the Office file that its name says. Save it again")
    kind = mimetypes.guess_type(name)[0] or "unknown type"
    return UnreadableError(f"it is a binary file ({kind}, {len(content):,} bytes), not text")


def _office_text(content: bytes, name: str) -> str:
    from deepnode.documents.office import sheets, slides, word
    from deepnode.documents.office.package import Package

    package = Package(content)
    readers = {"word": word.text_of, "xl": sheets.text_of, "ppt": slides.text_of}
    if package.main.endswith(".xml") and (read := readers.get(package.main.partition("/")[0])):
        return read(package)
    if package.main or "mimetype" in package.names:
        raise UnreadableError(f"its format is not supported. {_SAVE_AGAIN}")
    raise binary_file(name, content)


def _web_page_text(html: str) -> str:
    from markdownify import markdownify

    html = re.sub(r"""data:[\w/+.-]{1,50};base64,[\w+/=]+""", "", html)
    text = markdownify(html, heading_style="ATX", escape_underscores=False, escape_asterisks=False)
    return re.sub(r"\n{3,}", "\n\n", text).strip()
