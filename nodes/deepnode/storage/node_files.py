"""The files that a node keeps for itself. They are erased with its workflow."""

import errno
import secrets
import shutil
from pathlib import Path

from deepnode.plumbing.content import Content
from deepnode.spec.node import BuildContext
from deepnode.storage.files import TableFiles, delete_owned, hashed, owners_starting, rename_owners
from deepnode.storage.storage import Storage, storage_behind

# The name under which they are stored. The knowledge node was the first to keep files.
_STORED_AS = "knowledge"


def _owner_prefix(workflow_id: str) -> str:
    return f"{_STORED_AS}:{hashed(workflow_id)}:"


def _cache_folder(storage: Storage, workflow_id: str) -> Path:
    return storage.home / _STORED_AS / hashed(workflow_id)


def erase_node_files(storage: Storage, workflow_id: str) -> None:
    """Blocking. Erases the files of all the workflow's nodes, and their caches on this machine."""
    delete_owned(storage.database, _owner_prefix(workflow_id))
    shutil.rmtree(_cache_folder(storage, workflow_id), ignore_errors=True)


def has_node_files(storage: Storage, workflow_id: str) -> bool:
    """Blocking."""
    return bool(owners_starting(storage.database, _owner_prefix(workflow_id)))


def revision_of_node_files(storage: Storage, workflow_id: str) -> list[str]:
    """Blocking. Equal to an earlier one only if no file of any of the workflow's nodes has changed since."""
    owners = sorted(owners_starting(storage.database, _owner_prefix(workflow_id)))
    markers = (TableFiles(storage.database, owner).find("/") for owner in owners if owner.endswith(":revision"))
    return [marker.digest for marker in markers if marker]


def move_node_files(storage: Storage, workflow_id: str, new_id: str) -> None:
    """Blocking. The caches are dropped, since they can be made again."""
    rename_owners(storage.database, _owner_prefix(workflow_id), _owner_prefix(new_id))
    shutil.rmtree(_cache_folder(storage, workflow_id), ignore_errors=True)


def files_of_node(storage: Storage, workflow_id: str, node_id: str) -> TableFiles:
    """To read them, or to fill a workflow that has not run yet. Any other write goes through `NodeFiles`."""
    return TableFiles(storage.database, _owner_prefix(workflow_id) + hashed(node_id))


class NodeFiles:
    """One node's files, in the database that all servers share. Blocking. A path looks like `/notes/a.md`."""

    def __init__(self, context: BuildContext) -> None:
        given = storage_behind(context.storage)
        storage = given.with_node_files
        self._is_in_test = given is not storage
        self._node_id = context.node_id
        self._files = files_of_node(storage, context.workflow_id, context.node_id)
        self._revision = TableFiles(storage.database, f"{self._files.name}:revision")
        self._cache_folder = _cache_folder(storage, context.workflow_id)

    def find(self, path: str) -> Content | None:
        return self._files.find(path)

    def sizes(self, path: str = "/") -> dict[str, int]:
        """The size of the file at this path, or of every file below it."""
        return {entry.path: entry.size for entry in self._files.walk(path)}

    def stamps(self) -> dict[str, str]:
        """For each path, a text that changes when the file does."""
        return {path: content.digest for path, content in self._files.all().data.items()}

    def revision(self) -> object:
        """Equal to an earlier one only if no file has changed since. It takes no longer for many files."""
        marker = self._revision.find("/")
        return marker and marker.digest

    def count(self) -> int:
        return self._files.count()

    def write(self, path: str, content: bytes | Content) -> None:
        self._refuse_in_test()
        self._files.write(path, content)
        self._raise_revision()

    def delete(self, path: str) -> bool:
        """Removes a file, or a folder with all in it. False when there was nothing."""
        self._refuse_in_test()
        if was_there := self._files.delete(path):
            self._raise_revision()
        return was_there

    def cache_path(self, name: str) -> Path:
        """A path on this machine for what the node can make again, such as an index. Its folder may not exist yet."""
        return self._cache_folder / hashed(f"{self._node_id}/{name}")

    def _refuse_in_test(self) -> None:
        if self._is_in_test:
            raise PermissionError(errno.EACCES, "a test can read a node's files, but not change them. Stub this tool")

    def _raise_revision(self) -> None:
        self._revision.write("/", secrets.token_bytes(8))
