"""All files of one execution as a single tree, whichever area each one is kept in."""

import errno
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from deepnode.agent.files import paths
from deepnode.agent.journal import Journal
from deepnode.storage.files import Entry, FileArea, is_within

# Also held across executions, which share the disk and the store.
_changing = threading.RLock()


@dataclass(frozen=True)
class Writer:
    """Who changes a file. Two writers with one `step` run side by side."""

    lane: str
    step: str
    reply: str
    call: str

    def runs_beside(self, other: "Writer") -> bool:
        if self.lane == other.lane:
            return self.reply == other.reply and self.call != other.call
        return self.step == other.step


def _is_file(area: FileArea, path: str) -> bool:
    first = next(area.list(path), None)
    return first is not None and first.path == path


class Workspace:
    """Blocking. A path that cannot be used raises OSError with the reason as `strerror`."""

    def __init__(self, journal: Journal, *, main: FileArea | None, scratch: FileArea, conversation: FileArea) -> None:
        """Without `main`, file tools are off and only the conversation's own files can be read."""
        self._journal = journal
        self._main = main
        self._scratch = scratch
        self._conversation = conversation
        self._last_read: dict[tuple[str, str], object] = {}
        self.changing = _changing
        self.has_readables = False
        """Whether there is an attachment or an offloaded result, which brings `read_file`."""

    def _area(self, path: str) -> FileArea:
        folder = paths.top_folder(path)
        if folder in paths.CONVERSATION_FOLDERS:
            return self._conversation
        if self._main is None:
            raise PermissionError(errno.EACCES, "only attachments and saved tool results can be read")
        return self._scratch if folder == paths.SCRATCH else self._main

    def _listing(self, path: str, *, deep: bool) -> Iterator[Entry]:
        areas = [self._area(path)]
        if path == "/":
            areas = list(dict.fromkeys([*areas, self._scratch, self._conversation]))
        for area in areas:
            entries = area.walk(path) if deep else area.list(path)
            yield from (entry for entry in entries if self._area(entry.path) is area)

    def list(self, folder: str) -> Iterator[Entry]:
        return self._listing(paths.normalise(folder), deep=False)

    def walk(self, folder: str) -> Iterator[Entry]:
        return self._listing(paths.normalise(folder), deep=True)

    def read(self, path: str, reader: Writer | None = None) -> bytes:
        path = paths.normalise(path)
        if reader:
            self._last_read[reader.lane, path] = self._journal.get("file", path)
        content = self._area(path).read(path)
        if content is None:
            raise FileNotFoundError(errno.ENOENT, "there is no such file")
        return content

    def _changeable_area(self, path: str) -> FileArea:
        if path in ("/", paths.SCRATCH, paths.UPLOADS):
            raise PermissionError(errno.EACCES, "this folder cannot be replaced or deleted")
        if paths.top_folder(path) in (paths.RESULTS, paths.ARCHIVE):
            raise PermissionError(errno.EACCES, "this folder is read-only")
        return self._area(path)

    def write(self, path: str, content: bytes, writer: Writer) -> None:
        path = paths.normalise(path)
        area = self._changeable_area(path)
        with self.changing:
            last = self._journal.get("file", path)
            if last and writer.runs_beside(Writer(**last)) and self._last_read.get((writer.lane, path)) != last:
                raise FileExistsError(
                    errno.EEXIST, "a parallel call has just written it. Read it first, or choose another path"
                )
            parents = map(str, PurePosixPath(path).parents[:-1])
            if any(entry.path != path for entry in area.list(path)) or any(_is_file(area, up) for up in parents):
                raise FileExistsError(errno.EEXIST, "a file and a folder cannot have the same name")
            area.write(path, content)
            self._journal.note_blocking("file", path, vars(writer))

    def delete(self, path: str) -> None:
        path = paths.normalise(path)
        with self.changing:
            if not self._changeable_area(path).delete(path):
                raise FileNotFoundError(errno.ENOENT, "there is no such file or folder")
            for written in self._journal["file"]:
                if is_within(written, path):
                    self._journal.note_blocking("file", written, None)

    def written(self) -> dict[str, bytes]:
        """What the agents wrote in this execution and is still there, scratch files apart."""
        files = {}
        for path in sorted(self._journal["file"]):
            try:
                if paths.top_folder(path) != paths.SCRATCH:
                    files[path] = self.read(path)
            except OSError:
                continue
        return files

    def seed(self, files: Mapping[str, str]) -> None:
        for given, text in files.items():
            path = paths.normalise(given)
            with self.changing:
                if next(self._area(path).walk(path), None) is None:
                    self._area(path).write(path, text.encode())

    def attach(self, name: str, content: bytes) -> str:
        """Stores an attachment beside any earlier one of that name, and returns its path."""
        copy = 1
        while self._conversation.read(path := paths.upload_path(name, copy)) not in (None, content):
            copy += 1
        self.keep(path, content)
        return path

    def keep(self, path: str, content: bytes) -> None:
        """Stores a file of the conversation's own: an attachment, a long result or archived history."""
        self._conversation.write(path, content)
        self.has_readables |= paths.top_folder(path) != paths.ARCHIVE

    def find_readables(self) -> None:
        self.has_readables = any(any(self._conversation.walk(folder)) for folder in (paths.UPLOADS, paths.RESULTS))
