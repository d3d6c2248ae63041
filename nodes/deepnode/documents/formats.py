"""What kind of file some bytes are, and the text of a PDF."""

import hashlib
import sys
import threading
from io import BytesIO

from cachetools import LRUCache, cached

_IMAGE_MARKS = {
    b"\x89PNG\r\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF87a": "image/gif",
    b"GIF89a": "image/gif",
}
_MOST_PAGES = 1000
_CACHED_BYTES = 16 * 1024 * 1024


def image_type(content: bytes) -> str | None:
    """For the formats that models take."""
    if content[:4] == b"RIFF" and content[8:12] == b"WEBP":
        return "image/webp"
    return next((kind for mark, kind in _IMAGE_MARKS.items() if content.startswith(mark)), None)


def is_pdf(content: bytes) -> bool:
    return content[:1024].lstrip(b"\xef\xbb\xbf \r\n").startswith(b"%PDF-")


# A long file is read and searched by many tool calls, and each would parse it again.
@cached(LRUCache(_CACHED_BYTES, sys.getsizeof), lambda content: hashlib.sha256(content).digest(), threading.Lock())
def pdf_text(content: bytes) -> str:
    """Raises a ValueError whose message completes "Cannot read it: ..."."""
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    try:
        pages = PdfReader(BytesIO(content)).pages
        texts = [page.extract_text().strip() for page in pages[:_MOST_PAGES]]
    except FileNotDecryptedError:
        raise ValueError("the PDF is locked with a password") from None
    except Exception:
        raise ValueError("the PDF is damaged") from None
    if not any(texts):
        raise ValueError("the PDF holds no text; it may be a scan")
    rest = [f"[Only the first {_MOST_PAGES} of {len(pages)} pages were read.]"] if len(pages) > _MOST_PAGES else []
    return "\n\n".join([*(f"[Page {number}]\n{text}" for number, text in enumerate(texts, 1)), *rest])
