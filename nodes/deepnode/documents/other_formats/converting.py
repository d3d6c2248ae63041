"""Has anydoc parse a file. `to_document` never uses the network: only its Markdown functions have a hosted OCR."""

import anydoc

from deepnode.documents.errors import UnreadableError
from deepnode.documents.kinds import binary_file
from deepnode.documents.other_formats.preparing import prepared
from deepnode.documents.other_formats.writing import Writer

_LOCKED = "it is locked with a password. Save a copy without one"
# The library cannot tell whether a file has any of these, so each file of the format says what may be missing.
_GAPS = {
    "doc": "Raised, lowered and hidden text, and text deleted in a tracked change, read as ordinary text. Text boxes, "
    "comments, headers and footers are not shown. Saving it as DOCX mends that.",
    "xlsx": "Struck-out and raised text read as ordinary text. Hidden rows, columns and sheets, comments and charts "
    "are not shown. Saving it as XLSX mends that.",
    "ppt": "Struck-out and raised text read as ordinary text, and each cell of a table as a line. Slide numbers and "
    "charts are not shown. Saving it as PPTX mends that.",
    "odt": "Comments, charts, headers and footers are not shown. Saving it as DOCX mends that.",
    "rtf": "Comments, headers and footers are not shown. Saving it as DOCX mends that.",
    "ods": "Hidden rows and columns are not marked. Comments and charts are not shown. Saving it as XLSX mends that.",
    "odp": "Comments and charts are not shown. Saving it as PPTX mends that.",
    "epub": "Text that a style sheet raises or lowers reads as ordinary text.",
}


def converted_text(content: bytes, name: str) -> str:
    kind = anydoc.format_from_bytes(content)
    try:
        content, has_marks_as_styles = prepared(content, kind)
        # A locked DOCX, XLSX or PPTX does not tell its kind, and is found out only by an attempt to read it.
        document = anydoc.to_document(content, kind or "docx")
    except anydoc.EncryptedError:
        raise UnreadableError(_LOCKED) from None
    except anydoc.ResourceLimitError:
        raise UnreadableError("it is too large or too deeply nested to be read. Split it up") from None
    except anydoc.ConvertError:
        if kind == "doc" and "EncryptedPackage".encode("utf-16-le") in content:  # A locked DOCX can look like a DOC.
            raise UnreadableError(_LOCKED) from None
        if kind:
            raise
        raise binary_file(name, content) from None
    text = Writer(document, is_workbook=kind in ("xlsx", "ods"), has_marks_as_styles=has_marks_as_styles).whole()
    gaps = _GAPS.get(kind or "")
    return f"[This format is read in part. {gaps}]\n\n{text}".strip() if gaps else text
