"""A folder that a node's setting names, for the node to read."""

from pathlib import Path

from deepnode.plumbing.content import Content
from deepnode.spec.node import BuildContext
from deepnode.storage.disk import DiskFiles, is_clutter
from deepnode.storage.folder_changes import revision_of
from deepnode.storage.secret_files import holds_secrets
from deepnode.storage.storage import storage_behind


def _is_visible(path: str) -> bool:
    """A dot file may hold secrets, and Office leaves a ~$ file beside an open one."""
    *folders, name = path.split("/")
    is_junk = name.startswith((".", "~$")) or name in ("Thumbs.db", "desktop.ini") or any(map(is_clutter, folders))
    return not (is_junk or holds_secrets(path))


class Folder:
    """Blocking. It leaves out hidden files, secrets and the data directory, and follows no link to the outside.

    A path starts at the folder, and looks like `/notes/a.md`. One that cannot be used raises OSError.
    """

    def __init__(self, context: BuildContext, path: str) -> None:
        data_directory = storage_behind(context.storage).real.home
        root = context.base_dir / Path(path).expanduser()
        self._disk = DiskFiles(root, data_directory, lambda _operation, inside: holds_secrets(inside))
        self.root = self._disk.root

    def find(self, path: str) -> Content | None:
        return self._disk.find(path) if _is_visible(path) else None

    def sizes(self, path: str = "/") -> dict[str, int]:
        """The size of the file at this path, or of every file below it."""
        return {entry.path: entry.size for entry in self._disk.walk(path) if _is_visible(entry.path)}

    def stamps(self) -> dict[str, str]:
        """For each path, a text that changes when the file does."""
        return {path: repr(stamp) for path, stamp in self._disk.stamps().items() if _is_visible(path)}

    def revision(self) -> object:
        """Equal to an earlier one only if no file has changed since. It takes no longer for many files."""
        return revision_of(self._disk)
