"""The jobs that a reader does on a file. Each kind's library is loaded when a file of that kind is first read."""

from importlib import import_module

from deepnode.documents.encoding import decode_text
from deepnode.documents.errors import UnreadableError
from deepnode.documents.kinds import OLD_OFFICE, ZIP, binary_file, is_pdf, is_web_page
from deepnode.documents.lines import Lines, in_blocks, packed
from deepnode.plumbing.readers.jobs import Output
from deepnode.spec import limits

_SAVE_AGAIN = "Save it as DOCX, XLSX, PPTX or PDF"
_OFFICE_READERS = {"word": "word", "xl": "sheets", "ppt": "slides"}


def whole_text(content: bytes, name: str, most_bytes: int) -> Output:
    return _within(most_bytes, Output(packed(extracted_text(content, name))))


def numbered_text(content: bytes, name: str) -> Output:
    return _within(limits.READ_BYTES, in_blocks(Lines(extracted_text(content, name))))


def scanned_page(content: bytes, number: int) -> Output:
    from deepnode.documents.pdf import page_picture

    return Output(page_picture(content, number))


def _within(most_bytes: int, output: Output) -> Output:
    if len(output.data) > most_bytes:
        raise UnreadableError(f"its text is longer than the limit of {most_bytes // limits.MEGABYTE} MB. Split it up")
    return output


def extracted_text(content: bytes, name: str) -> str:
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
    if content.startswith(OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise UnreadableError("it is locked with a password. Save a copy without one")
        raise UnreadableError(f"it is in an old Office format. {_SAVE_AGAIN}")
    if content.startswith(ZIP):
        return _office_text(content, name)
    if content.startswith(rb"{\rtf"):
        raise UnreadableError(f"it is in the RTF format. {_SAVE_AGAIN}")
    text = decode_text(content)
    if text is None:
        raise binary_file(name, content)
    if is_web_page(name):
        from deepnode.documents.web_pages import as_markdown

        return as_markdown(text)
    return text


def _office_text(content: bytes, name: str) -> str:
    from deepnode.documents.office.package import Package

    package = Package(content)
    if package.main.endswith(".xml") and (module := _OFFICE_READERS.get(package.main.partition("/")[0])):
        return str(import_module(f"deepnode.documents.office.{module}").text_of(package))
    if package.main or "mimetype" in package.names:
        raise UnreadableError(f"its format is not supported. {_SAVE_AGAIN}")
    raise binary_file(name, content)
