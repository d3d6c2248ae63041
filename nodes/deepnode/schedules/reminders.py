"""The public API with which any tool can set reminders in the conversation that calls it."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise

from deepnode.agent.execution.context import current_scope
from deepnode.expressions import cron as clock
from deepnode.expressions.cron import Cron, checked_cron, checked_zone, local_time
from deepnode.expressions.rendering import zone_named
from deepnode.runs.current import CurrentRun, current_run
from deepnode.schedules.timetable import Timetable
from deepnode.spec import limits
from deepnode.spec.errors import InputError
from deepnode.spec.node import BuildContext
from deepnode.storage.storage import storage_behind

_LONGEST_TEXT = 2000


@dataclass(frozen=True)
class Reminder:
    id: str
    description: str
    """When it is due and what it says, in words."""


class Reminders:
    """The reminders of the conversation whose run is under way. What cannot be done raises a ValueError."""

    def __init__(self, context: BuildContext) -> None:
        self._workflow_id = context.workflow_id
        self._node_id = context.node_id
        self._storage = storage_behind(context.storage)
        self._timetable = Timetable(self._storage.database)

    def now(self, timezone: str = "") -> datetime:
        """The scheduler's time, in this time zone or else the workflow's."""
        return datetime.fromtimestamp(clock.now(), zone_named(_zone(timezone)))

    async def add(self, text: str, at: datetime, timezone: str = "") -> Reminder:
        """Sets one that is sent once. The time zone is for showing `at`, and for reading it if it has none."""
        _check_may_set(text)
        zone, now = _zone(timezone), clock.now()
        due_at = at.replace(tzinfo=at.tzinfo or zone_named(zone)).timestamp()
        if due_at <= now:
            raise InputError(f"that time is over. It is now {local_time(now, zone)}.")
        local_time(due_at, zone)  # It raises for a time that could not be shown.
        return await self._add(text, due_at, Cron("", zone))

    async def add_repeating(self, text: str, cron: str, timezone: str = "") -> Reminder:
        _check_may_set(text)
        times = Cron(checked_cron(cron), _zone(timezone))
        coming = times.next_times(clock.now(), 100)
        if any(later - earlier < limits.REMINDER_MINUTES * 60 for earlier, later in pairwise(coming)):
            raise InputError(f"a reminder repeats at most every {limits.REMINDER_MINUTES} minutes.")
        return await self._add(text, coming[0], times)

    async def all(self) -> list[Reminder]:
        """The next one first."""
        stored = await self._storage.call(self._timetable.reminders, self._workflow_id, _run().message.speaker)
        return [Reminder(each.id, each.describe()) for each in stored]

    async def cancel(self, reminder_id: str) -> bool:
        """False if this conversation has no such reminder."""
        if reminder_id not in [each.id for each in await self.all()]:
            return False
        await self._storage.call(self._timetable.cancel_reminder, reminder_id)
        return True

    async def _add(self, text: str, due_at: float, times: Cron) -> Reminder:
        place, asked = (self._workflow_id, self._node_id), _run().message
        if scope := current_scope.get(None):
            asked = replace(asked, exposure=scope.execution.exposure.coming_back_with(text))
        added = await self._storage.call(self._timetable.add_reminder, place, asked, text.strip(), due_at, times)
        return Reminder(added.id, added.describe())


def _run() -> CurrentRun:
    run = current_run.get(None)
    if run is None or not run.has_server:
        raise InputError("reminders work only in a conversation that deepnode's server keeps.")
    return run


def _zone(given: str) -> str:
    return checked_zone(given.strip()) or _run().timezone


def _check_may_set(text: str) -> None:
    message = _run().message
    if message.origin == "task" or (message.origin == "schedule" and "reminder" in message.payload):
        raise InputError("a reminder or a background task cannot set a reminder. Tell the user instead.")
    if not 0 < len(text.strip()) <= _LONGEST_TEXT:
        raise InputError(f"a reminder's text has 1 to {_LONGEST_TEXT} characters.")
