"""The runs that wait for a person, or for the owner to see how they ended. Blocking.

Every list has the oldest first, and begins behind the run `after`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import BigInteger, ColumnElement, cast, func, select, true

from deepnode.runs.decisions import Decisions
from deepnode.runs.history.objects import Run
from deepnode.runs.history.reading import RunHistory
from deepnode.runs.lifecycle import HAS_OPEN_RATING
from deepnode.runs.records import RunRecords
from deepnode.spec.identity import DEFAULT_USER
from deepnode.spec.pauses import Pause
from deepnode.storage.database import Database
from deepnode.storage.run_table import runs

_WAITS = runs.c.status.in_(["running", "waiting"]) & runs.c.waits_for.is_not(None)
_TO_REVIEW = runs.c.needs_review == true()
# The default user is the owner, on the canvas.
_IN_INBOX = (_WAITS & ((runs.c.waits_for == "owner") | (runs.c.user_id == DEFAULT_USER))) | _TO_REVIEW | HAS_OPEN_RATING
# A waiting call is shown with its user's earlier actions, to which their other runs can add.
_BEARS_ON_INBOX = (runs.c.status == "running") & runs.c.user_id.in_(select(runs.c.user_id).where(_WAITS))
_TOTALS = select(func.count(), func.sum(cast(runs.c.position, BigInteger) * runs.c.revision))
_INBOX_TOTALS, _BEARING_TOTALS = _TOTALS.where(_IN_INBOX), _TOTALS.where(_BEARS_ON_INBOX)


@dataclass(frozen=True)
class InboxState:
    count: int
    version: str


class WaitingRuns:
    def __init__(self, database: Database, records: RunRecords, decisions: Decisions, history: RunHistory) -> None:
        self._database = database
        self._records = records
        self._decisions = decisions
        self._history = history

    def inbox_state(self) -> InboxState:
        """It reads no run."""
        count, checksum = self._database.first(_INBOX_TOTALS)
        _, bearing_checksum = self._database.first(_BEARING_TOTALS)
        return InboxState(count, f"{count}-{checksum or 0}-{bearing_checksum or 0}")

    def inbox(self, count: int, after: str | None) -> list[Run]:
        return self._page(_IN_INBOX, count, None, after)

    def with_approvals(self, count: int, workflow_id: str | None, after: str | None) -> list[Run]:
        return self._page(_WAITS, count, workflow_id, after, lambda pause: bool(pause.approvals))

    def with_questions(self, count: int, workflow_id: str | None, after: str | None) -> list[Run]:
        return self._page(_WAITS, count, workflow_id, after, lambda pause: bool(pause.questions))

    def to_review(self, count: int, workflow_id: str | None, after: str | None) -> list[Run]:
        return self._page(_TO_REVIEW, count, workflow_id, after)

    def revisions_for_owner(self, workflow_id: str) -> dict[str, int]:
        """By id: the runs with a call that the owner has to decide."""
        return self._revisions(_WAITS & (runs.c.waits_for == "owner"), workflow_id)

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
