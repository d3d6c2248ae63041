"""A PDF's text, and pictures of its scanned pages. Only for a reader, since PDFium serves one thread."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

import pypdfium2 as pdfium
from pypdfium2 import raw

from deepnode.documents.errors import UnreadableError
from deepnode.documents.markers import SCAN_NOTE
from deepnode.documents.right_to_left import text_in_reading_order
from deepnode.plumbing.text import counted

_MOST_PAGES = 5000
# A scan may carry a page number or a stamp as real text.
_STAMP_CHARACTERS = 80
_RENDERED_PIXELS = 1600


@contextmanager
def _opened(content: bytes) -> Iterator[pdfium.PdfDocument]:
    try:
        document = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise UnreadableError("the PDF is locked with a password. Save a copy without one") from None
        raise UnreadableError("the PDF is damaged. Export it again") from None
    try:
        document.init_forms()
        yield document
    finally:
        document.close()


@contextmanager
def _page(document: pdfium.PdfDocument, index: int) -> Iterator[pdfium.PdfPage]:
    page = document[index]
    try:
        # What was typed into a form, or onto the page, is text only once it is part of the page.
        if raw.FPDFPage_GetAnnotCount(page) and raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY):
            page.close()
            page = document[index]
        yield page
    finally:
        page.close()


def _page_text(document: pdfium.PdfDocument, index: int) -> str:
    try:
        with _page(document, index) as page:
            # PDFium marks a hyphen at a line's end with a character of its own.
            text = re.sub("[\x02\ufffe]", "-", text_in_reading_order(page.get_textpage())).replace("\r\n", "\n").strip()
            pictures = sum(1 for _ in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
            is_drawn = not text and raw.FPDFPage_CountObjects(page)
    except pdfium.PdfiumError:
        return "[This page is damaged.]"
    if is_drawn or (pictures and len(text) < _STAMP_CHARACTERS):
        return f"{SCAN_NOTE}\n{text}".strip()
    return f"{text}\n[Not shown: {counted(pictures, 'picture')}.]" if pictures else text


def pdf_text(content: bytes) -> str:
    with _opened(content) as document:
        count = len(document)
        pages = [f"[Page {index + 1}]\n{_page_text(document, index)}" for index in range(min(count, _MOST_PAGES))]
    rest = [f"[Only the first {_MOST_PAGES:,} of {count:,} pages were read.]"] if count > _MOST_PAGES else []
    return "\n\n".join([*pages, *rest])


def page_picture(content: bytes, number: int) -> bytes:
    """A JPEG."""
    with _opened(content) as document, _page(document, number - 1) as page:
        bitmap = page.render(scale=_RENDERED_PIXELS / max(*page.get_size(), 1))
        bitmap.to_pil().convert("RGB").save(picture := BytesIO(), "JPEG", quality=85)
        bitmap.close()
    return picture.getvalue()
