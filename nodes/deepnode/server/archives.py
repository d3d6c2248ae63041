"""A workflow with its uploaded documents, as a ZIP file. Blocking.

It holds `workflow.json`, and each document as `documents/NODE/PATH`.
"""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from deepnode.plumbing.content import Content, FileContent
from deepnode.plumbing.text import clip
from deepnode.spec import limits
from deepnode.spec.errors import InputError, TooLargeError
from deepnode.storage.sqlite import explaining_failures

_WORKFLOW = "workflow.json"
_DOCUMENTS = "documents/"
_MOST_FILES = 50_000
_ENTRY = b"PK\x01\x02"
_ENCRYPTED = 1
_TOO_LARGE = (
    f"An archive holds up to {limits.UNPACKED_BYTES // limits.MEGABYTE} MB and {_MOST_FILES:,} files. "
    "Export the workflow alone, and upload its documents again."
)


def packed(document: Mapping[str, Any], documents: Mapping[str, Mapping[str, Content]], home: Path) -> Content:
    """`documents` goes by node and path. The result can be read once."""
    entries = {_WORKFLOW: Content.of(json.dumps(document, indent=2).encode())}
    entries |= {_DOCUMENTS + node + path: each for node, files in documents.items() for path, each in files.items()}
    if len(entries) > _MOST_FILES or sum(each.size for each in entries.values()) > limits.UNPACKED_BYTES:
        raise TooLargeError(_TOO_LARGE)
    with explaining_failures(home):
        file = TemporaryFile(dir=home)  # noqa: SIM115
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in entries.items():
                with archive.open(name, "w") as entry:
                    entry.writelines(content.pieces())
    return FileContent(file.tell(), lambda: file)


def _is_plain(entry: ZipInfo) -> bool:
    """The library never unpacks such an entry past the size that it declares."""
    return entry.compress_type in (ZIP_STORED, ZIP_DEFLATED) and not entry.flag_bits & _ENCRYPTED


class Archive:
    def __init__(self, file: IO[bytes]) -> None:
        self._zip = ZipFile(file)
        self._entries = [entry for entry in self._zip.infolist() if not entry.filename.endswith("/")]
        if any(entry.header_offset < 0 for entry in self._entries):
            raise BadZipFile("it is damaged")
        if not all(map(_is_plain, self._entries)):
            raise BadZipFile("it is encrypted, or packed in an unusual way")
        if sum(entry.file_size for entry in self._entries) > limits.UNPACKED_BYTES:
            raise TooLargeError(_TOO_LARGE)

    def workflow_file(self) -> bytes:
        entry = next((entry for entry in self._entries if entry.filename == _WORKFLOW), None)
        if entry is None:
            raise BadZipFile(f"it has no {_WORKFLOW}")
        return self._content(entry, limits.WORKFLOW_BYTES).read()

    def documents(self) -> Iterator[tuple[str, str, Content]]:
        """Each one's node, path and content."""
        for entry in self._entries:
            node, _, path = entry.filename.removeprefix(_DOCUMENTS).partition("/")
            if entry.filename.startswith(_DOCUMENTS) and path:
                yield node, f"/{path}", self._content(entry, limits.READ_BYTES)

    def _content(self, entry: ZipInfo, limit: int) -> Content:
        if entry.file_size > limit:
            name = clip(entry.filename, 200)
            raise TooLargeError(f"'{name}' is larger than the limit of {limit // limits.MEGABYTE} MB.")
        return FileContent(entry.file_size, partial(self._zip.open, entry))


@contextmanager
def unpacking(content: Content, home: Path) -> Iterator[Archive]:
    with TemporaryFile(dir=home) as file:
        # Counted first, because the library reads the list of all entries into memory.
        entries = 0
        with explaining_failures(home):
            for piece in content.pieces():
                file.write(piece)
                entries += piece.count(_ENTRY)
        if entries > 10 * _MOST_FILES:  # An Office file inside has entries of its own.
            raise TooLargeError(_TOO_LARGE)
        try:
            yield Archive(file)
        except (BadZipFile, zlib.error, EOFError, UnicodeDecodeError, NotImplementedError) as error:
            cause = clip(str(error), 200) or "it ends too early"
            raise InputError(f"This is not an archive that deepnode has exported: {cause}.") from None
