"""What a node keeps, as its owner sees it: an agent's files for one user and conversation, or a node's documents."""

import errno
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.journal import Journal
from deepnode.agent.files import paths
from deepnode.agent.files.areas import FileAreas, FileUser
from deepnode.agent.files.workspace import Workspace
from deepnode.knowledge.config import KnowledgeConfig
from deepnode.knowledge.documents import Documents
from deepnode.knowledge.index import index_at
from deepnode.knowledge.site.refreshing import refresh
from deepnode.plumbing.content import Content
from deepnode.plumbing.text import clip
from deepnode.spec.audience import Reader
from deepnode.spec.config import parse_config
from deepnode.spec.errors import InputError, NotFoundError
from deepnode.spec.identity import Speaker
from deepnode.storage.disk import DiskFiles
from deepnode.storage.files import Entry, entries_in
from deepnode.storage.mounts import ReadOnlyArea
from deepnode.storage.storage import Storage
from deepnode.storage.trash import OldCopy
from deepnode.storage.user_folders import checked_folder, for_user, guest_folder
from deepnode.workflow.building import build_context
from deepnode.workflow.drafts import Drafts
from deepnode.workflow.library import WorkflowLibrary


class Kept(ABC):
    """Blocking. A path that cannot be used raises OSError."""

    @abstractmethod
    def list(self, folder: str) -> Iterator[tuple[Entry, bool]]:
        """Each entry, and whether it can be changed."""

    @abstractmethod
    def find(self, path: str) -> Content: ...

    @abstractmethod
    def write(self, path: str, content: Content) -> None: ...

    @abstractmethod
    def delete(self, path: str) -> None: ...

    def index_status(self, seconds: float) -> dict[str, Any]:
        raise InputError("Only a knowledge node has an index.")

    def read_site(self) -> None:
        raise InputError("Only a knowledge node with a `site` reads one. Give it the website's URL.")

    def old_copies(self) -> Sequence[OldCopy]:
        return []

    def restore(self, copy_id: str) -> None:
        raise InputError("Old copies are kept only in a root folder that you have named.")


class KnowledgeFiles(Kept):
    def __init__(self, documents: Documents) -> None:
        self.documents = documents

    def list(self, folder: str) -> Iterator[tuple[Entry, bool]]:
        folder = paths.normalise(folder)
        uploaded = {entry.path for entry in ReadOnlyArea(self.documents.uploads).list(folder)}
        return ((entry, entry.path in uploaded) for entry in ReadOnlyArea(self.documents).list(folder))

    def find(self, path: str) -> Content:
        if (content := self.documents.find(paths.normalise(path))) is None:
            raise FileNotFoundError(errno.ENOENT, "there is no such file")
        return content

    def write(self, path: str, content: Content) -> None:
        if (path := paths.composed(paths.normalise(path))) == "/":
            raise OSError(errno.EINVAL, "it needs a name")
        self.documents.upload(path, content)

    def delete(self, path: str) -> None:
        self.documents.remove(paths.normalise(path))

    def index_status(self, seconds: float) -> dict[str, Any]:
        site = self._site_status()
        index = index_at(self.documents.index_file)
        if not (was_updating := index.is_updating):
            with suppress(TimeoutError):
                index.start_update(self.documents).result(seconds)
        count, problems = index.status()
        # An update that was under way may have missed the latest change, so it has to be asked again.
        is_updating = was_updating or index.is_updating or bool(site and site["is_reading"])
        return {"is_updating": is_updating, "documents": count, "problems": problems, "site": site}

    def read_site(self) -> None:
        if not self.documents.site:
            return super().read_site()
        refresh(self.documents.site, self.documents, at_once=True)
        return None

    def _site_status(self) -> dict[str, Any] | None:
        if not (site := self.documents.site):
            return None
        # Looking never starts the first reading, since the URL may be half typed.
        if site.state().round:
            refresh(site, self.documents)
        state = site.state()
        counts = {"pages": site.pages.count(), "read_at": state.read_at or None}
        return {**state.model_dump(), **counts, "url": site.url, "is_reading": state.is_unfinished}


