"""All files of one execution as a single tree, whichever area each one is kept in."""

import errno
import threading
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from weakref import WeakValueDictionary

from deepnode.agent.execution.journal import Journal, Kind
from deepnode.agent.files import paths
from deepnode.agent.files.allowance import Allowance
from deepnode.agent.files.permissions import Mode, Permissions
from deepnode.agent.files.skills import Skill
from deepnode.documents.encoding import decode_text
from deepnode.plumbing.content import Content, Files
from deepnode.spec import limits
from deepnode.storage.disk import DiskFiles
from deepnode.storage.files import Entry, FileArea, Operation, is_within
from deepnode.storage.mounts import Mounts

_SEEDED_AT_ONCE = 50
_IMAGE_COPIES = f"{paths.ARCHIVE}/images"
# By area. Executions share the disk and a user's files.
_area_locks: WeakValueDictionary[str, AbstractContextManager[bool]] = WeakValueDictionary()
_finding_lock = threading.Lock()
WRITTEN = Kind[dict[str, str]]("file")
"""By path: the fields of its last Writer."""


NO_MEMORY = Mounts({})
"""In the place of the memory files, in a conversation that is not one person's."""


@dataclass(frozen=True)
class Writer:
    """Who changes a file. Two writers with one `step` run side by side."""

    lane: str
    """The scope's id, under the name that stored journals have."""
    step: str
    reply: str
    call: str

    def runs_beside(self, other: "Writer") -> bool:
        if self.lane == other.lane:
            return self.reply == other.reply and self.call != other.call
        return self.step == other.step


@dataclass(frozen=True)
class Layout:
    main: FileArea | None
    """None when file tools are off."""
    scratch: FileArea
    conversation: FileArea
    memory: FileArea
    memory_paths: Sequence[str]
    skills: Mapping[str, Skill]
    mounts: Mounts
    """Skills, knowledge and read-only folders."""
    read_only_disks: Mapping[str, DiskFiles]
    """The mounts that the shell sees too, by path."""
    permissions: Permissions
    has_shell: bool
    home: Path
    lock: Callable[[str], Awaitable[AbstractContextManager[object]]]
    """Waits for the lock of this name, which holds across processes."""
    allowance: Allowance | None
    """A guest has one."""
    is_owners: bool = False
    """Whether it is the workflow's owner who uses it, and not an agent."""


