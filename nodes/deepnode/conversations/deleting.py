"""Deletes a workflow, erases what it left, and keeps that from a workflow that takes its id.

Each step can be taken again if it is cut off.
"""

import time
from contextlib import suppress

from sqlalchemy import delete

from deepnode.conversations.case_traces import erase_all_cases
from deepnode.conversations.erasing import erase
from deepnode.conversations.leftovers import Leftovers
from deepnode.conversations.service import Conversations
from deepnode.plumbing.text import clip
from deepnode.runs.record import RunRecord
from deepnode.spec.errors import NotFoundError
from deepnode.storage.access_keys import AccessKeys
from deepnode.storage.trigger_tables import schedules
from deepnode.workflow.deletions import DeletedWorkflow
from deepnode.workflow.library import WorkflowLibrary


class Deleting:
    def __init__(self, conversations: Conversations) -> None:
        self._conversations = conversations
        self._runs = conversations.runs
        self._storage = conversations.runs.storage
        self._database = self._storage.database
        self._library = WorkflowLibrary(self._database)

    async def delete(self, workflow_id: str) -> None:
        """Its runs' stops are stored along with the deletion, so no call of a deleted workflow can be approved."""

        def write() -> list[RunRecord]:
            with self._database.transaction():
                self._library.delete(workflow_id)
                erase_all_cases(self._database, workflow_id)
                return self._end_its_work(workflow_id)

        await self._carry_out_stops(await self._storage.call(write))

    async def delete_and_erase(self, workflow_id: str) -> None:
        """It may have been deleted before."""
        with suppress(NotFoundError):
            await self.delete(workflow_id)
        await self.erase_leftovers(workflow_id)

    async def erase_leftovers(self, workflow_id: str) -> None:
        """It never touches a workflow that has taken the id since."""
        with await self._storage.lock(_lock_name(workflow_id)):
            deleted = await self._storage.call(self._deletion_of, workflow_id)
            await erase(self._conversations, workflow_id)
            await self._storage.call_slow(Leftovers(self._runs, deleted).erase_shared)

    async def free_id(self, workflow_id: str) -> None:
        """For a new workflow. What a deleted one left under this id moves to an id of its own."""
        if not await self._storage.call(self._library.deletions.find, workflow_id):
            return
        with await self._storage.lock(_lock_name(workflow_id)):
            if deleted := await self._storage.call(self._library.deletions.find, workflow_id):
                await self._carry_out_stops(await self._storage.call(self._end_its_work, workflow_id))
                await self._storage.call_slow(Leftovers(self._runs, deleted).move_to_spare_id)

    def with_leftovers(self) -> list[DeletedWorkflow]:
        """Blocking. The latest first."""
        return [each for each in self._library.deletions.all() if Leftovers(self._runs, each).exist()]

    def _deletion_of(self, workflow_id: str) -> DeletedWorkflow:
        """Earlier versions noted no deletion. For theirs, the runs that a server made tell of it."""
        deletions = self._library.deletions
        with self._database.transaction():
            is_unknown = not deletions.find(workflow_id) and workflow_id not in self._library.revisions()
            if is_unknown and self._runs.records.has_any(workflow_id, from_server=True):
                deletions.note(DeletedWorkflow(workflow_id, workflow_id, [], time.time()))
            if deleted := deletions.find(workflow_id):
                return deleted
        raise NotFoundError(f"There is no workflow '{clip(workflow_id, 60)}' to erase.")

    def _end_its_work(self, workflow_id: str) -> list[RunRecord]:
        """Returns the runs that are asked to stop."""
        asked: dict[str, RunRecord] = {}
        with self._database.transaction():
            # Again, since a task may have been started, or have queued its report, just before.
            while found := [each for each in self._runs.records.unfinished_of(workflow_id) if each.id not in asked]:
                for record in found:
                    self._runs.lifecycle.request_stop(record.id, "deleted")
                    asked[record.id] = record
            AccessKeys(self._database).remove(workflow_id=workflow_id)
            self._database.change(delete(schedules).filter_by(workflow_id=workflow_id))
        return list(asked.values())

    async def _carry_out_stops(self, records: list[RunRecord]) -> None:
        for record in records:
            await self._runs.carry_out_stop(record, "deleted")


def _lock_name(workflow_id: str) -> str:
    return f"deleted-workflow:{workflow_id}"
