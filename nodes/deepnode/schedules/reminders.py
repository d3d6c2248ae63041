"""The public API with which any tool can set reminders in the conversation that calls it."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise

from deepnode.agent.execution.context import current_scope
from deepnode.expressions import cron as clock
from deepnode.expressions.cron import Cron, checked_cron, checked_zone, local_time
from deepnode.expressions.zones import zone_named
from deepnode.runs.current import CurrentRun, current_run
from deepnode.schedules.timetable import Timetable
from deepnode.spec import limits
from deepnode.spec.errors import InputError
from deepnode.spec.node import BuildContext
from deepnode.storage.storage import storage_behind
from deepnode.storage.user_zones import UserZones

_LONGEST_TEXT = 2000
_GRACE_SECONDS = 60
"""A short delay can pass while it is being read. That reminder is due at once."""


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
        """The scheduler's time, in this time zone or else the user's, or else the workflow's."""
        return clock.now_in(_zone(timezone))

    async def set_timezone(self, timezone: str) -> datetime:
        """Gives the user a time zone of their own, and returns the time there. Reminders that are set keep theirs."""
        run = _run()
        if not (run.message.is_personal and run.message.origin == "message"):
            raise InputError("only a user can have that saved, in a chat of their own. Give each reminder its zone.")
        if not (zone := _known(timezone)):
            raise InputError("name a time zone, such as Europe/Berlin.")
        await self._storage.call(
            UserZones(self._storage.database, self._workflow_id).choose, run.message.speaker.user, zone
        )
        run.context.user_timezone = zone
        return self.now()

    async def add(self, text: str, at: datetime, timezone: str = "") -> Reminder:
        """Sets one that is sent once. The time zone is for showing `at`, and for reading it if it has none."""
        _check_may_set(text)
        zone, now = _zone(timezone), clock.now()
        due_at = (at if at.tzinfo else _on_the_clock(at, zone)).timestamp()
        if due_at <= now - _GRACE_SECONDS:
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


def _known(timezone: str) -> str:
    try:
        return checked_zone(timezone.strip())
    except ValueError as error:
        raise InputError(f"{error} If you are not sure, ask the user where they are.") from None


def _zone(given: str) -> str:
    return _known(given) or _run().context.user_timezone or _run().workflow_timezone


def _on_the_clock(at: datetime, timezone: str) -> datetime:
    first, second = (at.replace(tzinfo=zone_named(timezone), fold=fold) for fold in (0, 1))
    when = f"The clocks change in {timezone}, so {at:%Y-%m-%d %H:%M}"
    if first.timestamp() < second.timestamp():
        both = " or ".join(each.isoformat(" ", "minutes") for each in (first, second))
        raise InputError(f"{when} comes twice. Ask the user which they mean, and give {both}.")
    if first.timestamp() > second.timestamp():
        raise InputError(f"{when} is skipped. Ask the user for another time.")
    return first


def _check_may_set(text: str) -> None:
    message = _run().message
    if message.origin == "task" or (message.origin == "schedule" and "reminder" in message.payload):
        raise InputError("a reminder or a background task cannot set a reminder. Tell the user instead.")
    if not 0 < len(text.strip()) <= _LONGEST_TEXT:
        raise InputError(f"a reminder's text has 1 to {_LONGEST_TEXT} characters.")
