"""When a run that nobody watches tries its provider again, and when it gives up.

Times are by the schedules' clock.
"""

import random

from sqlalchemy import ColumnElement, bindparam

from deepnode.expressions import cron
from deepnode.runs.record import RunRecord
from deepnode.storage.run_table import runs

PATIENCE_HOURS = 24
_SHORTEST_SECONDS = 1
_LONGEST_GUESS_SECONDS = 300
_LONGEST_SECONDS = 3600
# So that the runs of one outage do not all come back together.
_SPREAD = 1.25

# One that lies further ahead was set while the clock was wrong.
IS_DUE: ColumnElement[bool] = ~runs.c.retry_at.between(bindparam("now"), bindparam("latest"))


def now_for_queries() -> dict[str, float]:
    """The values that `IS_DUE` needs."""
    now = cron.now()
    return {"now": now, "latest": now + _LONGEST_SECONDS * _SPREAD}


def may_wait(record: RunRecord) -> bool:
    return record.kind != "message" and _waited(record) < PATIENCE_HOURS * 3600


def next_wait(record: RunRecord, asked_seconds: float) -> float:
    guess = min(max(_waited(record) / 4, _SHORTEST_SECONDS), _LONGEST_GUESS_SECONDS)
    return max(guess, min(asked_seconds, _LONGEST_SECONDS)) * random.uniform(1, _SPREAD)


def _waited(record: RunRecord) -> float:
    return cron.now() - record.postponed_since if record.postponed_since else 0
