"""The bytes that a job gives back. All but a few wait in a temporary file, so that they cost the parent no memory."""

import os
import tempfile
import weakref
from collections.abc import Iterator
from typing import IO

from deepnode.plumbing.content import PIECE_BYTES, Content


class Spool(Content):
    """Any thread can read it."""

    def __init__(self, source: IO[bytes], size: int) -> None:
        """Raises an EOFError if the source has fewer bytes."""
        self.size = size
        self.is_on_disk = size > PIECE_BYTES
        if not self.is_on_disk:
            self._bytes = _exactly(source, size)
            return
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        for start in range(0, size, PIECE_BYTES):
            self._file.write(_exactly(source, min(PIECE_BYTES, size - start)))
        self._file.flush()

    def between(self, start: int, end: int) -> bytes:
        return os.pread(self._file.fileno(), end - start, start) if self.is_on_disk else self._bytes[start:end]

    def pieces(self) -> Iterator[bytes]:
        return (self.between(start, start + PIECE_BYTES) for start in range(0, self.size, PIECE_BYTES))


def _exactly(source: IO[bytes], size: int) -> bytes:
    if len(piece := source.read(size)) < size:
        raise EOFError
    return piece
