"""The notes of deleted workflows, by which what they left is erased or kept from a successor. Blocking."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, select

from deepnode.storage.database import Database
from deepnode.storage.files import hashed
from deepnode.storage.tables import deleted_workflows
from deepnode.storage.user_folders import is_per_user
from deepnode.workflow.settings import set_on_agents

# An id has at most 200 characters.
_LONGEST_STEM = 180


@dataclass(frozen=True)
class DeletedWorkflow:
    id: str
    """What it left is stored under this."""
    name: str
    user_folders: list[str]
    deleted_at: float

    @property
    def spare_id(self) -> str:
        """For when another workflow takes its id. It is the same at every attempt."""
        return f"{self.id[:_LONGEST_STEM]}-deleted-{hashed(f'{self.id}/{self.deleted_at:.3f}')[:8]}"


def user_folders_of(document: Mapping[str, Any]) -> list[str]:
    """The settings that give each user a root folder of their own."""
    return list(filter(is_per_user, set_on_agents(document, "filesystem_root_dir")))


class Deletions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, workflow_id: str) -> DeletedWorkflow | None:
        row = self._database.first(select(deleted_workflows).filter_by(id=workflow_id))
        return DeletedWorkflow(*row) if row else None

    def all(self) -> list[DeletedWorkflow]:
        """The latest first."""
        query = select(deleted_workflows).order_by(deleted_workflows.c.deleted_at.desc())
        return [DeletedWorkflow(*row) for row in self._database.rows(query)]

    def note(self, deleted: DeletedWorkflow) -> None:
        self._database.put(deleted_workflows, vars(deleted))

    def remove(self, workflow_id: str) -> None:
        self._database.change(delete(deleted_workflows).filter_by(id=workflow_id))
