"""A knowledge node's documents: those uploaded, the workflow's own texts and a folder's, as one tree."""

import errno
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from deepnode.knowledge.declaration import KnowledgeConfig
from deepnode.knowledge.watching import revision_of
from deepnode.plumbing.content import Content
from deepnode.spec import limits
from deepnode.spec.errors import TooLargeError
from deepnode.storage.disk import DiskFiles, is_clutter
from deepnode.storage.files import Entry, TableFiles, delete_owned, entries_in, hashed, is_within
from deepnode.storage.mounts import ReadOnly
from deepnode.storage.storage import Storage


def _owners_in(workflow_id: str) -> str:
    """How the owners of its uploaded documents start."""
    return f"knowledge:{hashed(workflow_id)}:"


def _indexes_of(home: Path, workflow_id: str) -> Path:
    return home / "knowledge" / hashed(workflow_id)


def erase_knowledge(storage: Storage, workflow_id: str) -> None:
    """Blocking. The uploads of all its nodes, and this machine's indexes."""
    delete_owned(storage.database, _owners_in(workflow_id))
    shutil.rmtree(_indexes_of(storage.home, workflow_id), ignore_errors=True)


def _is_a_document(path: str) -> bool:
    """A dot file may hold secrets, and Office leaves a ~$ file beside an open one."""
    *folders, name = path.split("/")
    return not (name.startswith((".", "~$")) or name in ("Thumbs.db", "desktop.ini") or any(map(is_clutter, folders)))


def check_count(count: int) -> None:
    if count > limits.KNOWLEDGE_DOCUMENTS:
        limit = f"{limits.KNOWLEDGE_DOCUMENTS:,} documents"
        raise TooLargeError(f"A knowledge node holds at most {limit}. Remove some, or spread them over two nodes.")


class Documents(ReadOnly):
    """A FileArea, which agents only read. Blocking. An upload hides a text or a folder's file of the same path."""

    def __init__(
        self, config: KnowledgeConfig, storage: Storage, workflow_id: str, node_id: str, base_dir: Path
    ) -> None:
        owner = _owners_in(workflow_id) + hashed(node_id)
        self._uploads = TableFiles(storage.database, owner)
        # It changes with every upload, so that a search need not list them all to know that none is new.
        self._revision = TableFiles(storage.database, f"{owner}:revision")
        self._texts = {str("/" / PurePosixPath(path)): Content.of(text.encode()) for path, text in config.texts.items()}
        self.folder = DiskFiles(base_dir / Path(config.folder).expanduser(), storage.home) if config.folder else None
        self.index_file = _indexes_of(storage.home, workflow_id) / hashed(
            f"{node_id}/{self.folder and self.folder.name}"
        )

    def real_path(self, path: str) -> str:
        return path

    def find(self, path: str) -> Content | None:
        found = self._uploads.find(path) or self._texts.get(path)
        return found or (self.folder.find(path) if self.folder and _is_a_document(path) else None)

    def walk(self, path: str) -> Iterator[Entry]:
        in_folder = (each for each in self.folder.walk(path) if _is_a_document(each.path)) if self.folder else ()
        texts = (Entry(each, text.size) for each, text in self._texts.items() if is_within(each, path))
        return iter({each.path: each for each in (*in_folder, *texts, *self._uploads.walk(path))}.values())

    def list(self, folder: str) -> Iterator[Entry]:
        return entries_in(folder, self.walk(folder))

    def uploaded(self, path: str) -> Iterator[Entry]:
        return self._uploads.walk(path)

    def upload(self, path: str, content: Content) -> None:
        check_count(self._uploads.count() + (self._uploads.find(path) is None))
        self._uploads.write(path, content)
        self._revision.write("/", secrets.token_bytes(8))

    def remove(self, path: str) -> None:
        if not self._uploads.delete(path):
            if any(self.walk(path)):
                raise PermissionError(errno.EACCES, "it comes from the node's folder or texts. Remove it there")
            raise FileNotFoundError(errno.ENOENT, "there is no such file or folder")
        self._revision.write("/", secrets.token_bytes(8))

    def revision(self) -> object:
        """Equal to an earlier one only if no document has changed since. It takes no longer for many documents."""
        uploads, texts = self._revision.find("/"), {path: text.digest for path, text in self._texts.items()}
        return uploads and uploads.digest, texts, self.folder and revision_of(self.folder)

    def stamps(self) -> dict[str, str]:
        """By path: a text that changes when the document does."""
        in_folder = self.folder.stamps() if self.folder else {}
        stamps = {path: repr(stamp) for path, stamp in in_folder.items() if _is_a_document(path)}
        return stamps | {path: each.digest for path, each in (self._texts | self._uploads.all().data).items()}
