"""Keeps a run's model calls within its workflow's daily dollar limits, beside all other runs and workers.

A call reserves what it could cost. One that fits only if the calls under way turn out cheap waits for their end.
"""

import asyncio
import time
from collections.abc import Callable

from sqlalchemy import delete, func, select, update

from deepnode.runs.usage.reached_totals import ReachedTotals
from deepnode.runs.usage.spending import IS_FROM_REAL_RUN, Account
from deepnode.spec.endings import Stop
from deepnode.storage.storage import Storage
from deepnode.storage.tables import reservations, spending
from deepnode.workflow.daily_limits import DailyLimit

_WAIT_SECONDS = 0.05
# No call takes this long, so such a reservation was left by a crash.
_STALE_SECONDS = 900


def _stop_at(limit: DailyLimit) -> Stop:
    which = f"{limit.amount} for guests, since no total is set" if limit.is_default else f"limits.{limit.name}"
    return Stop("daily_limit", f"the daily limit is reached ({which})")


class Budget:
    def __init__(self, storage: Storage, account: Account) -> None:
        self._storage = storage
        self._database = storage.database
        self._account = account
        self._estimates: dict[str, float] = {}
        self.applies = bool(account.dollar_limits)

    async def refusal(self, call_id: str, estimate: Callable[[], float]) -> Stop | None:
        cost, delay = estimate(), _WAIT_SECONDS
        while True:
            may_start, reached = await self._storage.call(self._reserve, call_id, cost)
            if may_start or reached:
                return _stop_at(reached) if reached else None
            await asyncio.sleep(delay)
            delay = min(delay * 1.5, 1)

    def _reserve(self, call_id: str, estimate: float) -> tuple[bool, DailyLimit | None]:
        """Whether the call may start, and the limit that is reached, if one is."""
        account, now = self._account, time.time()
        with self._database.transaction():
            account.take_turn()
            left = account.dollars_left()
            if reached := next((limit for limit, dollars in left.items() if dollars <= 0), None):
                if reached.is_total:
                    ReachedTotals(self._database).note(account.workflow, reached)
                return False, reached
            if min(account.dollars_left(also_reserved_since=now - _STALE_SECONDS).values()) <= 0:
                return False, None
            dearest = self._dearest_today()
            if dearest is None:
                # Until the day has seen a call's real cost, one call goes at a time. A default makes nobody wait.
                dearest = max((dollars * 2 for limit, dollars in left.items() if not limit.is_default), default=0)
            cost = max(estimate, dearest)
            row = {**account.key, "call_id": call_id, "day": account.today, "cost_usd": cost, "at": now}
            self._database.put(reservations, row)
            self._estimates[call_id] = estimate
            return True, None

    def _dearest_today(self) -> float | None:
        """The highest mean cost of a call in any run."""
        own = (spending.c.workflow_id == self._account.workflow.id, spending.c.day == self._account.today)
        query = select(func.max(spending.c.cost_usd / spending.c.llm_calls))
        query = query.where(*own, IS_FROM_REAL_RUN, spending.c.llm_calls > 0)
        found = self._database.first(query)[0]
        return None if found is None else float(found)

    def release(self, call_id: str, *, is_unpriced: bool = False) -> None:
        """Blocking. It belongs in the transaction that books the call, so that neither is seen without the other."""
        self._account.take_turn()
        own = reservations.c.call_id == call_id
        kept = update(reservations).where(own).values(run_id=None, cost_usd=self._estimates.get(call_id, 0))
        self._database.change(kept if is_unpriced else delete(reservations).where(own))

    def release_all(self) -> None:
        """Blocking. Those of this run's calls that were cut off, and those of earlier days."""
        account = self._account
        is_old = (reservations.c.workflow_id == account.workflow.id) & (reservations.c.day < account.today)
        self._database.change(delete(reservations).where((reservations.c.run_id == account.key["run_id"]) | is_old))
