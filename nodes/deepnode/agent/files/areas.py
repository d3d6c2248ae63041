"""Chooses where an execution's files are kept."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.journal import Journal
from deepnode.agent.files.paths import normalise
from deepnode.agent.files.permissions import Permissions, names_of_root
from deepnode.agent.files.skills import SkillFiles, load_skills
from deepnode.agent.files.workspace import Layout, Workspace
from deepnode.spec.errors import setting_error
from deepnode.storage.disk import DiskFiles
from deepnode.storage.files import FileArea, files_of_all_users, files_of_user
from deepnode.storage.storage import Storage


@dataclass(frozen=True)
class FileAreas:
    config: AgentConfig
    workflow_id: str
    node_id: str
    base_dir: Path

    def __post_init__(self) -> None:
        # So that a wrong folder fails the build. Each execution reads them again, as they are then.
        load_skills(self.config.skills, self.base_dir, self.node_id)

    def open(
        self, storage: Storage, journal: Journal, execution_id: str, user: str, thread_id: str | None
    ) -> Workspace:
        """Blocking."""
        own = storage.executions.files(execution_id)
        conversation = storage.conversations.files(thread_id) if thread_id else own
        skills = load_skills(self.config.skills, self.base_dir, self.node_id)
        main = self._main(storage, user, own)
        roots = (
            names_of_root(self.config.filesystem_root_dir, main.root)
            if isinstance(main, DiskFiles) and self.config.permissions
            else []
        )
        layout = Layout(
            main=main,
            scratch=own,
            conversation=conversation,
            memory=files_of_user(storage.database, self.workflow_id, user, "memory"),
            memory_paths=list(dict.fromkeys(map(normalise, self.config.memory_files))),
            skills=skills,
            skill_files=SkillFiles(skills, storage.home),
            permissions=Permissions(self.config.permissions, roots),
        )
        workspace = Workspace(journal, layout)
        if not self.config.enable_filesystem:
            workspace.find_readables()
        return workspace

    def reset_initial_files(self, storage: Storage) -> int:
        """Blocking. Deletes every stored copy, so that the next message writes them anew. Returns how many."""
        areas: Sequence[FileArea | None] = files_of_all_users(storage.database, self.workflow_id)
        if self.config.filesystem_backend != "store":
            areas = [self._main(storage, "", storage.executions.files(""))]
        paths = [normalise(path) for path in self.config.initial_files]
        return sum(area.delete(path) for area in areas if area for path in paths if area.find(path))

    def _main(self, storage: Storage, user: str, own: FileArea) -> FileArea | None:
        if not self.config.enable_filesystem:
            return None
        if self.config.filesystem_backend == "state":
            return own
        if self.config.filesystem_backend == "store":
            return files_of_user(storage.database, self.workflow_id, user)
        root = storage.home / "workspaces" / _folder_name(self.workflow_id) / _folder_name(self.node_id)
        try:
            if self.config.filesystem_root_dir:
                root = self.base_dir / Path(self.config.filesystem_root_dir).expanduser()
            root.mkdir(parents=True, exist_ok=True)
        except (OSError, ValueError, RuntimeError) as error:
            cause = getattr(error, "strerror", error)
            message = f"{root} cannot be used as a folder: {cause}. Choose another."
            raise setting_error("filesystem_root_dir", message, self.node_id) from None
        # The data directory holds the key to the credentials, and other users' conversations.
        return DiskFiles(root, hidden=storage.home)


def _folder_name(identifier: str) -> str:
    """The id itself where every file system takes it and keeps it apart from others."""
    if re.fullmatch(r"[a-z0-9_-]{1,64}", identifier):
        return identifier
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', identifier)[:40]}.{hashlib.sha256(identifier.encode()).hexdigest()[:12]}"
