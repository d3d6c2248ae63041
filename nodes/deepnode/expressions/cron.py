"""Cron expressions: their times, and how they read in words."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice

from cronsim import CronSim, CronSimError

from deepnode.expressions.zones import zone_named
from deepnode.spec.errors import InputError

_EXAMPLE = "Write the minute, hour, day, month and weekday, as in 30 7 * * 1-5."
_ENDINGS = {"1": "st", "2": "nd", "3": "rd"}


def now() -> float:
    """The clock of all schedules, and of the dates that an agent is told."""
    return time.time()


def now_in(timezone: str) -> datetime:
    return datetime.fromtimestamp(now(), UTC if timezone == "UTC" else zone_named(timezone))


def checked_cron(given: str) -> str:
    expression = " ".join(given.split())
    try:
        if expression.count(" ") != 4:
            raise ValueError(f"a schedule has five fields. {_EXAMPLE}")
        next(CronSim(expression, datetime.now(UTC)))
    except CronSimError as error:
        raise ValueError(f"its {str(error).removeprefix('Bad ').replace('-', ' ')} is impossible. {_EXAMPLE}") from None
    except StopIteration:
        raise ValueError(f"there is no such day. {_EXAMPLE}") from None
    return expression


def checked_zone(given: str) -> str:
    try:
        return zone_named(given).key if given else ""
    except InputError as error:
        raise ValueError(str(error)) from None


def local_time(moment: float, timezone: str) -> str:
    return f"{datetime.fromtimestamp(moment, zone_named(timezone)):%a %Y-%m-%d %H:%M} ({timezone})"


@dataclass(frozen=True)
class Cron:
    expression: str
    timezone: str

    def _from(self, moment: float, *, reverse: bool = False) -> CronSim:
        return CronSim(self.expression, datetime.fromtimestamp(moment, zone_named(self.timezone)), reverse)

    def _after(self, moment: float) -> Iterator[float]:
        # When the clocks go back, an hour happens twice. CronSim picks the first of the two, which may be past.
        return (due for due in map(datetime.timestamp, self._from(moment)) if due > moment)

    def next_times(self, moment: float, count: int) -> list[float]:
        return list(islice(self._after(moment), count))

    def next_after(self, moment: float) -> float:
        return next(self._after(moment))

    def last_until(self, moment: float) -> float:
        return next(due for due in map(datetime.timestamp, self._from(moment + 1, reverse=True)) if due <= moment)

    def in_words(self) -> str:
        # CronSim writes "21th" and "22th".
        return re.sub(
            r"\b([2-5])([123])th\b", lambda found: found[1] + found[2] + _ENDINGS[found[2]], self._from(0).explain()
        )
