"""Chooses where an execution's files are kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.journal import Journal
from deepnode.agent.files.allowance import Allowance, StoredFiles
from deepnode.agent.files.paths import SKILLS, normalise
from deepnode.agent.files.permissions import Permissions, names_of_root
from deepnode.agent.files.skills import load_skills
from deepnode.agent.files.workspace import NO_MEMORY, Layout, Workspace
from deepnode.spec.errors import setting_error
from deepnode.spec.lookups import KNOWLEDGE
from deepnode.storage.disk import DiskFiles, Withheld, nothing_withheld
from deepnode.storage.files import FileArea, files_of_all_users, files_of_user
from deepnode.storage.mounts import Mounts
from deepnode.storage.secret_files import holds_secrets
from deepnode.storage.storage import Storage
from deepnode.storage.user_folders import (
    all_guest_folders,
    default_workspaces,
    existing_folders,
    folder_name,
    for_user,
    guest_folder,
    is_per_user,
    shared_part,
)


@dataclass(frozen=True)
class FileUser:
    """Whose files they are."""

    id: str
    is_guest: bool = False
    is_personal: bool = True
    """Whether it is one person, with nobody reading along."""
    stored: StoredFiles = dict


@dataclass(frozen=True)
class FileAreas:
    config: AgentConfig
    workflow_id: str
    node_id: str
    base_dir: Path
    is_owners: bool = False
    """Whether the workflow's owner uses the files, and not an agent. No rule binds them, and no file is hidden."""

    def checked(self, home: Path | None = None) -> "FileAreas":
        """So that a wrong folder fails the build. Each execution reads them again, as they are then.

        `home` is the data directory, where a server's relative paths start.
        """
        load_skills(self.config.skills, self.base_dir, self.node_id)
        for given in self.config.read_only_folders.values():
            if not (folder := self._on_disk(shared_part(given))).is_dir():
                raise setting_error("read_only_folders", f"there is no folder {folder}. Check the path.", self.node_id)
        named = [("read_only_folders", given) for given in self.config.read_only_folders.values()]
        named += [("filesystem_root_dir", self.config.filesystem_root_dir)] if self.config.has_named_folder else []
        for setting, given in named if home else ():
            if self._on_disk(given).resolve() == home:
                cause = f"'{given}' is deepnode's data directory here, which no agent can read"
                raise setting_error(setting, f"{cause}. Enter the full path of your folder.", self.node_id)
        return self

    def open(
        self,
        storage: Storage,
        journal: Journal,
        execution_id: str,
        user: FileUser,
        thread_id: str | None,
        knowledge: Mapping[str, FileArea],
    ) -> Workspace:
        """Blocking. The conversation's files are those of `thread_id`. `knowledge` goes by its nodes' ids."""
        config, own = self.config, storage.executions.files(execution_id)
        conversation = storage.conversations.files(thread_id) if thread_id else own
        skills = load_skills(config.skills, self.base_dir, self.node_id)
        named, root = self._root(storage, user) or (None, None)
        home = storage.real.home
        rules = [] if self.is_owners else config.permissions
        permissions = Permissions(rules, names_of_root(config.filesystem_root_dir, named) if root and rules else [])

        def disk(folder: Path, mount: str, *, keeps_copies: bool = False) -> DiskFiles:
            # The data directory holds the key to the credentials, and other users' conversations.
            return DiskFiles(folder, home, self._withheld(permissions, mount), keeps_copies=keeps_copies)

        is_named = bool(config.filesystem_root_dir)
        main = disk(root, "", keeps_copies=is_named) if root else self._in_database(storage, user.id, own, conversation)
        folders = {
            normalise(path): disk(self._on_disk(for_user(given, user.id)), normalise(path))
            for path, given in config.read_only_folders.items()
        }
        skill_folders = {f"/{name}": disk(skill.folder, f"{SKILLS}/{name}") for name, skill in skills.items()}
        documents = {f"/{node}": area for node, area in knowledge.items()}
        groups = {SKILLS: Mounts(skill_folders), KNOWLEDGE: Mounts(documents)}
        memory = files_of_user(storage.database, self.workflow_id, user.id, "memory")
        is_shared = is_named and not is_per_user(config.filesystem_root_dir)
        own_folder = main if isinstance(main, DiskFiles) and not is_shared else None
        layout = Layout(
            main=main,
            scratch=own,
            conversation=conversation,
            memory=memory if user.is_personal else NO_MEMORY,
            memory_paths=list(dict.fromkeys(map(normalise, config.memory_files))),
            skills=skills,
            mounts=Mounts({**folders, **{path: group for path, group in groups.items() if group.areas}}),
            read_only_disks={**folders, **{SKILLS + name: area for name, area in skill_folders.items()}},
            permissions=permissions,
            has_shell=config.enable_execute,
            home=home,
            lock=storage.lock,
            allowance=Allowance(user.stored, own, own_folder) if user.is_guest and not self.is_owners else None,
            is_owners=self.is_owners,
        )
        workspace = Workspace(journal, layout)
        if not config.enable_filesystem:
            workspace.find_readables()
        return workspace

    def reset_initial_files(self, storage: Storage) -> int:
        """Blocking. Deletes every stored copy, so that the next message writes them anew. Returns how many."""
        paths = [normalise(path) for path in self.config.initial_files]
        return sum(area.delete(path) for area in self._lasting(storage) for path in paths if area.find(path))

    def _lasting(self, storage: Storage) -> Sequence[FileArea]:
        """The main areas of all users."""
        match self.config.filesystem_backend:
            case "store":
                return files_of_all_users(storage.database, self.workflow_id)
            case "conversation":
                threads = storage.conversations.threads_of(self.workflow_id)
                return [storage.conversations.files(each.id) for each in threads if each.node_id == self.node_id]
            case "filesystem" if given := self.config.filesystem_root_dir:
                roots = existing_folders(self.base_dir, given)
                return [DiskFiles(root, hidden=storage.home, keeps_copies=True) for root in roots]
            case "filesystem":
                parents = [
                    default_workspaces(storage.home, self.workflow_id),
                    *all_guest_folders(storage.home, self.workflow_id),
                ]
                return [DiskFiles(parent / folder_name(self.node_id)) for parent in parents]
        return []

    def _withheld(self, permissions: Permissions, mount: str) -> Withheld:
        if self.is_owners:
            return nothing_withheld
        # The owner chose the mount's own name, so that says nothing of what is in it.
        return lambda operation, path: holds_secrets(path) and permissions.withholds(operation, mount + path)

    def _on_disk(self, given: str) -> Path:
        return self.base_dir / Path(given).expanduser()

    def _in_database(self, storage: Storage, user: str, own: FileArea, conversation: FileArea) -> FileArea | None:
        if not self.config.enable_filesystem:
            return None
        if self.config.filesystem_backend == "store":
            return files_of_user(storage.database, self.workflow_id, user)
        return conversation if self.config.keeps_conversation_files else own

    def _root(self, storage: Storage, user: FileUser) -> tuple[Path, Path] | None:
        """The folder on disk that has the agent's files, if one has: as the settings mean it, and as it is used."""
        if not (self.config.enable_filesystem and self.config.filesystem_backend == "filesystem"):
            return None
        shared = default_workspaces(storage.home, self.workflow_id)
        parent = guest_folder(storage.home, self.workflow_id, user.id) if user.is_guest else shared
        root = parent / folder_name(self.node_id)
        try:
            if self.config.filesystem_root_dir:
                root = self._on_disk(for_user(self.config.filesystem_root_dir, user.id))
            used = storage.folder_to_work_in(root)
            used.mkdir(parents=True, exist_ok=True)
        except (OSError, ValueError, RuntimeError) as error:
            cause = getattr(error, "strerror", error)
            message = f"{root} cannot be used as a folder: {cause}. Choose another."
            raise setting_error("filesystem_root_dir", message, self.node_id) from None
        return root.resolve(), used.resolve()
