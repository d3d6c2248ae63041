"""Files on disk, confined to one root folder."""

import errno
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from deepnode.plumbing.content import Content, FileContent
from deepnode.storage.files import Entry


def is_clutter(folder: str) -> bool:
    return folder.startswith(".") or folder in ("__pycache__", "node_modules") or not folder.isprintable()


class DiskFiles:
    """Follows symbolic links only while they stay inside the root. `hidden` is out of reach too."""

    def __init__(self, root: Path, hidden: Path | None = None) -> None:
        self.root = root.resolve()
        self.name = str(self.root)
        hidden = hidden.resolve() if hidden else None
        self.hidden = hidden or Path(os.devnull)
        self._hidden = hidden if hidden and hidden.is_relative_to(self.root) else None

    def _is_reachable(self, real: Path) -> bool:
        return real.is_relative_to(self.root) and not (self._hidden and real.is_relative_to(self._hidden))

    def _locate(self, path: str) -> Path:
        real = Path(os.path.realpath(self.root / path.lstrip("/")))
        if not self._is_reachable(real):
            raise PermissionError(errno.EACCES, "it leads outside the root folder")
        return real

    def real_path(self, path: str) -> str:
        """Where a path leads, as a path from the root."""
        return "/" + "/".join(self._locate(path).relative_to(self.root).parts)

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
        return FileContent(file.stat().st_size, lambda: self._locate(path).open("rb"))

    def write(self, path: str, content: bytes | Content) -> None:
        file = self._locate(path)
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
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)

    def delete(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        link = self._locate(folder) / name
        if name and link.is_symlink():
            link.unlink()
            return True
        target = self._locate(path)
        if target == self.root or (self._hidden and self._hidden.is_relative_to(target)):
            raise PermissionError(errno.EACCES, "this folder cannot be deleted")
        if not target.exists():
            return False
        if target.is_dir():
            shutil.rmtree(target)
        else:
            target.unlink()
        return True

    def list(self, folder: str) -> Iterator[Entry]:
        real = self._locate(folder)
        if real.is_file():
            yield Entry(folder, real.stat().st_size)
        elif real.is_dir():
            for child in sorted(real.iterdir()):
                target = Path(os.path.realpath(child))
                if self._is_reachable(target) and (target.is_dir() or target.is_file()):
                    is_folder = target.is_dir()
                    size = 0 if is_folder else target.stat().st_size
                    yield Entry(f"{folder.rstrip('/')}/{child.name}", size, is_folder)

    def walk(self, path: str) -> Iterator[Entry]:
        for entry in self.list(path):
            if not entry.is_folder:
                yield entry
                continue
            folder = self.root / entry.path.lstrip("/")
            if not folder.is_symlink() and os.access(folder, os.R_OK | os.X_OK):
                yield from self.walk(entry.path)
