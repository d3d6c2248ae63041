"""Puts the files that are kept in the database on disk for one command, and keeps what the command changes."""

import os
import stat
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from deepnode.agent.execution.journal import Journal, Kind
from deepnode.agent.files.allowance import past_the_limit
from deepnode.agent.files.paths import ARCHIVE, RESULTS, SCRATCH, SHELL_ROOT, UPLOADS, top_folder
from deepnode.agent.files.workspace import Workspace, Writer
from deepnode.agent.shell.disk_use import DiskUse
from deepnode.agent.shell.masks import mask_options
from deepnode.agent.shell.resources import DISK
from deepnode.spec import limits
from deepnode.storage.disk import DiskFiles, is_clutter, remove_tree, unlock_tree

_AT_THE_ROOT = (UPLOADS, SCRATCH, RESULTS)
_MOST_FILES = 5000
_ABANDONED_SECONDS = 3600
# The database has files alone, and a later command counts on an earlier `mkdir`.
_EMPTY_FOLDERS = Kind[list[str]]("shell_folders")


@dataclass
class Changes:
    sizes: dict[str, int | None] = field(default_factory=dict)
    """By path. None for a deleted file."""
    not_kept: list[str] = field(default_factory=list)
    is_past_disk_limit: bool = False


def _staged_path(path: str) -> str:
    return path if top_folder(path) in _AT_THE_ROOT else SHELL_ROOT + path


def _is_a_cache(folder: str) -> bool:
    return folder == "__pycache__"


