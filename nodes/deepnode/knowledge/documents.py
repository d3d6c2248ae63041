"""A knowledge node's documents: those uploaded, the workflow's own texts, a folder's and a site's, as one tree."""

import errno
import zlib
from pathlib import PurePosixPath

from deepnode import BuildContext, Folder, NodeFiles, TooLargeError
from deepnode.kit import Content
from deepnode.knowledge.config import KnowledgeConfig
from deepnode.knowledge.site.stored import PageRecord, StoredSite

MOST_DOCUMENTS = 10_000


def check_count(count: int) -> None:
    if count > MOST_DOCUMENTS:
        limit = f"{MOST_DOCUMENTS:,} documents"
        raise TooLargeError(f"A knowledge node holds at most {limit}. Remove some, or spread them over two nodes.")


class Documents:
    """Blocking. An upload hides any other document of the same path."""

    def __init__(self, config: KnowledgeConfig, context: BuildContext) -> None:
        self.uploads = NodeFiles(context)
        self.folder = Folder(context, config.folder) if config.folder else None
        self.site = StoredSite(config.site, config.refresh_hours, context) if config.site else None
        # Where two have the same path, the later one counts.
        self._others = [each for each in (self.folder, self.site and self.site.pages) if each]
        self._texts = {str("/" / PurePosixPath(path)): Content.of(text.encode()) for path, text in config.texts.items()}
        # Each folder and site has an index of its own, so that going back to an earlier one costs no new embeddings.
        self.index_file = self.uploads.cache_path(str(self.folder and self.folder.root) + config.site)
        self.edition = zlib.crc32(repr(sorted(self._text_stamps().items())).encode()) >> 1
        """Stands for the texts. A draft shares the live version's index, and may have other texts."""

    def find(self, path: str) -> Content | None:
        found = self.uploads.find(path) or self._texts.get(path)
        return found or next(filter(None, (each.find(path) for each in reversed(self._others))), None)

    def page_at(self, path: str) -> PageRecord | None:
        """For a page of the site."""
        record = self.site.record(path) if self.site else None
        return record if record and path not in self._texts and not self.uploads.find(path) else None

    def sizes(self, path: str = "/") -> dict[str, int]:
        others = {name: size for each in self._others for name, size in each.sizes(path).items()}
        texts = {name: text.size for name, text in self._texts.items() if PurePosixPath(name).is_relative_to(path)}
        return others | texts | self.uploads.sizes(path)

    def upload(self, path: str, content: Content) -> None:
        is_new = self.uploads.find(path) is None
        check_count(self.uploads.count() + is_new)
        self.uploads.write(path, content)

    def remove(self, path: str) -> None:
        if self.uploads.delete(path):
            return
        if self.sizes(path):
            raise PermissionError(errno.EACCES, "it comes from the node's folder, website or texts. Remove it there")
        raise FileNotFoundError(errno.ENOENT, "there is no such file or folder")

    def revision(self) -> object:
        """Equal to an earlier one only if no document has changed since. It takes no longer for many documents."""
        return self.uploads.revision(), self._text_stamps(), [each.revision() for each in self._others]

    def stamps(self) -> dict[str, str]:
        """For each path, a text that changes when the document does."""
        others = {path: stamp for each in self._others for path, stamp in each.stamps().items()}
        return others | self._text_stamps() | self.uploads.stamps()

    def _text_stamps(self) -> dict[str, str]:
        return {path: text.digest for path, text in self._texts.items()}
