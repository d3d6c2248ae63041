"""A PDF's text, and pictures of its scanned pages. Only for a reader, since PDFium serves one thread."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

import pypdfium2 as pdfium
from pypdfium2 import raw

from deepnode.documents.errors import UnreadableError
from deepnode.documents.markers import SCAN_NOTE
from deepnode.plumbing.text import counted

_MOST_PAGES = 5000
# A scan may carry a page number or a stamp as real text.
_STAMP_CHARACTERS = 80
_RENDERED_PIXELS = 1600
_ALEF_LAM = re.compile("([\u0622\u0623\u0625\u0627])(\u0644)")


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


def _words(text_page: pdfium.PdfTextPage) -> str:
    """PDFium turns a right-to-left line round letter by letter, and so swaps the two of a lam-alef ligature."""
    text: str = text_page.get_text_bounded()
    if not _ALEF_LAM.search(text):
        return text
    letters = "".join(chr(raw.FPDFText_GetUnicode(text_page, at)) for at in range(text_page.count_chars()))

    def in_order(pair: re.Match[str]) -> str:
        is_one_glyph = text_page.get_charbox(pair.start()) == text_page.get_charbox(pair.start() + 1)
        return pair[2] + pair[1] if is_one_glyph else pair[0]

    # A character such as an emoji comes as its two halves.
    return _ALEF_LAM.sub(in_order, letters).encode("utf-16", "surrogatepass").decode("utf-16", "ignore")


def _page_text(document: pdfium.PdfDocument, index: int) -> str:
    try:
        with _page(document, index) as page:
            # PDFium marks a hyphen at a line's end with a character of its own.
            text = re.sub("[\x02\ufffe]", "-", _words(page.get_textpage())).replace("\r\n", "\n").strip()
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
