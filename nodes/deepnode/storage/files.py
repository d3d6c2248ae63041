"""Places that hold files. Paths are absolute, with forward slashes, and already normalised."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, Literal, NamedTuple, Protocol

from sqlalchemy import bindparam, delete, func, select, update

from deepnode.plumbing.content import Content, Files
from deepnode.storage.contents import StoredContent, free, keep
from deepnode.storage.database import Database
from deepnode.storage.tables import files

_OWNED = files.c.owner == bindparam("of")
_AT = _OWNED & (files.c.path == bindparam("at"))
_FIND = select(files.c.digest, files.c.size).where(_AT)
_DELETE = delete(files).where(_AT)
_BETWEEN = select(files).where(_OWNED, files.c.path.between(bindparam("first"), bindparam("last"))).order_by("path")
_OF_OWNERS = files.c.owner.between(bindparam("first"), bindparam("last"))
_DIGESTS_OF_OWNERS = select(files.c.digest).where(_OF_OWNERS)
_OWNERS = select(files.c.owner).where(_OF_OWNERS).distinct()
_COUNT = select(func.count()).where(_OWNED)
_DELETE_OF_OWNERS = delete(files).where(_OF_OWNERS)

Operation = Literal["read", "write"]


class Entry(NamedTuple):
    path: str
    size: int
    is_folder: bool = False


class FileArea(Protocol):
    """Blocking. A path that cannot be used raises OSError."""

    @property
    def name(self) -> str:
        """The same for all objects that hold the same files."""

    def real_path(self, path: str) -> str:
        """Where a path leads, if it is or passes through a link."""

    def find(self, path: str) -> Content | None: ...

    def write(self, path: str, content: bytes | Content) -> object: ...

    def delete(self, path: str) -> bool:
        """Removes a file, or a folder with all in it. False when there was nothing."""

    def walk(self, path: str) -> Iterator[Entry]:
        """The file at this path, or every file below it."""

    def list(self, folder: str) -> Iterator[Entry]:
        """The files and folders directly inside."""


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def entries_in(folder: str, files_below: Iterable[Entry]) -> Iterator[Entry]:
    prefix, entries = folder.rstrip("/") + "/", {}
    for entry in files_below:
        name, below, _ = entry.path.removeprefix(prefix).partition("/")
        entries[name] = Entry(prefix + name, 0, is_folder=True) if name and below else entry
    return iter(entries.values())


class TableFiles:
    """Files in the database that last as long as their owner, such as an execution, a thread, a run or a user."""

    def __init__(self, database: Database, owner: str) -> None:
        self._database = database
        self.name = owner

    def real_path(self, path: str) -> str:
        return path

    def find(self, path: str) -> Content | None:
        row = self._database.first(_FIND, of=self.name, at=path)
        return StoredContent(self._database, *row) if row else None

    def all(self) -> Files:
        rows = self._database.rows(_BETWEEN, of=self.name, first="", last="\U0010ffff")
        return Files({row.path: StoredContent(self._database, row.digest, row.size) for row in rows})

    def write(self, path: str, content: bytes | Content) -> Content:
        """Returns it as it is stored."""
        return keep(self._database, Content.of(content), partial(self._refer, path))

    def _refer(self, path: str, stored: Content) -> None:
        replaced = self._database.rows(_FIND, of=self.name, at=path)
        self._database.put(files, {"owner": self.name, "path": path, "size": stored.size, "digest": stored.digest})
        free(self._database, (row.digest for row in replaced))

    def delete(self, path: str) -> bool:
        with self._database.transaction():
            doomed = self._rows(path)
            for row in doomed:
                self._database.change(_DELETE, of=self.name, at=row.path)
            free(self._database, (row.digest for row in doomed))
        return bool(doomed)

    def _rows(self, path: str) -> tuple[Any, ...]:
        # "0" follows "/", so this range holds the path and all below it, and the key's index serves it.
        stem = path.rstrip("/")
        rows = self._database.rows(_BETWEEN, of=self.name, first=stem, last=stem + "0")
        return tuple(row for row in rows if is_within(row.path, path))

    def walk(self, path: str) -> Iterator[Entry]:
        return (Entry(row.path, row.size) for row in self._rows(path))

    def list(self, folder: str) -> Iterator[Entry]:
        return entries_in(folder, self.walk(folder))

    def count(self) -> int:
        return int(self._database.first(_COUNT, of=self.name)[0])


def hashed(identifier: str) -> str:
    """An id may hold any character."""
    return hashlib.sha256(identifier.encode()).hexdigest()[:32]


def users_of(workflow_id: str) -> str:
    """How the owners of its users' files start."""
    return f"user:{hashed(workflow_id)}:"


def files_of_user(database: Database, workflow_id: str, user: str, shelf: str = "files") -> TableFiles:
    """One user's files for one workflow."""
    return TableFiles(database, f"{users_of(workflow_id)}{hashed(user)}:{shelf}")


def files_of_all_users(database: Database, workflow_id: str) -> list[TableFiles]:
    owners = owners_starting(database, users_of(workflow_id))
    return [TableFiles(database, owner) for owner in owners if owner.endswith(":files")]


def owners_starting(database: Database, start: str) -> list[str]:
    rows = database.rows(_OWNERS, first=start, last=f"{start}\U0010ffff")
    return [row.owner for row in rows]


def rename_owners(database: Database, start: str, new_start: str) -> None:
    for owner in owners_starting(database, start):
        database.change(update(files).filter_by(owner=owner).values(owner=new_start + owner.removeprefix(start)))


def delete_owned(database: Database, first: str, last: str = "") -> None:
    """Deletes the files of the owners from `first` to `last`. By default, of all whose name starts with `first`."""
    owners = {"first": first, "last": last or f"{first}\U0010ffff"}
    with database.transaction():
        if rows := database.rows(_DIGESTS_OF_OWNERS, **owners):
            database.change(_DELETE_OF_OWNERS, **owners)
            free(database, (row.digest for row in rows))
