"""All that stays of a deleted workflow, under its id. Blocking."""

import secrets
import shutil
from dataclasses import replace

from sqlalchemy import delete

from deepnode.runs.history.moving import move_runs
from deepnode.runs.store import RunStore
from deepnode.spec.errors import StorageError
from deepnode.storage.conversations import move_rows, rows_of_workflow
from deepnode.storage.files import owners_starting, rename_owners, users_of
from deepnode.storage.node_files import erase_node_files, has_node_files, move_node_files
from deepnode.storage.trigger_tables import addresses
from deepnode.storage.user_folders import default_workspaces
from deepnode.storage.user_zones import UserZones
from deepnode.workflow.deletions import DeletedWorkflow, Deletions


class Leftovers:
    def __init__(self, runs: RunStore, deleted: DeletedWorkflow) -> None:
        self._records = runs.records
        self._storage = runs.storage
        self._database = runs.storage.database
        self._deleted = deleted
        self._folder = default_workspaces(runs.storage.home, deleted.id)
        self._spare_folder = default_workspaces(runs.storage.home, deleted.spare_id)

    def exist(self) -> bool:
        workflow_id = self._deleted.id
        return bool(
            self._records.has_any(workflow_id)
            or self._storage.conversations.has_any(workflow_id)
            or owners_starting(self._database, users_of(workflow_id))
            or has_node_files(self._storage, workflow_id)
            or self._folder.exists()
            or self._spare_folder.exists()
        )

    def erase_shared(self) -> None:
        """What belongs to no single user. A move that was cut off may have left the folder under its spare name."""
        erase_node_files(self._storage, self._deleted.id)
        for row in rows_of_workflow(self._database, addresses, self._deleted.id):
            self._database.change(delete(addresses).filter_by(conversation_id=row.conversation_id))
        for folder in (self._folder, self._spare_folder):
            if folder.exists():
                shutil.rmtree(folder)

    def move_to_spare_id(self) -> None:
        """The folder goes first, and all else in one transaction, so a move that is cut off is simply made again."""
        database, old_id, new_id = self._database, self._deleted.id, self._deleted.spare_id
        self._move_folder()
        with database.unhurried():
            if self._records.unfinished_of(old_id):
                raise StorageError("A run of the deleted workflow that had this id has yet to stop. Try again.")
            move_runs(database, old_id, new_id)
            self._storage.conversations.move(old_id, new_id)
            rows = rows_of_workflow(database, addresses, old_id)
            move_rows(database, addresses, (row.conversation_id for row in rows), new_id)
            rename_owners(database, users_of(old_id), users_of(new_id))
            UserZones(database, old_id).move(new_id)
            move_node_files(self._storage, old_id, new_id)
            Deletions(database).remove(old_id)
            Deletions(database).note(replace(self._deleted, id=new_id))

    def _move_folder(self) -> None:
        if not self._folder.exists():
            return
        # After a move that was cut off, a run can have made the folder anew.
        is_taken = self._spare_folder.exists()
        self._folder.rename(self._spare_folder / secrets.token_hex(4) if is_taken else self._spare_folder)