class Workspace:
    """Blocking. A path that cannot be used raises OSError with the reason as `strerror`."""

    def __init__(self, journal: Journal, layout: Layout) -> None:
        self._journal = journal
        self.layout = layout
        self._conversation = layout.conversation
        self._last_read: dict[tuple[str, str], object] = {}
        self.main = layout.main
        self.skills = layout.skills
        self.has_readables = bool(layout.mounts.areas)
        """Whether there is a mount, an attachment or an offloaded result, which brings `read_file`."""

    def resolve(self, given: str) -> str:
        """The path of the file that a model means. It may give the shell's path, or write accents another way."""
        path = paths.normalise(given)
        if self.layout.has_shell and is_within(path, paths.SHELL_ROOT) and not self._exists(paths.SHELL_ROOT):
            path = path.removeprefix(paths.SHELL_ROOT) or "/"
        return path if path.isascii() or self._exists(path) else paths.as_stored(path, self._exists)

    def _exists(self, path: str) -> bool:
        try:
            return any(self.area(path).list(path))
        except OSError:
            return False

    def changing(self, path: str) -> AbstractContextManager[bool]:
        """To be held while the file is changed."""
        with _finding_lock:
            return _area_locks.setdefault(self.area(paths.normalise(path)).name, threading.RLock())

    def is_memory(self, path: str) -> bool:
        return paths.normalise(path) in self.layout.memory_paths

    def area(self, path: str) -> FileArea:
        layout, folder = self.layout, paths.top_folder(path)
        if path in layout.memory_paths:
            return layout.memory
        if folder in paths.CONVERSATION_FOLDERS:
            return layout.conversation
        if layout.mounts.mount_of(path):
            return layout.mounts
        if layout.main is None:
            raise PermissionError(errno.EACCES, "only attachments and the files that you were told of can be used")
        return layout.scratch if folder == paths.SCRATCH else layout.main

    def mode(self, operation: Operation, path: str) -> Mode:
        """What the permissions say, of the path and of where a link there leads."""
        if not self.layout.permissions:
            return "allow"
        path = paths.normalise(path)
        if paths.top_folder(path) in (paths.RESULTS, paths.ARCHIVE):
            return "allow"  # Read-only, and they hold only what the agent was already given.
        return self.layout.permissions.mode(operation, path, self.area(path).real_path(path))

    def modes_below(self, operation: Operation, path: str) -> set[Mode]:
        """For a file, its own. For a folder, also those of all in it, hidden files included."""
        if not self.layout.permissions:
            return {"allow"}
        path = self.resolve(path)
        return {self.mode(operation, each) for each in (path, *(entry.path for entry in self.area(path).walk(path)))}

    def _require(self, operation: Operation, modes: Collection[Mode]) -> None:
        if "deny" in modes:
            raise PermissionError(errno.EACCES, f"permission denied: the rules do not let you {operation} there")

    def _listing(self, path: str, *, deep: bool) -> Iterator[Entry]:
        layout, seen = self.layout, set()
        # With file tools off, the root and the folders above a mount or a memory file belong to no area.
        is_above = any(is_within(each, path) for each in ("/", *layout.mounts.areas, *layout.memory_paths))
        areas = [layout.main if is_above else self.area(path), layout.mounts]
        areas += [layout.scratch, layout.conversation] if path == "/" else []
        for area in filter(None, dict.fromkeys([*areas, layout.memory if layout.memory_paths else None])):
            for entry in area.walk(path) if deep else area.list(path):
                is_only_a_way = entry.is_folder and area in (layout.memory, layout.mounts)
                if entry.path in seen or not (is_only_a_way or self.area(entry.path) is area):
                    continue
                if is_within(entry.path, _IMAGE_COPIES) and not layout.is_owners:
                    continue
                # A denied folder may hold allowed files, so only files are hidden.
                if entry.is_folder or self.mode("read", entry.path) != "deny":
                    seen.add(entry.path)
                    yield entry

    def list(self, folder: str) -> Iterator[Entry]:
        return self._listing(self.resolve(folder), deep=False)

    def walk(self, folder: str) -> Iterator[Entry]:
        return self._listing(self.resolve(folder), deep=True)

    def find(self, path: str, reader: Writer | None = None) -> Content:
        """The permissions bind a `reader`, which is an agent."""
        path = self.resolve(path)
        if reader:
            self._require("read", [self.mode("read", path)])
            self._last_read[reader.lane, path] = self._journal.get(WRITTEN, path)
        content = self.area(path).find(path)
        if content is None and not self.is_memory(path):
            raise FileNotFoundError(errno.ENOENT, "there is no such file")
        return content or Content.of(b"")

    def readable(self, path: str, reader: Writer | None = None) -> Content:
        """A file that is small enough to be loaded."""
        if (content := self.find(path, reader)).size > limits.READ_BYTES:
            raise OSError(errno.EFBIG, f"it is larger than {limits.READ_BYTES // limits.MEGABYTE} MB")
        return content

    def read(self, path: str, reader: Writer | None = None) -> bytes:
        return self.readable(path, reader).read()

    @property
    def has_memory(self) -> bool:
        return self.layout.memory is not NO_MEMORY

    def memories(self) -> dict[str, str]:
        if not self.has_memory:
            return {}
        readable = [path for path in self.layout.memory_paths if self.mode("read", path) == "allow"]
        return {path: decode_text(self.read(path)) or "" for path in readable}

    def is_read_only(self, path: str) -> bool:
        return paths.top_folder(path) in (paths.RESULTS, paths.ARCHIVE) or bool(self.layout.mounts.mount_of(path))

    def _changeable_area(self, path: str) -> FileArea:
        if path in ("/", paths.SCRATCH, paths.UPLOADS):
            raise PermissionError(errno.EACCES, "this folder cannot be replaced or deleted")
        if self.is_read_only(path):
            raise PermissionError(errno.EACCES, "this folder is read-only")
        if self.is_memory(path) and not self.has_memory:
            raise PermissionError(errno.EACCES, "there are no memory files in this conversation")
        if self.main is None and not (self.is_memory(path) or self.layout.is_owners):
            raise PermissionError(errno.EACCES, "only the memory files can be changed")
        self._require("write", self.modes_below("write", path))
        return self.area(path)

    def write(self, path: str, content: bytes | Content, writer: Writer | None) -> None:
        """With a `writer`, the file is handed over with the answer."""
        path = self.resolve(path)
        area = self._changeable_area(path)
        with self.changing(path):
            last = self._journal.get(WRITTEN, path)
            is_a_race = last and writer and writer.runs_beside(Writer(**last))
            if writer and is_a_race and self._last_read.get((writer.lane, path)) != last:
                raise FileExistsError(
                    errno.EEXIST, "a parallel call has just written it. Read it first, or choose another path"
                )
            parents = map(str, PurePosixPath(path).parents[:-1])
            if any(entry.path != path for entry in area.list(path)) or any(map(area.find, parents)):
                raise FileExistsError(errno.EEXIST, "a file and a folder cannot have the same name")
            self._take_room(area, path, Content.of(content))
            area.write(path, content)
            if writer:
                self.note_written(path, writer)

    def _take_room(self, area: FileArea, path: str, content: Content) -> None:
        allowance = self.layout.allowance
        # What is in a folder that all users share is the owner's.
        if allowance and (allowance.own_folder or not isinstance(area, DiskFiles)):
            replaced = area.find(path)
            allowance.take(content.size - (replaced.size if replaced else 0))

    def note_written(self, path: str, writer: Writer) -> None:
        self._journal.note_blocking(WRITTEN, path, vars(writer))

    def has_written(self, path: str) -> bool:
        return self._journal.get(WRITTEN, path) is not None

    def delete(self, path: str) -> None:
        path = self.resolve(path)
        with self.changing(path):
            if not self._changeable_area(path).delete(path):
                raise FileNotFoundError(errno.ENOENT, "there is no such file or folder")
            if self.layout.allowance:
                self.layout.allowance.note_deletion()
            for written in self._journal[WRITTEN]:
                if is_within(written, path):
                    self._journal.note_blocking(WRITTEN, written, None)

    def written(self) -> tuple[Files, Sequence[str]]:
        """What the agents wrote in this execution and is still there, and the paths of what is past the limit."""
        files, left_out, room = Files(), [], limits.HANDED_OVER_BYTES
        for path in sorted(self._journal[WRITTEN]):
            if paths.top_folder(path) == paths.SCRATCH or self.is_memory(path):
                continue
            with suppress(OSError):
                if (content := self.find(path)).size > room:
                    left_out.append(path)
                else:
                    files[path], room = content, room - content.size
        return files, left_out

    def to_share(self, linked: Collection[str]) -> Files:
        """The files that an answer links to, as they are now. A link never hands over a mount or a memory file."""
        files, room = Files(), limits.HANDED_OVER_BYTES
        for given in sorted(linked):
            with suppress(OSError):
                path = self.resolve(given)
                is_private = self.is_read_only(path) or self.is_memory(path) or self.mode("read", path) != "allow"
                if not is_private and (content := self.find(path)).size <= room:
                    files[path], room = content, room - content.size
        return files

    def seed(self, files: Mapping[str, str], together: Callable[[], AbstractContextManager[object]]) -> None:
        """Writes those that are not there. `together` has several share a commit."""
        given = [(paths.normalise(path), text) for path, text in files.items()]
        for start in range(0, len(given), _SEEDED_AT_ONCE):
            with self.changing("/"), together():
                for path, text in given[start : start + _SEEDED_AT_ONCE]:
                    if next(self.area(path).walk(path), None) is None:
                        self.area(path).write(path, text.encode())

    def own_files(self) -> Files:
        """Those that end with this execution."""
        area = self.layout.scratch
        return Files(
            {entry.path: content for entry in area.walk("/") if (content := area.find(entry.path)) is not None}
        )

    def take_over(self, files: Files, *, hands_over: bool) -> None:
        """From the execution that gave a task, or did it. What this one shares with that one is already here."""
        for path, content in files.data.items():
            if (area := self.area(path)) is self.layout.scratch or not area.find(path):
                area.write(path, content)
            if hands_over:
                self.note_written(path, Writer("", "", "", ""))
        self.find_readables()

    def attach(self, name: str, content: Content) -> str:
        """Stores an attachment beside any earlier one of that name, and returns its path."""
        copy = 1
        while (earlier := self._conversation.find(path := paths.upload_path(name, copy))) and not content.equals(
            earlier
        ):
            copy += 1
        self.keep(path, content)
        return path

    def keep(self, path: str, content: bytes | Content) -> None:
        """Stores a file of the conversation's own: an attachment, a long result or archived history."""
        self._conversation.write(path, content)
        self.has_readables |= paths.top_folder(path) != paths.ARCHIVE

    def lasting_copies(self, images: Sequence[str]) -> dict[str, str]:
        """By path, for those that could be replaced later. The same bytes are stored only once."""
        copies = {}
        for path in images:
            is_fixed = paths.top_folder(path) in (paths.RESULTS, paths.ARCHIVE)
            if not (is_fixed or (self.main is None and paths.top_folder(path) == paths.UPLOADS)):
                content = self.find(path)
                copies[path] = f"{_IMAGE_COPIES}/{content.digest[:16]}"
                self.keep(copies[path], content)
        return copies

    def find_readables(self) -> None:
        self.has_readables |= any(any(self._conversation.walk(folder)) for folder in (paths.UPLOADS, paths.RESULTS))