class AgentFiles(Kept):
    def __init__(self, areas: FileAreas, storage: Storage, speaker: Speaker, reader: Reader | None) -> None:
        self._areas, self._storage = areas, storage
        # Who reads is not known while their channel is off.
        has_own_folder = guest_folder(storage.home, areas.workflow_id, speaker.user).is_dir()
        self._user = FileUser(speaker.user, is_guest=reader.audience == "guest" if reader else has_own_folder)
        self._conversation_id = speaker.conversation_id(areas.workflow_id)

    def _open(self, *, to_write: bool = False) -> Workspace:
        areas, storage, config = self._areas, self._storage, self._areas.config
        find = storage.conversations.thread_id if to_write else storage.conversations.known_thread_id
        lasts = config.conversation_memory or config.keeps_conversation_files
        thread_id = find(self._conversation_id, areas.node_id) if lasts else None
        return areas.open(storage, Journal(storage, ""), "", self._user, thread_id, {})

    def list(self, folder: str) -> Iterator[tuple[Entry, bool]]:
        workspace = self._open()
        # A memory file is there from the start, empty.
        memories = (
            Entry(path, 0) for path in workspace.layout.memory_paths if path.startswith(folder.rstrip("/") + "/")
        )
        entries = {entry.path: entry for entry in (*entries_in(folder, memories), *workspace.list(folder))}
        return ((entry, not workspace.is_read_only(entry.path)) for entry in entries.values())

    def find(self, path: str) -> Content:
        return self._open().find(path)

    def write(self, path: str, content: Content) -> None:
        workspace = self._open(to_write=True)
        path = workspace.resolve(path)
        if workspace.main is None and not (workspace.is_memory(path) or paths.top_folder(path) == paths.UPLOADS):
            raise PermissionError(errno.EACCES, "this agent has no files. Turn on Files in its settings")
        if workspace.area(path) is workspace.layout.scratch:
            raise PermissionError(errno.EACCES, "this agent keeps such a file for one message only")
        workspace.write(path, content, None)

    def delete(self, path: str) -> None:
        self._open().delete(path)

    def old_copies(self) -> Sequence[OldCopy]:
        root = self._open().main
        return root.trash.listed() if isinstance(root, DiskFiles) and root.trash else super().old_copies()

    def restore(self, copy_id: str) -> None:
        workspace = self._open()
        if not (isinstance(workspace.main, DiskFiles) and workspace.main.trash):
            return super().restore(copy_id)
        with workspace.changing("/"):
            return workspace.main.restore(copy_id)


def kept_by(storage: Storage, workflow_id: str, node_id: str, speaker: Speaker, reader: Reader | None) -> Kept:
    """Blocking. A node may be in the draft alone, or be live alone. The version that this user meets goes first."""
    draft = Drafts(storage.database).get(workflow_id)
    versions = (draft, draft.live) if speaker.is_owners_own else (draft.live, draft)
    for node in (node for version in versions for node in version.document["nodes"]):
        if (node["id"], node["type"]) == (node_id, "knowledge"):
            settings = parse_config(KnowledgeConfig, node.get("config"), node_id)
            context = build_context(node_id, workflow_id, storage.home, storage, {})
            return KnowledgeFiles(Documents(settings, context))
        if (node["id"], node["type"]) == (node_id, "deep_agent"):
            config = parse_config(AgentConfig, node.get("config"), node_id)
            areas = FileAreas(config, workflow_id, node_id, storage.home, is_owners=True)
            return AgentFiles(areas, storage, speaker, reader)
    raise NotFoundError(f"The workflow has no agent or knowledge node '{clip(node_id, 60)}'.")


def delete_own_folders(storage: Storage, workflow_id: str, user: str) -> list[str]:
    """Blocking. The root folders that the workflow's agents have for this user alone. Returns their paths."""
    deleted = []
    named = WorkflowLibrary(storage.database).user_folders(workflow_id)
    folders = {storage.home / Path(for_user(given, user)).expanduser(): given for given in named}
    for folder, given in {guest_folder(storage.home, workflow_id, user): "", **folders}.items():
        if folder.is_dir():
            try:
                checked_folder(given)
                shutil.rmtree(folder)
            except (OSError, ValueError) as error:
                cause = getattr(error, "strerror", None) or error
                raise InputError(f"All else is erased, but not the folder {folder}: {cause}.") from None
            deleted.append(str(folder))
    return deleted
