"""Which run goes next in each conversation. Blocking.

One that has begun goes on first. Then come people's messages, and then the runs that nobody watches, each in the order
in which they arrived. A postponed run lets messages pass, and keeps its place among the others.
"""

from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, case, exists, func, or_, select, true

from deepnode.runs.postponing import IS_DUE, now_for_queries
from deepnode.runs.record import ACTIVE, UNFINISHED, Kind
from deepnode.spec.events import Status
from deepnode.storage.database import Database
from deepnode.storage.run_table import runs

_OTHER = runs.alias("other")


def _beside_one_that(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(_OTHER.c.conversation_id == runs.c.conversation_id, condition)


IS_WITH_PERSON = _beside_one_that((_OTHER.c.status == "waiting") & (_OTHER.c.kind == "handover"))
"""For a run in its user's conversation, which a task is not."""
# Written so that the index of the unheard ones is the only one that suits.
FOLLOWS_PERSON = _beside_one_that((_OTHER.c.is_unheard == true()) & _OTHER.c.is_cleared.is_not(True))
"""Whether a hand-over has ended of which the agents have yet to hear."""

_IS_QUEUED, _IS_STOPPING = runs.c.status == "queued", runs.c.stop_request.is_not(None)
_IS_POSTPONED = runs.c.retry_at.is_not(None) & ~_IS_STOPPING
_IS_URGENT = (runs.c.kind == "message") | _IS_STOPPING
# A message acts on a pause as it is accepted. So whatever is still queued behind one has to wait.
_IS_HELD_UP = (_IS_QUEUED | _IS_POSTPONED) & _beside_one_that(_OTHER.c.status == "waiting")
_SITS_OUT_AN_OUTAGE = (_IS_POSTPONED & ~IS_DUE) | (
    _IS_QUEUED & ~_IS_URGENT & _beside_one_that((_OTHER.c.status == "running") & _OTHER.c.retry_at.is_not(None))
)

_QUEUE = (
    select(runs.c.id, runs.c.kind, runs.c.status, runs.c.stop_request, runs.c.retry_at, IS_DUE)
    .where(runs.c.conversation_id == bindparam("conversation"), or_(*(runs.c.status == each for each in UNFINISHED)))
    .order_by(runs.c.position)
)
_BUSY = (
    select(runs.c.conversation_id, func.max(case((_IS_URGENT, 1), else_=0)))
    .where(runs.c.status.in_(ACTIVE), ~_IS_HELD_UP, ~_SITS_OUT_AN_OUTAGE)
    .group_by(runs.c.conversation_id)
    .order_by(func.min(runs.c.position))
)
_BACKLOG = select(func.count(), func.min(runs.c.created_at)).where(_IS_QUEUED, ~_IS_HELD_UP)
_POSTPONED = select(func.count()).where(runs.c.status == "running", _IS_POSTPONED)


class QueueEntry(NamedTuple):
    id: str
    kind: Kind
    status: Status
    stop_request: str | None
    retry_at: float | None
    is_due: bool | None

    @property
    def is_urgent(self) -> bool:
        """Whether a person waits for it, so that it need not queue for a worker behind background work."""
        return self.kind == "message" or self.stop_request is not None

    @property
    def can_go_on(self) -> bool:
        is_postponed = self.retry_at is not None and not (self.is_due or self.stop_request)
        return self.status != "waiting" and not is_postponed

    def rank(self) -> int:
        is_postponed = self.retry_at is not None
        order = [
            self.status == "running" and not is_postponed,
            is_postponed and self.stop_request is not None,
            self.status == "waiting",
            self.kind == "message",
            True,
        ]
        return order.index(True)


class Queues:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, conversation_id: str) -> list[QueueEntry]:
        """Its unfinished runs, the next one first."""
        rows = self._database.rows(_QUEUE, conversation=conversation_id, **now_for_queries())
        return sorted((QueueEntry(*row) for row in rows), key=QueueEntry.rank)

    def busy(self) -> dict[str, bool]:
        """The conversations with something to do, the oldest first, and whether a person waits for each."""
        return {name: bool(is_urgent) for name, is_urgent in self._database.rows(_BUSY, **now_for_queries())}

    def is_held_up(self, run_id: str) -> bool:
        """Whether it is behind a run that waits for a person."""
        return self._database.first(select(runs.c.id).where(runs.c.id == run_id, _IS_HELD_UP)) is not None

    def backlog(self) -> tuple[int, float | None]:
        """How many queued messages wait for nothing but a worker or their turn, and when the first arrived."""
        count, oldest = self._database.first(_BACKLOG)
        return count, oldest

    def postponed(self) -> int:
        return int(self._database.first(_POSTPONED)[0])
