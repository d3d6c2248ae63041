"""Chooses the reader for a file. anydoc's `to_document` never uses the network: only its Markdown has a hosted OCR."""

import anydoc

from deepnode.documents import marks
from deepnode.documents.errors import UnreadableError
from deepnode.documents.kinds import binary_file
from deepnode.documents.other_formats.compound_files import locked, streams_of
from deepnode.documents.other_formats.doc import with_marks
from deepnode.documents.other_formats.ppt import deck_text
from deepnode.documents.other_formats.preparing import prepared
from deepnode.documents.other_formats.writing import Writer

_XLSB_NOTE = (
    "[In an XLSB, struck-out and raised text read as ordinary text. Hidden rows, columns and sheets, comments and "
    "charts are not shown. Saving it as XLSX mends that.]"
)


def converted_text(content: bytes, name: str) -> str:
    streams = streams_of(content)
    if "encryptedpackage" in streams:
        raise locked()
    if "worddocument" in streams:
        return _parsed(with_marks(streams), "doc")
    if "powerpoint document" in streams:
        return deck_text(streams)
    if workbook := streams.get("workbook") or streams.get("book"):
        from deepnode.documents.other_formats.xls import workbook_text  # Its libraries are slow to load.

        return workbook_text(workbook)
    match kind := anydoc.format_from_bytes(content):
        case "epub":
            from deepnode.documents.other_formats.epub import book_text

            return book_text(content)
        case "rtf" | "odt" | "ods" | "odp":
            content, gaps = prepared(content, kind)
            text = _parsed(content, kind, has_marks_as_styles=True)
            return f"{marks.not_shown('In this file', '; '.join(gaps))}\n\n{text}".strip() if gaps else text
        case "xlsx":
            return f"{_XLSB_NOTE}\n\n{_parsed(content, kind)}"
    raise binary_file(name, content)


def _parsed(content: bytes, kind: anydoc.Format, *, has_marks_as_styles: bool = False) -> str:
    try:
        document = anydoc.to_document(content, kind)
    except anydoc.EncryptedError:
        raise locked() from None
    except anydoc.ResourceLimitError:
        raise UnreadableError("it is too large or too deeply nested to be read. Split it up") from None
    return Writer(document, is_workbook=kind in ("xlsx", "ods"), has_marks_as_styles=has_marks_as_styles).whole()
