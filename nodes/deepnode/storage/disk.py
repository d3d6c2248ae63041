"""Files on disk, confined to one root folder."""

import errno
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from deepnode.plumbing.content import Content, FileContent
from deepnode.storage.files import Entry, Operation
from deepnode.storage.secret_files import is_secret_name
from deepnode.storage.trash import TRASH, Trash

Withheld = Callable[[Operation, str], bool]
"""Whether a path from the root is closed to an operation, because it holds secrets."""


def is_clutter(folder: str) -> bool:
    return folder.startswith(".") or folder in ("__pycache__", "node_modules") or not folder.isprintable()


def nothing_withheld(_operation: Operation, _path: str) -> bool:
    return False


def unlock_tree(folder: Path) -> None:
    """A command may have taken away the right to list a folder."""
    for inside, names, _ in os.walk(folder):
        for each in (Path(inside, name) for name in names):
            if not each.is_symlink() and not os.access(each, os.R_OK | os.W_OK | os.X_OK):
                each.chmod(0o700)


def remove_tree(folder: Path) -> None:
    unlock_tree(folder)
    shutil.rmtree(folder, ignore_errors=True)


class DiskFiles:
    """Follows symbolic links only while they stay inside the root. `hidden` is out of reach too."""

    def __init__(
        self,
        root: Path,
        hidden: Path | None = None,
        is_withheld: Withheld = nothing_withheld,
        *,
        keeps_copies: bool = False,
    ) -> None:
        """With `keeps_copies`, what is deleted or replaced can be restored."""
        self.is_withheld = is_withheld
        self.root = root.resolve()
        self.name = str(self.root)
        self.trash = Trash(self.root) if keeps_copies else None
        hidden = hidden.resolve() if hidden else None
        self.hidden = hidden or Path(os.devnull)
        self._hidden = hidden if hidden and hidden.is_relative_to(self.root) else None

    def _is_reachable(self, real: Path) -> bool:
        return real.is_relative_to(self.root) and not (self._hidden and real.is_relative_to(self._hidden))

    @property
    def not_its_own(self) -> Sequence[Path]:
        """The folders in it whose size says nothing of what an agent has written."""
        return [self.hidden, *([self.trash.folder] if self.trash else [])]

    def _from_root(self, real: Path) -> str:
        return "/" + "/".join(real.relative_to(self.root).parts)

    def _refusal(self, operation: Operation, path: str, real: Path) -> str:
        """Why a path that leads to `real` cannot be used, if it cannot."""
        if not self._is_reachable(real):
            return "it leads outside the root folder"
        inside = self._from_root(real)
        if TRASH in inside.lower().split("/"):
            return "permission denied: this folder has the old copies of files"
        if any(self.is_withheld(operation, name) for name in {path, inside}):
            return "permission denied: a file of this name may hold secrets"
        return ""

    def _locate(self, path: str, operation: Operation = "read") -> Path:
        real = Path(os.path.realpath(self.root / path.lstrip("/")))
        if refusal := self._refusal(operation, path, real):
            raise PermissionError(errno.EACCES, refusal)
        return real

    def _open(self, path: str) -> IO[bytes]:
        """A shell command can put a link in the file's place at any moment, so what was opened is checked too."""
        file = self._locate(path).open("rb")
        try:
            opened = Path(f"/proc/self/fd/{file.fileno()}").readlink()
        except OSError:
            return file  # Only Linux tells, and only there is a shell.
        if refusal := self._refusal("read", path, opened.with_name(opened.name.removesuffix(" (deleted)"))):
            file.close()
            raise PermissionError(errno.EACCES, refusal)
        return file

    def guarded_in(self, folder: str = "/") -> Iterator[str]:
        """The outermost paths below a folder that hold secrets or old copies, or that cannot be looked into."""
        waiting = [] if self._hidden == self.root else [folder.rstrip("/")]
        while waiting:
            current = waiting.pop()
            try:
                with os.scandir(f"{self.name}{current}") as listing:
                    entries = [entry for entry in listing if entry.path != str(self._hidden)]
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                yield current or "/"
                continue
            for entry in entries:
                if is_secret_name(entry.name) or entry.name == TRASH:
                    yield f"{current}/{entry.name}"
                elif entry.is_dir(follow_symlinks=False):
                    waiting.append(f"{current}/{entry.name}")

    def real_path(self, path: str) -> str:
        """Where a path leads, as a path from the root."""
        return self._from_root(self._locate(path))

    def stamps(self, skipped: Callable[[str], bool] = is_clutter) -> dict[str, tuple[int, int]]:
        """Each file's size and time of change, to tell later what has changed. Folders are `skipped` by name."""
        stamps = {}
        for folder, inner, names in os.walk(self.root):
            inner[:] = [name for name in inner if not skipped(name) and self._is_reachable(Path(folder, name))]
            inside = folder.removeprefix(self.name.rstrip(os.sep)).replace(os.sep, "/").rstrip("/")
            for name in filter(str.isprintable, names):
                with suppress(OSError):
                    status = os.lstat(f"{folder}/{name}")
                    stamps[f"{inside}/{name}"] = (status.st_size, status.st_mtime_ns)
        return stamps

    def find(self, path: str) -> Content | None:
        file = self._locate(path)
        if not file.is_file():
            return None
        if not os.access(file, os.R_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        # Located again when it is read, as a link may have taken its place by then.
        return FileContent(file.stat().st_size, lambda: self._open(path))

    def write(self, path: str, content: bytes | Content) -> None:
        file = self._locate(path, "write")
        if file.is_dir() or file == self.root:
            raise IsADirectoryError(errno.EISDIR, "it is a folder")
        file.parent.mkdir(parents=True, exist_ok=True)
        # Written aside and then moved, so that a crash or a full disk never leaves half a file.
        draft = file.with_name(f".{uuid.uuid4().hex}.draft")
        try:
            with draft.open("wb") as written:
                written.writelines(Content.of(content).pieces())
            if file.exists():
                if not os.access(file, os.W_OK):
                    raise PermissionError(errno.EACCES, "it is read-only")
                shutil.copymode(file, draft)
                if self.trash:
                    self.trash.copy(file, self._from_root(file))
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)

    def delete(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        link = self._locate(folder) / name
        if name and link.is_symlink() and not self.is_withheld("write", path):
            self._remove(link)
            return True
        target = self._locate(path, "write")
        if target == self.root or (self._hidden and self._hidden.is_relative_to(target)):
            raise PermissionError(errno.EACCES, "this folder cannot be deleted")
        if not target.exists():
            return False
        if any(self.is_withheld("write", each) for each in self.guarded_in(self._from_root(target))):
            raise PermissionError(errno.EACCES, "permission denied: a file in it may hold secrets")
        self._remove(target)
        return True

    def _remove(self, target: Path) -> None:
        if self.trash:
            self.trash.take(target, self._from_root(target))
        elif target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)
        else:
            target.unlink()

    def restore(self, copy_id: str) -> None:
        """Whatever is at its path now becomes an old copy in turn."""
        if self.trash is None or (old := self.trash.find(copy_id)) is None:
            raise FileNotFoundError(errno.ENOENT, "there is no such copy. It may have expired, or been restored")
        folder, _, name = old.path.rpartition("/")
        (parent := self._locate(folder, "write")).mkdir(parents=True, exist_ok=True)
        self.delete(old.path)
        shutil.move(self.trash.location(old), parent / name)
        self.trash.remove(copy_id)

    def list(self, folder: str) -> Iterator[Entry]:
        real = self._locate(folder)
        if real.is_file():
            yield Entry(folder, real.stat().st_size)
        elif real.is_dir():
            for child in sorted(real.iterdir()):
                path, target = f"{folder.rstrip('/')}/{child.name}", Path(os.path.realpath(child))
                if not self._refusal("read", path, target) and (target.is_dir() or target.is_file()):
                    is_folder = target.is_dir()
                    size = 0 if is_folder else target.stat().st_size
                    yield Entry(path, size, is_folder)

    def walk(self, path: str) -> Iterator[Entry]:
        for entry in self.list(path):
            if not entry.is_folder:
                yield entry
                continue
            folder = self.root / entry.path.lstrip("/")
            if not folder.is_symlink() and os.access(folder, os.R_OK | os.X_OK):
                yield from self.walk(entry.path)
