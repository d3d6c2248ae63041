"""Changes a text file's bytes only where its text changes."""

from collections.abc import Callable

from deepnode.documents.encoding import encoding_of
from deepnode.documents.errors import UnreadableError
from deepnode.documents.kinds import binary_file, is_document


def edited(name: str, content: bytes, change: Callable[[str], str]) -> bytes:
    """Raises an UnreadableError if the rest of the file would not stay as it is."""
    if is_document(content):
        raise UnreadableError("it is a document, which can be read but not edited. Write a new file")
    encoding = encoding_of(content)
    if encoding is None:
        raise binary_file(name, content)
    encoding = "utf-8" if encoding == "ascii" else encoding
    try:
        # This way, a stray byte goes back as it came.
        text = content.decode(encoding, "surrogateescape")
        if text.encode(encoding, "surrogateescape") == content:
            return change(text).encode(encoding, "surrogateescape")
        cause = "and would not stay the same around the change"
    except UnicodeError as error:
        lacking = error.object[error.start : error.end] if isinstance(error, UnicodeEncodeError) else ""
        cause = f"which has no {lacking!r}" if lacking else "and is damaged"
    raise UnreadableError(f"it is saved as {encoding}, {cause}. Write the whole file again, which saves it as UTF-8")
