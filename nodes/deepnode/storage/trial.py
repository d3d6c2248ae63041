"""The storage that a test runs on, which is why a test changes nothing real.

All that a run stores goes into a database that is thrown away, and that no server, scheduler or channel looks at. A
folder that an agent writes to is a copy. An agent on this storage puts its tool calls to `stand_ins`.
"""

import os
import secrets
import shutil
import stat
import threading
from contextlib import ExitStack
from pathlib import Path

from deepnode.spec import limits
from deepnode.spec.stand_ins import StandIns
from deepnode.storage.disk import remove_tree
from deepnode.storage.files import hashed
from deepnode.storage.locks import FileLocks
from deepnode.storage.storage import Storage
from deepnode.storage.trash import TRASH

# Inside the data directory, which no agent can read.
_TRIALS = "trials"


class TrialStorage(Storage):
    """Blocking. It reads the real credentials, and the real nodes' files unless `node_files` has others."""

    def __init__(self, real: Storage, stand_ins: StandIns, node_files: Storage | None = None) -> None:
        remove_abandoned_trials(real)
        folder = real.home / _TRIALS / secrets.token_hex(8)
        lock = FileLocks(real.home / "locks").take(_lock_name(folder))
        with ExitStack() as cleanup:
            cleanup.callback(lock.release)
            cleanup.callback(remove_tree, folder)
            super().__init__(folder, database_url="", redis_url="")
            self._cleanup = cleanup.pop_all()
        self._real = real
        self._copying = threading.Lock()
        self.credentials = real.credentials
        self.stand_ins = self._stand_ins = stand_ins
        self._node_files = node_files or real

    @property
    def real(self) -> Storage:
        return self._real

    @property
    def with_node_files(self) -> Storage:
        return self._node_files

    def folder_to_work_in(self, folder: Path) -> Path:
        folder = folder.resolve()
        if self._stand_ins.sends_actions or folder.is_relative_to(self.home):
            return folder
        copy = self.home / "folders" / hashed(str(folder))
        with self._copying:
            if folder.exists() and not copy.exists():
                _FolderCopy(self._real.home).make(folder, copy)
        return copy

    def close(self) -> None:
        with self._cleanup:
            super().close()


class _FolderCopy:
    def __init__(self, hidden: Path) -> None:
        self._hidden = hidden
        self._bytes = 0
        self._files = 0

    def make(self, folder: Path, copy: Path) -> None:
        try:
            shutil.copytree(folder, copy, symlinks=True, ignore=self._left_out)
        except _TooLargeError:
            remove_tree(copy)
            most = f"{limits.TEST_FOLDER_FILES:,} files and {limits.TEST_FOLDER_BYTES // limits.MEGABYTE} MB"
            raise ValueError(f"a test works on a copy of it, which can have at most {most}") from None
        except OSError:
            remove_tree(copy)
            raise

    def _left_out(self, folder: str, names: list[str]) -> list[str]:
        """What an agent could not read there either. It counts the rest, before that is copied."""
        left_out = []
        for path in (Path(folder, name) for name in names):
            status = path.lstat()
            is_plain = stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)
            is_readable = stat.S_ISLNK(status.st_mode) or (is_plain and os.access(path, os.R_OK))
            if path == self._hidden or path.name == TRASH or not is_readable:
                left_out.append(path.name)
            else:
                self._bytes += status.st_size
                self._files += 1
        if self._bytes > limits.TEST_FOLDER_BYTES or self._files > limits.TEST_FOLDER_FILES:
            raise _TooLargeError
        return left_out


class _TooLargeError(Exception):
    """No OSError, which `copytree` would only note, and go on."""


def _lock_name(folder: Path) -> str:
    return f"trial:{folder.name}"


def remove_abandoned_trials(real: Storage) -> None:
    """Blocking. Those that a killed process has left on this machine."""
    for folder in (real.home / _TRIALS).glob("*"):
        if not FileLocks(real.home / "locks").is_held(_lock_name(folder)):
            remove_tree(folder)
