"""Several file areas as one read-only tree, each under a path of its own."""

import errno
from collections.abc import Iterator, Mapping
from typing import NoReturn

from deepnode.plumbing.content import Content
from deepnode.spec.lookups import ReadableFiles
from deepnode.storage.files import Entry, FileArea, entries_in, is_within


class ReadOnly:
    name = "read-only"

    def write(self, path: str, content: bytes | Content) -> NoReturn:
        self.delete(path)

    def delete(self, path: str) -> NoReturn:
        raise PermissionError(errno.EACCES, "this folder is read-only")


class ReadOnlyArea(ReadOnly):
    """A FileArea over the files that a tool shares."""

    def __init__(self, files: ReadableFiles) -> None:
        self._files = files

    def real_path(self, path: str) -> str:
        return path

    def find(self, path: str) -> Content | None:
        return self._files.find(path)

    def walk(self, path: str) -> Iterator[Entry]:
        return (Entry(file, size) for file, size in self._files.sizes(path).items())

    def list(self, folder: str) -> Iterator[Entry]:
        return entries_in(folder, self.walk(folder))


class Mounts(ReadOnly):
    """A FileArea. No mount lies inside another."""

    def __init__(self, areas: Mapping[str, FileArea]) -> None:
        self.areas = areas

    def mount_of(self, path: str) -> str | None:
        return next((mount for mount in self.areas if is_within(path, mount)), None)

    def real_path(self, path: str) -> str:
        mount = self.mount_of(path)
        return mount + self.areas[mount].real_path(path.removeprefix(mount) or "/").rstrip("/") if mount else path

    def find(self, path: str) -> Content | None:
        mount = self.mount_of(path)
        return self.areas[mount].find(path.removeprefix(mount) or "/") if mount else None

    def walk(self, path: str) -> Iterator[Entry]:
        for mount, area in self.areas.items():
            if is_within(path, mount) or is_within(mount, path):
                entries = area.walk(path[len(mount) :] or "/")
                yield from (entry._replace(path=mount + entry.path) for entry in entries)

    def list(self, folder: str) -> Iterator[Entry]:
        if mount := self.mount_of(folder):
            entries = self.areas[mount].list(folder.removeprefix(mount) or "/")
            return (entry._replace(path=mount + entry.path) for entry in entries)
        prefix = folder.rstrip("/") + "/"
        names = {mount.removeprefix(prefix).partition("/")[0] for mount in self.areas if mount.startswith(prefix)}
        return (Entry(prefix + name, 0, is_folder=True) for name in sorted(names))
