"""Adds up what past days have spent, so that a report need not read each run's rows. Blocking."""

from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

from sqlalchemy import exists, false, select, update

from deepnode.runs.record import UNFINISHED
from deepnode.storage.database import Database
from deepnode.storage.run_table import runs
from deepnode.storage.tables import SPENDING_COSTS, SPENDING_COUNTS, spending, spending_sums

FIGURES = (*SPENDING_COUNTS, *SPENDING_COSTS)
IS_UNSUMMED = spending.c.is_summed == false()
SUMMING = "spending-sums"
"""The turn that is taken to change many past rows."""
_RUNS_AT_ONCE = 500


def sum_some_spending(database: Database) -> bool:
    """False if there was nothing to add. A row is final once its day is over everywhere and its run has ended."""
    is_past = spending.c.day < str((datetime.now(UTC) - timedelta(hours=12)).date())
    has_ended = ~exists().where(runs.c.id == spending.c.run_id, runs.c.status.in_(UNFINISHED))
    rows = database.rows(select(spending.c.run_id).where(IS_UNSUMMED, is_past, has_ended).limit(_RUNS_AT_ONCE))
    if not rows:
        return False
    # Written so that only the runs' index suits.
    chosen = (spending.c.run_id.in_({row.run_id for row in rows}), spending.c.is_summed.is_not(True), is_past)
    added: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    with database.transaction():
        database.take_turns(SUMMING)
        for row in database.rows(select(spending).where(*chosen)):
            added[row.workflow_id, row.day, row.model].update({name: getattr(row, name) for name in FIGURES})
        for (workflow_id, day, model), figures in added.items():
            key = {"workflow_id": workflow_id, "day": day, "model": model}
            so_far = database.first(select(spending_sums).filter_by(**key))
            database.put(spending_sums, key | {name: figures[name] + getattr(so_far, name, 0) for name in FIGURES})
        database.change(update(spending).where(*chosen).values(is_summed=True))
    return True


def move_spending(database: Database, workflow_id: str, new_id: str) -> None:
    """Inside a transaction."""
    database.take_turns(SUMMING)
    for table in (spending, spending_sums):
        database.change(update(table).filter_by(workflow_id=workflow_id).values(workflow_id=new_id))
