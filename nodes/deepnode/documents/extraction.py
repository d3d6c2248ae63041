"""The jobs that a reader does on a file. Each kind's library is loaded when a file of that kind is first read."""

from deepnode.documents.encoding import Decoded, charset_in_markup, decoded
from deepnode.documents.errors import UnreadableError
from deepnode.documents.kinds import is_document, is_email, is_pdf, is_web_page, is_zip
from deepnode.documents.lines import Lines, in_blocks, packed
from deepnode.plumbing.readers.jobs import Output
from deepnode.spec import limits


def whole_text(content: bytes, name: str, encoding: str, most_bytes: int) -> Output:
    return whole(_text_and_guess(content, name, encoding), most_bytes)


def whole(found: Decoded, most_bytes: int) -> Output:
    return _within(most_bytes, Output(packed(found.text), found.guess))


def numbered_text(content: bytes, name: str, encoding: str, with_formulas: bool) -> Output:
    return numbered(_text_and_guess(content, name, encoding, with_formulas))


def numbered(found: Decoded) -> Output:
    data, blocks = in_blocks(Lines(found.text))
    return _within(limits.READ_BYTES, Output(data, (blocks, found.guess)))


def scanned_page(content: bytes, number: int) -> Output:
    from deepnode.documents.pdf import page_picture

    return Output(page_picture(content, number))


def page_article(content: bytes, url: str) -> Output:
    from deepnode.documents.html.articles import article

    return article(content, url)


def _within(most_bytes: int, output: Output) -> Output:
    if len(output.data) > most_bytes:
        raise UnreadableError(f"its text is longer than the limit of {most_bytes // limits.MEGABYTE} MB. Split it up")
    return output


def extracted_text(content: bytes, name: str, encoding: str = "") -> str:
    return _text_and_guess(content, name, encoding).with_note()


def _text_and_guess(content: bytes, name: str, encoding: str, with_formulas: bool = False) -> Decoded:
    try:
        return _extracted(content, name, encoding, with_formulas)
    except UnreadableError:
        raise
    except Exception as error:  # Each library has its own errors, and a damaged file finds more.
        raise UnreadableError("it is damaged. Open it, and save it again") from error


def _extracted(content: bytes, name: str, encoding: str, with_formulas: bool) -> Decoded:
    if is_document(content):
        return Decoded(_document_text(content, name, with_formulas))
    if is_email(name):
        from deepnode.documents.emails import email_text

        return Decoded(email_text(content, extracted_text))
    plain = decoded(content, encoding or (charset_in_markup(content) if is_web_page(name) else ""))
    if plain is None:
        # An old Office file cannot always be told by its first bytes.
        return Decoded(_document_text(content, name, with_formulas))
    if is_web_page(name):
        from deepnode.documents.web_pages import visible_text

        return plain._replace(text=visible_text(plain.text))
    return plain


def _document_text(content: bytes, name: str, with_formulas: bool) -> str:
    if is_pdf(content):
        from deepnode.documents.pdf import pdf_text

        return pdf_text(content)
    if is_zip(content):
        from deepnode.documents.office.reading import office_text

        if (text := office_text(content, extracted_text, is_raw=with_formulas)) is not None:
            return text
    from deepnode.documents.other_formats.converting import converted_text

    return converted_text(content, name)
