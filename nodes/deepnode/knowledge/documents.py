"""A knowledge node's documents: those uploaded, the workflow's own texts and a folder's, as one tree."""

import errno
import zlib
from pathlib import PurePosixPath

from deepnode import BuildContext, Folder, NodeFiles, TooLargeError
from deepnode.kit import Content
from deepnode.knowledge.config import KnowledgeConfig

MOST_DOCUMENTS = 10_000


def check_count(count: int) -> None:
    if count > MOST_DOCUMENTS:
        limit = f"{MOST_DOCUMENTS:,} documents"
        raise TooLargeError(f"A knowledge node holds at most {limit}. Remove some, or spread them over two nodes.")


class Documents:
    """Blocking. An upload hides a text or a folder's file of the same path."""

    def __init__(self, config: KnowledgeConfig, context: BuildContext) -> None:
        self.uploads = NodeFiles(context)
        self.folder = Folder(context, config.folder) if config.folder else None
        self._texts = {str("/" / PurePosixPath(path)): Content.of(text.encode()) for path, text in config.texts.items()}
        # Each folder has an index of its own, so that going back to an earlier one costs no new embeddings.
        self.index_file = self.uploads.cache_path(str(self.folder and self.folder.root))
        self.edition = zlib.crc32(repr(sorted(self._text_stamps().items())).encode()) >> 1
        """Stands for the texts. A draft shares the live version's index, and may have other texts."""

    def find(self, path: str) -> Content | None:
        found = self.uploads.find(path) or self._texts.get(path)
        return found or (self.folder.find(path) if self.folder else None)

    def sizes(self, path: str = "/") -> dict[str, int]:
        in_folder = self.folder.sizes(path) if self.folder else {}
        texts = {name: text.size for name, text in self._texts.items() if PurePosixPath(name).is_relative_to(path)}
        return in_folder | texts | self.uploads.sizes(path)

    def upload(self, path: str, content: Content) -> None:
        is_new = self.uploads.find(path) is None
        check_count(self.uploads.count() + is_new)
        self.uploads.write(path, content)

    def remove(self, path: str) -> None:
        if self.uploads.delete(path):
            return
        if self.sizes(path):
            raise PermissionError(errno.EACCES, "it comes from the node's folder or texts. Remove it there")
        raise FileNotFoundError(errno.ENOENT, "there is no such file or folder")

    def revision(self) -> object:
        """Equal to an earlier one only if no document has changed since. It takes no longer for many documents."""
        return self.uploads.revision(), self._text_stamps(), self.folder and self.folder.revision()

    def stamps(self) -> dict[str, str]:
        """For each path, a text that changes when the document does."""
        in_folder = self.folder.stamps() if self.folder else {}
        return in_folder | self._text_stamps() | self.uploads.stamps()

    def _text_stamps(self) -> dict[str, str]:
        return {path: text.digest for path, text in self._texts.items()}
