"""Chooses the reader for a ZIP file, by what its main part is."""

from collections.abc import Callable

from deepnode.documents.office import slides, word
from deepnode.documents.office.package import Package


def office_text(content: bytes, read_file: Callable[[bytes, str], str], *, is_raw: bool) -> str | None:
    """None if it is no DOCX, XLSX or PPTX. `read_file` takes the content and name of a file inside it."""
    package = Package(content)
    match package.main.endswith(".xml") and package.root_tag(package.main):
        case "document":
            return word.text_of(package, read_file)
        case "presentation":
            return slides.text_of(package)
        case "workbook":
            from deepnode.documents.office import sheets  # Its library is slow to load.

            return sheets.text_of(package, is_raw=is_raw)
    return None
