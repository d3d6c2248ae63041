"""A file's bytes, which stay where they are until they are read."""

import hashlib
from abc import ABC, abstractmethod
from collections import UserDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import partial
from io import BytesIO
from typing import IO, Any

PIECE_BYTES = 512 * 1024


class Content(ABC):
    """Reading blocks, and raises OSError if the file has gone."""

    size: int
    _digest = ""

    @abstractmethod
    def pieces(self) -> Iterator[bytes]:
        """All but the last have PIECE_BYTES."""

    @staticmethod
    def of(given: "bytes | Content") -> "Content":
        return given if isinstance(given, Content) else FileContent(len(given), partial(BytesIO, given))

    def read(self) -> bytes:
        return b"".join(self.pieces())

    def start(self) -> bytes:
        return next(self.pieces(), b"")

    @property
    def digest(self) -> str:
        # Before Python 3.12, `cached_property` has one lock for all objects, so a large file would hold up the rest.
        if not self._digest:
            digest = hashlib.sha256()
            for piece in self.pieces():
                digest.update(piece)
            self._digest = digest.hexdigest()
        return self._digest

    def equals(self, other: "Content | None") -> bool:
        return other is not None and self.size == other.size and self.digest == other.digest


class FileContent(Content):
    def __init__(self, size: int, opened: Callable[[], AbstractContextManager[IO[bytes]]]) -> None:
        self.size = size
        self._opened = opened

    def pieces(self) -> Iterator[bytes]:
        with self._opened() as file:
            file.seek(0)
            # A file that is still growing must not get past the limits that its size was checked against.
            for start in range(0, self.size, PIECE_BYTES):
                yield file.read(min(PIECE_BYTES, self.size - start))


class Files(UserDict[str, Any]):
    """Names to bytes, as steps and hosts know files. Each is read when it is asked for, and `data` has its Content."""

    data: dict[str, Content]

    def __init__(self, files: Mapping[str, bytes | Content] | None = None) -> None:
        super().__init__(files.data if isinstance(files, Files) else files)

    def __getitem__(self, name: str) -> bytes:
        return self.data[name].read()

    def __setitem__(self, name: str, content: bytes | Content) -> None:
        self.data[name] = Content.of(content)

    def __repr__(self) -> str:
        return f"Files({self.sizes})"

    def __deepcopy__(self, memo: dict[int, Any]) -> "Files":
        """A content never changes, and the database behind it cannot be copied."""
        return Files(self)

    @property
    def sizes(self) -> dict[str, int]:
        return {name: content.size for name, content in self.data.items()}
