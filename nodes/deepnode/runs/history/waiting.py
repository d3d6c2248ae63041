"""The runs that wait for a person, or for the owner to see how they ended. Blocking.

Every list has the oldest first, and begins behind the run `after`.
"""

from collections.abc import Callable
from itertools import islice

from sqlalchemy import ColumnElement, select, true

from deepnode.runs.decisions import Decisions
from deepnode.runs.history.objects import Run
from deepnode.runs.history.reading import RunHistory
from deepnode.runs.records import RunRecords
from deepnode.spec.pauses import Pause
from deepnode.storage.database import Database
from deepnode.storage.run_table import runs

WAITS = runs.c.status.in_(["running", "waiting"]) & runs.c.waits_for.is_not(None)
TO_REVIEW = runs.c.needs_review == true()


class WaitingRuns:
    def __init__(self, database: Database, records: RunRecords, decisions: Decisions, history: RunHistory) -> None:
        self._database = database
        self._records = records
        self._decisions = decisions
        self._history = history

    def with_approvals(self, count: int, workflow_id: str | None, after: str | None) -> list[Run]:
        return self._page(WAITS, count, workflow_id, after, lambda pause: bool(pause.approvals))

    def with_questions(self, count: int, workflow_id: str | None, after: str | None) -> list[Run]:
        return self._page(WAITS, count, workflow_id, after, lambda pause: bool(pause.questions))

    def to_review(self, count: int, workflow_id: str | None, after: str | None) -> list[Run]:
        return self._page(TO_REVIEW, count, workflow_id, after)

    def revisions_for_owner(self, workflow_id: str) -> dict[str, int]:
        """By id: the runs with a call that the owner has to decide."""
        return self._revisions(WAITS & (runs.c.waits_for == "owner"), workflow_id)

    def _revisions(self, condition: ColumnElement[bool], workflow_id: str | None, after: int = 0) -> dict[str, int]:
        # Sorted and narrowed here, as a database might otherwise walk through the whole history to do so.
        query = select(runs.c.position, runs.c.id, runs.c.revision, runs.c.workflow_id).where(condition)
        rows = sorted(self._database.rows(query))
        return {row.id: row.revision for row in rows if row.position > after and workflow_id in (None, row.workflow_id)}

    def _page(
        self,
        condition: ColumnElement[bool],
        count: int,
        workflow_id: str | None,
        after: str | None,
        is_wanted: Callable[[Pause], bool] | None = None,
    ) -> list[Run]:
        position = self._records.get(after).position if after else 0
        run_ids = self._revisions(condition, workflow_id or None, position) if count else {}
        # One may have been erased since.
        records = (each for run_id in run_ids for each in self._records.found_by(select(runs).filter_by(id=run_id)))
        wanted = (each for each in records if is_wanted is None or is_wanted(self._decisions.open_in(each)))
        return list(map(self._history.of, islice(wanted, count)))
