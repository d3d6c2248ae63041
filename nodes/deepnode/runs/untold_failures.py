"""The dropped runs that a workflow's owners have yet to hear of: at most one an hour. Blocking."""

from sqlalchemy import delete, select

from deepnode.runs.record import RunRecord
from deepnode.storage.database import Database
from deepnode.storage.marks import Marks, mark_key
from deepnode.storage.run_table import untold_failures

_QUIET_SECONDS = 3600
_ALL = select(untold_failures.c.run_id)


class UntoldFailures:
    def __init__(self, database: Database) -> None:
        self._database = database

    def note(self, record: RunRecord) -> None:
        if Marks(self._database).take(mark_key("dropped", record.workflow_id), 1, _QUIET_SECONDS):
            self._database.put(untold_failures, {"run_id": record.id}, replace=False)

    def run_ids(self) -> list[str]:
        return [row.run_id for row in self._database.rows(_ALL)]

    def mark_told(self, run_id: str) -> bool:
        """False if another server has."""
        return bool(self._database.change(delete(untold_failures).filter_by(run_id=run_id)))