class Stage:
    """Blocking. A root folder on disk is used where it is."""

    def __init__(self, workspace: Workspace, journal: Journal, may_remember: Callable[[], bool]) -> None:
        self._workspace = workspace
        self._may_remember = may_remember
        self._journal = journal
        self._root = workspace.main if isinstance(workspace.main, DiskFiles) else None
        stages = workspace.layout.home / "shell" / "stages"
        stages.mkdir(parents=True, exist_ok=True)
        for older in stages.iterdir():
            with suppress(OSError):
                if older.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    remove_tree(older)
        self._disk = DiskFiles(Path(tempfile.mkdtemp(dir=stages)))
        self._before: dict[str, tuple[int, int]] = {}
        self._root_before: dict[str, tuple[int, int]] = {}
        self._memories: dict[str, str] = {}
        self._room_in_root: int | None = None
        folders = {path: self._disk.root / path[1:] for path in (SHELL_ROOT, *_AT_THE_ROOT)}
        self.read_only = {path: disk.root for path, disk in workspace.layout.read_only_disks.items()}
        self.read_only[RESULTS] = folders.pop(RESULTS)
        self.writable = folders | ({SHELL_ROOT: self._root.root} if self._root else {})

    def fill(self) -> None:
        for folder in (SHELL_ROOT, *_AT_THE_ROOT, *(self._journal.get(_EMPTY_FOLDERS) or ())):
            (self._disk.root / folder[1:]).mkdir(parents=True, exist_ok=True)
        layout = self._workspace.layout
        self._memories = {path: self._workspace.find(path).digest for path in layout.memory_paths}
        if layout.allowance:
            room = max(layout.allowance.room(), 0)
            self._room_in_root = room if layout.allowance.own_folder else None
        for path in self._stored():
            with suppress(FileNotFoundError, IsADirectoryError):  # A parallel call has changed it.
                self._disk.write(staged := _staged_path(path), self._workspace.find(path))
                (file := self._disk.root / staged[1:]).chmod(0o755)
                os.utime(file, (earlier := time.time() - 2, earlier))  # So that a quick change still shows.
        self._before = self._disk.stamps(_is_a_cache)
        self._root_before = self._root.stamps() if self._root else {}
        folders = [self._disk.root, *([self._root.root] if self._root else [])]
        self.disk_use = DiskUse(folders, without=self._root.not_its_own if self._root else ())

    def masks(self) -> list[str]:
        if self._root and self._root.trash:
            with suppress(OSError):  # Then a command cannot make it either.
                self._root.trash.make()  # So that it is covered, and a command cannot put its own there.
        return mask_options({SHELL_ROOT: self._root} if self._root else {}, self._workspace.layout.read_only_disks)

    def _stored(self) -> Iterator[str]:
        workspace, layout = self._workspace, self._workspace.layout
        for area in dict.fromkeys([layout.conversation, layout.scratch, layout.memory, workspace.main]):
            for entry in area.walk("/") if area and area is not self._root else ():
                is_covered = self._root and top_folder(entry.path) not in _AT_THE_ROOT
                is_archive = top_folder(entry.path) == ARCHIVE
                if workspace.area(entry.path) is area and not (is_covered or is_archive):
                    yield entry.path

    def keep(self, writer: Writer) -> Changes:
        unlock_tree(self._disk.root)
        changes = Changes(is_past_disk_limit=self.disk_use.growth() >= limits.SHELL_DISK_BYTES)
        if self._root:
            self._keep_in_root(self._root, changes, writer)
        if not changes.is_past_disk_limit:
            self._keep_staged(changes, writer)
        elif self._disk.stamps(_is_a_cache) != self._before:
            changes.not_kept.append(f"{'those outside the root folder' if self._root else 'all'} (the limit is {DISK})")
        return changes

    def _keep_in_root(self, root: DiskFiles, changes: Changes, writer: Writer) -> None:
        if (allowance := self._workspace.layout.allowance) and self._room_in_root is not None:
            changes.not_kept += self._take_back(root, self._room_in_root, past_the_limit())
            allowance.room()
        # In a folder that the owner named, what is new may be their own, so nothing there is taken back.
        elif changes.is_past_disk_limit and not root.trash:
            changes.not_kept += self._take_back(root, limits.SHELL_DISK_BYTES // 2, f"the limit is {DISK}")
        for path, stamp in root.stamps().items():
            if self._root_before.get(path) != stamp:
                self._workspace.note_written(path, writer)
                changes.sizes[path] = stamp[0]

    def _take_back(self, root: DiskFiles, room: int, cause: str) -> list[str]:
        unlock_tree(root.root)
        return [f"{path} ({cause})" for path in self.disk_use.take_back(root.root, room)]

    def _keep_staged(self, changes: Changes, writer: Writer) -> None:
        workspace = self._workspace
        after, room = self._disk.stamps(_is_a_cache), limits.HANDED_OVER_BYTES
        for staged in self._before.keys() - after.keys():
            with suppress(OSError):
                with self._changing(path := staged.removeprefix(SHELL_ROOT)):
                    workspace.delete(path)
                changes.sizes[path] = None
        changed = [staged for staged in sorted(after) if self._before.get(staged) != after[staged]]
        for place, staged in enumerate(changed):
            path, size = staged.removeprefix(SHELL_ROOT), after[staged][0]
            try:
                if size > room or place >= _MOST_FILES:
                    most = f"{_MOST_FILES:,} files and {limits.HANDED_OVER_BYTES // limits.MEGABYTE} MB"
                    raise OSError(0, f"one command can keep {most}")
                self._keep_file(staged, writer)
                changes.sizes[path], room = size, room - size
            except OSError as error:
                changes.not_kept.append(f"{path} ({error.strerror})")
        self._note_empty_folders()

    def _keep_file(self, staged: str, writer: Writer) -> None:
        is_plain = stat.S_ISREG((self._disk.root / staged[1:]).lstat().st_mode)
        if not is_plain or (content := self._disk.find(staged)) is None:
            raise OSError(0, "it is a link, or no ordinary file")
        path = staged.removeprefix(SHELL_ROOT)
        with self._changing(path):
            self._workspace.write(path, content, None if any(map(is_clutter, path.split("/")[1:-1])) else writer)

    @contextmanager
    def _changing(self, path: str) -> Iterator[None]:
        with self._workspace.changing(path):
            if path in self._memories and not self._may_remember():
                raise OSError(0, "after outside text, a memory file is changed only with edit_file")
            if path in self._memories and self._workspace.find(path).digest != self._memories[path]:
                raise OSError(0, "it was changed elsewhere while the command ran")
            yield

    def _note_empty_folders(self) -> None:
        walked = os.walk(self._disk.root)
        empty = {folder.removeprefix(self._disk.name) for folder, inner, names in walked if not (inner or names)}
        folders = sorted(filter(str.isprintable, empty - {SHELL_ROOT, *_AT_THE_ROOT}))[:_MOST_FILES]
        if folders != (self._journal.get(_EMPTY_FOLDERS) or []):
            self._journal.note_blocking(_EMPTY_FOLDERS, "", folders)

    def close(self) -> None:
        remove_tree(self._disk.root)
