"""The tools of the Reminders node."""

import re
from datetime import datetime
from itertools import pairwise

from langchain_core.tools import BaseTool, StructuredTool

from deepnode.expressions import cron as clock
from deepnode.expressions.cron import Cron, checked_cron, checked_zone, local_time
from deepnode.expressions.rendering import zone_named
from deepnode.runs.current import CurrentRun, current_run
from deepnode.schedules.timetable import Scheduled, Timetable
from deepnode.spec import limits
from deepnode.spec.errors import InputError
from deepnode.spec.node import BuildContext

_LONGEST_TEXT = 2000
_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_DELAY = re.compile(r"(?:in |\+)?(\d{1,5}(?:\.\d+)?) ?(m|min|minute|h|hour|d|day|w|week)s?")
_SCHEDULE = (
    "Sets a reminder. When it is due, you are sent its `text`, and your answer goes to the user. Give either `at`, "
    'such as "2030-05-17 09:00" or "in 20 minutes", or a five-field `cron` to repeat it. `timezone` is an IANA name; '
    "leave it out for the usual one."
)


def _run() -> CurrentRun:
    run = current_run.get(None)
    if run is None or not run.has_server:
        raise InputError("reminders work only in a conversation that deepnode's server keeps.")
    return run


def _moment(at: str, timezone: str, now: float) -> float:
    its_now = f"It is now {local_time(now, timezone)}."
    if delay := _DELAY.fullmatch(at.lower()):
        return now + float(delay[1]) * _SECONDS[delay[2][0]]
    try:
        given = datetime.fromisoformat(at)
    except ValueError:
        raise InputError(f'write `at` like "2030-05-17 09:00" or "in 20 minutes". {its_now}') from None
    if (moment := given.replace(tzinfo=given.tzinfo or zone_named(timezone)).timestamp()) <= now:
        raise InputError(f"that time is over. {its_now}")
    local_time(moment, timezone)  # It raises for a time that could not be shown.
    return moment


def _first_time(times: Cron, now: float) -> float:
    coming = times.next_times(now, 100)
    if any(later - earlier < limits.REMINDER_MINUTES * 60 for earlier, later in pairwise(coming)):
        raise InputError(f"a reminder repeats at most every {limits.REMINDER_MINUTES} minutes.")
    return coming[0]


class ReminderTools:
    def __init__(self, context: BuildContext) -> None:
        self._place = (context.workflow_id, context.node_id)
        self._call = context.storage.call
        self._storage = context.storage

    @property
    def _timetable(self) -> Timetable:
        return Timetable(self._storage.database)

    def tools(self) -> list[BaseTool]:
        return [
            StructuredTool.from_function(coroutine=self.schedule, description=_SCHEDULE),
            StructuredTool.from_function(coroutine=self.list_schedules, metadata={"read_only": True}),
            StructuredTool.from_function(coroutine=self.cancel_schedule),
        ]

    async def _own(self) -> list[Scheduled]:
        return await self._call(self._timetable.reminders, self._place[0], _run().message.speaker)

    async def schedule(self, text: str, at: str = "", cron: str = "", timezone: str = "") -> str:
        run, now, at, cron = _run(), clock.now(), at.strip(), cron.strip()
        asked = run.message
        if asked.origin == "task" or (asked.origin == "schedule" and "reminder" in asked.payload):
            raise InputError("a reminder or a background task cannot set a reminder. Tell the user instead.")
        if bool(at) == bool(cron):
            raise InputError("give either `at` for once, or `cron` to repeat. Call again with only one of them.")
        if not 0 < len(text.strip()) <= _LONGEST_TEXT:
            raise InputError(f"a reminder's text has 1 to {_LONGEST_TEXT} characters.")
        times = Cron(cron and checked_cron(cron), checked_zone(timezone.strip()) or run.timezone)
        next_at = _first_time(times, now) if cron else _moment(at, times.timezone, now)
        added = await self._call(self._timetable.add_reminder, self._place, asked, text.strip(), next_at, times)
        return f"The reminder {added.id} is set. {added.describe()}"

    async def list_schedules(self) -> str:
        """Lists this conversation's reminders."""
        return "\n".join(f"{each.id}: {each.describe()}" for each in await self._own()) or "There are none."

    async def cancel_schedule(self, id: str) -> str:
        """Cancels a reminder."""
        if id.strip() not in [each.id for each in await self._own()]:
            raise InputError(f"there is no such reminder. The reminders are:\n{await self.list_schedules()}")
        await self._call(self._timetable.cancel_reminder, id.strip())
        return "It is cancelled."
