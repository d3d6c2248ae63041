"""How much disk a command has taken in the folders that it can write to. Blocking."""

import os
import shutil
import stat
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from deepnode.spec import limits
from deepnode.storage.disk_space import bytes_taken, survey

_SURVEY_SECONDS = 5


@dataclass
class _Grown:
    """A file as a command has left it."""

    taken: int
    earlier: os.stat_result | None
    paths: list[str] = field(default_factory=list)

    @property
    def growth(self) -> int:
        return self.taken - (bytes_taken(self.earlier) if self.earlier else 0)

    def undo(self) -> None:
        for path in map(Path, self.paths):
            if self.earlier:
                path.chmod(stat.S_IMODE(self.earlier.st_mode) | stat.S_IWUSR)
                os.truncate(path, self.earlier.st_size)
            else:
                path.unlink()


class DiskUse:
    def __init__(self, folders: Sequence[Path], without: Sequence[Path]) -> None:
        self._folders, self._without = folders, without
        self._before = survey(*folders, without=without)
        self._free_before = self._free()
        self._surveyed_at = time.monotonic()

    def _free(self) -> list[int]:
        return [shutil.disk_usage(folder).free for folder in self._folders]

    def _lost_space(self) -> int:
        """Quick to learn, but it counts what every other program writes too."""
        return max(before - now for before, now in zip(self._free_before, self._free(), strict=True))

    def growth(self) -> int:
        now = survey(*self._folders, without=self._without)
        self._surveyed_at = time.monotonic()
        grown = now.total - self._before.total
        # A command can hide what it writes in a folder that cannot be read.
        return max(grown, self._lost_space()) if now.unreadable else grown

    def is_past_limit(self, pids: Iterable[int]) -> bool:
        """While the command runs. A large folder takes long to survey, so that is done only now and then."""
        is_due = time.monotonic() - self._surveyed_at > _SURVEY_SECONDS
        if not is_due and self._lost_space() < limits.SHELL_DISK_BYTES // 2:
            return False
        return self.growth() + self._deleted_but_open(pids) >= limits.SHELL_DISK_BYTES

    def _deleted_but_open(self, pids: Iterable[int]) -> int:
        devices, sizes = {folder.stat().st_dev for folder in self._folders}, {}
        for pid in pids:
            with suppress(OSError):
                for link in Path(f"/proc/{pid}/fd").iterdir():
                    status = link.stat()
                    if status.st_nlink == 0 and status.st_dev in devices:
                        sizes[status.st_ino] = bytes_taken(status)
        return sum(sizes.values())

    def take_back(self, root: Path, room: int) -> list[str]:
        """Once the command has ended: undoes what grew most in one of the folders, until the rest fits.

        A new file is deleted, and one that was there is cut back to its earlier size. Returns their paths.
        """
        before = {path: status for path, status in self._before.entries.items() if path.startswith(f"{root}/")}
        by_inode = {status.st_ino: status for status in before.values()}
        now = survey(root, without=self._without)
        excess = now.total - sum(map(bytes_taken, by_inode.values())) - room
        # One file can have several paths, and takes its room until the last one is gone.
        grown: dict[int, _Grown] = {}
        for path, status in now.entries.items():
            if stat.S_ISREG(status.st_mode):
                file = grown.setdefault(status.st_ino, _Grown(bytes_taken(status), by_inode.get(status.st_ino)))
                file.paths.append(path)
                file.earlier = file.earlier or before.get(path)
        undone = []
        for file in sorted(grown.values(), key=lambda each: each.growth, reverse=True):
            if excess <= 0 or file.growth <= 0:
                break
            with suppress(OSError):
                file.undo()
                excess -= file.growth
                undone += [path.removeprefix(str(root)) for path in file.paths]
        return undone
