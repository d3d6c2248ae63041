"""Places that hold files. Paths are absolute, with forward slashes, and already normalised."""

import base64
import hashlib
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from langgraph.store.base import BaseStore, SearchItem
from sqlalchemy import bindparam, delete, select

from deepnode.storage.database import Database
from deepnode.storage.tables import files

_OWNED = files.c.owner == bindparam("of")
_READ = select(files.c.content).where(_OWNED, files.c.path == bindparam("at"))
_DELETE = delete(files).where(_OWNED, files.c.path == bindparam("at"))
_BETWEEN = (
    select(files.c.path, files.c.size)
    .where(_OWNED, files.c.path.between(bindparam("first"), bindparam("last")))
    .order_by(files.c.path)
)


class Entry(NamedTuple):
    path: str
    size: int
    is_folder: bool = False


class FileArea(Protocol):
    """Blocking. A path that cannot be used raises OSError."""

    def read(self, path: str) -> bytes | None: ...

    def write(self, path: str, content: bytes) -> None: ...

    def delete(self, path: str) -> bool:
        """Removes a file, or a folder with all in it. False when there was nothing."""

    def walk(self, path: str) -> Iterator[Entry]:
        """The file at this path, or every file below it."""

    def list(self, folder: str) -> Iterator[Entry]:
        """The files and folders directly inside."""


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class _FlatArea:
    """Folders for an area that stores only the paths of files."""

    def walk(self, path: str) -> Iterator[Entry]:
        raise NotImplementedError

    def list(self, folder: str) -> Iterator[Entry]:
        prefix = folder.rstrip("/") + "/"
        entries = {}
        for entry in self.walk(folder):
            name, below, _ = entry.path.removeprefix(prefix).partition("/")
            entries[name] = Entry(prefix + name, 0, is_folder=True) if name and below else entry
        return iter(entries.values())


class TableFiles(_FlatArea):
    """Files in the database that last as long as their owner: an execution, a thread or a run."""

    def __init__(self, database: Database, owner: str) -> None:
        self._database = database
        self._owner = owner

    def read(self, path: str) -> bytes | None:
        row = self._database.first(_READ, of=self._owner, at=path)
        return row.content if row else None

    def write(self, path: str, content: bytes) -> None:
        self._database.put(files, {"owner": self._owner, "path": path, "size": len(content), "content": content})

    def delete(self, path: str) -> bool:
        with self._database.transaction():
            return sum(self._database.change(_DELETE, of=self._owner, at=entry.path) for entry in self.walk(path)) > 0

    def walk(self, path: str) -> Iterator[Entry]:
        # "0" follows "/", so this range holds the path and all below it, and the key's index serves it.
        stem = path.rstrip("/")
        rows = self._database.rows(_BETWEEN, of=self._owner, first=stem, last=stem + "0")
        return (Entry(*row) for row in rows if is_within(row.path, path))


class StoreFiles(_FlatArea):
    """One user's files for one workflow, in the LangGraph store."""

    _PAGE = 500

    def __init__(self, store: BaseStore, workflow_id: str, user: str, shelf: str = "files") -> None:
        self._store = store
        # Stores match namespaces by prefix and forbid some characters, so the ids are hashed.
        owner = [hashlib.sha256(part.encode()).hexdigest()[:32] for part in (workflow_id, user)]
        self._contents = ("deepnode-v1", shelf, "contents", *owner)
        # Sizes are kept apart, so that a listing loads no content.
        self._sizes = ("deepnode-v1", shelf, "sizes", *owner)

    def read(self, path: str) -> bytes | None:
        item = self._store.get(self._contents, path)
        return base64.b64decode(item.value["base64"]) if item else None

    def write(self, path: str, content: bytes) -> None:
        self._store.put(self._contents, path, {"base64": base64.b64encode(content).decode()}, index=False)
        self._store.put(self._sizes, path, {"size": len(content)}, index=False)

    def delete(self, path: str) -> bool:
        doomed = [entry.path for entry in self.walk(path)]
        for file in doomed:
            self._store.delete(self._contents, file)
            self._store.delete(self._sizes, file)
        return bool(doomed)

    def walk(self, path: str) -> Iterator[Entry]:
        items: list[SearchItem] = []
        while len(page := self._store.search(self._sizes, limit=self._PAGE, offset=len(items))) == self._PAGE:
            items += page
        found = (Entry(item.key, item.value["size"]) for item in [*items, *page] if is_within(item.key, path))
        return iter(sorted(found))
