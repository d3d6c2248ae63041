"""The daily totals that have turned someone away, so that the owner hears of each once. Blocking."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, select, update

from deepnode.runs.usage.spending import today_in
from deepnode.storage.database import Database
from deepnode.storage.tables import reached_totals
from deepnode.workflow.daily_limits import DailyLimit
from deepnode.workflow.validation import ValidWorkflow

_UNTOLD = select(reached_totals).where(~reached_totals.c.is_told)


class ReachedTotals:
    def __init__(self, database: Database) -> None:
        self._database = database

    def note(self, workflow: ValidWorkflow, limit: DailyLimit) -> None:
        """One that is raised, and reached again on the same day, is news again."""
        today = today_in(workflow.timezone)
        row = {"workflow_id": workflow.id, "day": today, "amount": limit.amount, "is_default": limit.is_default}
        with self._database.transaction():
            if self._database.put(reached_totals, {**row, "is_told": False}, replace=False):
                earlier = (reached_totals.c.workflow_id == workflow.id, reached_totals.c.day < today)
                self._database.change(delete(reached_totals).where(*earlier))

    def untold(self) -> Sequence[Any]:
        return self._database.rows(_UNTOLD)

    def mark_told(self, row: Any) -> bool:
        """False if another server has."""
        return bool(self._database.change(update(reached_totals).filter_by(**row._asdict()).values(is_told=True)))
