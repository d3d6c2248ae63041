"""What runs have used, by day. It is booked as each call ends, and outlasts the runs. Blocking."""

import uuid
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Table, delete, exists, func, select, true, update

from deepnode.expressions.zones import zone_named
from deepnode.languages.notices import Notice
from deepnode.runs.usage.sums import FIGURES, SUMMING
from deepnode.spec.errors import LimitError
from deepnode.spec.usage import Tally, Usage
from deepnode.storage.database import Database
from deepnode.storage.run_table import runs
from deepnode.storage.tables import reservations, spending
from deepnode.workflow.daily_limits import DailyLimit, limits_for_a_person
from deepnode.workflow.validation import ValidWorkflow

FORGOTTEN = "(forgotten)"
_TESTS = "(tests)"
"""The user and the node of what tests spend. Any sender could take that name, but no node can."""
IS_FROM_REAL_RUN = spending.c.node_id != _TESTS
_REACHED = Notice("limit_reached")
_RUNS_AT_ONCE = 500
_NOTHING = dict.fromkeys(FIGURES, 0)
_COST_WITH_ESTIMATES = spending.c.cost_usd + spending.c.estimated_cost_usd
_WENT_TO_PERSON = exists().where(runs.c.id == spending.c.run_id, runs.c.ending == "handed_over")


def today_in(timezone: str) -> str:
    return datetime.now(UTC if timezone == "UTC" else zone_named(timezone)).date().isoformat()


class Bookings:
    """Those of one run."""

    def __init__(
        self, database: Database, workflow_id: str, timezone: str, user: str, run_id: str, *, is_guest: bool
    ) -> None:
        self.database = database
        self.key = {"run_id": run_id, "workflow_id": workflow_id, "user_id": user, "is_guest": is_guest}
        self._timezone = timezone
        self._booked: dict[tuple[str, str, str], Mapping[str, Any]] = {}

    @property
    def today(self) -> str:
        return today_in(self._timezone)

    def load(self) -> None:
        """For a run that has begun before."""
        rows = self.database.rows(select(spending).where(spending.c.run_id == self.key["run_id"]))
        self._booked = {(row.node_id, row.model, row.day): row._asdict() for row in rows}

    def book(self, node_id: str, so_far: Usage) -> None:
        """Takes a node's running total, so booking it twice changes nothing."""
        today = self.today
        for model, tally in (so_far.by_model or ({"unknown": so_far} if so_far.llm_calls else {})).items():
            earlier = [row for (*own, day), row in self._booked.items() if own == [node_id, model] and day != today]
            row = {name: (getattr(tally, name, 0) or 0) - sum(each[name] for each in earlier) for name in FIGURES}
            if row["llm_calls"] > 0 or row["input_tokens"] > 0 or row["interrupted_calls"] > 0:
                self.database.put(spending, {**self.key, "node_id": node_id, "model": model, "day": today, **row})
                self._booked[node_id, model, today] = row

    def take_turn(self) -> None:
        self.database.take_turns(f"limits:{self.key['workflow_id']}")


class TotalReachedError(LimitError):
    def __init__(self, limit: DailyLimit) -> None:
        super().__init__(_REACHED)
        self.limit = limit


class Account(Bookings):
    """One run's bookings, and what its user and its workflow have left today."""

    def __init__(
        self,
        database: Database,
        workflow: ValidWorkflow,
        user: str,
        run_id: str,
        *,
        is_guest: bool,
        is_for_person: bool = False,
    ) -> None:
        super().__init__(database, workflow.id, workflow.timezone, user, run_id, is_guest=is_guest)
        self.workflow = workflow
        applying = limits_for_a_person(workflow.daily_limits) if is_for_person else workflow.daily_limits
        self._limits = [limit for limit in applying if is_guest or limit.shared_by != "guests"]
        self.dollar_limits = [limit for limit in self._limits if limit.unit == "dollars"]

    def _sum(self, limit: DailyLimit, table: Table, figure: Any, *conditions: Any) -> float:
        """Over today's rows of those who share the limit."""
        sharers = {"user": table.c.user_id == self.key["user_id"], "guests": table.c.is_guest, "all": true()}
        which = (table.c.workflow_id == self.workflow.id, table.c.day == self.today, sharers[limit.shared_by])
        return float(self.database.first(select(func.sum(figure)).where(*which, *conditions))[0] or 0)

    def dollars_left(self, *, also_reserved_since: float | None = None) -> dict[DailyLimit, float]:
        """A call of unknown cost counts as what was reserved for it."""
        counts: Any = reservations.c.run_id.is_(None)
        counts = counts if also_reserved_since is None else counts | (reservations.c.at > also_reserved_since)
        return {
            limit: limit.most
            - self._sum(limit, spending, _COST_WITH_ESTIMATES, IS_FROM_REAL_RUN)
            - self._sum(limit, reservations, reservations.c.cost_usd, counts)
            - 1e-12
            for limit in self.dollar_limits
        }

    def _reached(self) -> Iterator[DailyLimit]:
        for limit in self._limits:
            counts = _WENT_TO_PERSON if limit.is_for_person else true()
            if limit.unit == "messages" and self._sum(limit, spending, spending.c.messages, counts) >= limit.most:
                yield limit
        yield from (limit for limit, left in self.dollars_left().items() if left <= 0)

    def count_message(self, *, is_limited: bool) -> None:
        """Inside the transaction that saves it. Raises a LimitError, whose text suits any user."""
        if is_limited and self._limits:
            self.take_turn()
            if limit := next(self._reached(), None):
                raise _refusal(limit)
        row = {**self.key, "node_id": "", "model": "", "day": self.today, **_NOTHING, "messages": 1}
        self.database.put(spending, row, replace=False)


def _refusal(limit: DailyLimit) -> LimitError:
    if limit.is_total:
        return TotalReachedError(limit)
    if limit.unit == "messages":
        return LimitError(Notice("own_limit_reached", count=int(limit.most)))
    return LimitError(_REACHED)


def book_test(database: Database, workflow: ValidWorkflow, by_model: Mapping[str, Tally]) -> None:
    """It shows in the usage, and counts towards no daily limit."""
    if paid := {model: tally for model, tally in by_model.items() if model != "scripted"}:
        bookings = Bookings(database, workflow.id, workflow.timezone, _TESTS, uuid.uuid4().hex[:16], is_guest=False)
        bookings.book(_TESTS, Usage(by_model=paid))


def forget_spender(database: Database, workflow_id: str, user: str | None) -> None:
    """The totals stay, without a name. Without a `user`, it is all of them."""
    own = {"workflow_id": workflow_id} | ({"user_id": user} if user else {})
    named = select(spending.c.run_id).filter_by(**own).where(spending.c.user_id != FORGOTTEN)
    run_ids = list({row.run_id for row in database.rows(named)})
    for start in range(0, len(run_ids), _RUNS_AT_ONCE):
        some = spending.c.run_id.in_(run_ids[start : start + _RUNS_AT_ONCE])
        with database.transaction():
            database.take_turns(SUMMING)
            database.change(update(spending).where(some).values(user_id=FORGOTTEN))
    database.change(delete(reservations).filter_by(**own))
