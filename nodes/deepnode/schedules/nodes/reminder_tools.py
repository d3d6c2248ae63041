"""The tools of the Reminders node."""

import re
from datetime import UTC, datetime, timedelta

from langchain_core.tools import BaseTool, StructuredTool

from deepnode import BuildContext, InputError, Reminders

_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_DELAY = re.compile(r"(?:in |\+)?(\d{1,5}(?:\.\d+)?) ?(m|min|minute|h|hour|d|day|w|week)s?")
_SCHEDULE = (
    "Sets a reminder. When it is due, you are sent its `text`, and your answer goes to the user. Give either `at`, "
    'such as "2030-05-17 09:00" or "in 20 minutes", or a five-field `cron` to repeat it. `timezone` is an IANA name; '
    "leave it out for the usual one."
)


def _moment(at: str, now: datetime) -> datetime:
    if delay := _DELAY.fullmatch(at.lower()):
        # Added in UTC, so that a change of the clocks does not stretch the delay.
        return now.astimezone(UTC) + timedelta(seconds=float(delay[1]) * _SECONDS[delay[2][0]])
    try:
        return datetime.fromisoformat(at)
    except ValueError:
        its_now = f"It is now {now:%a %Y-%m-%d %H:%M} ({now.tzinfo})."
        raise InputError(f'write `at` like "2030-05-17 09:00" or "in 20 minutes". {its_now}') from None


class ReminderTools:
    def __init__(self, context: BuildContext) -> None:
        self._reminders = Reminders(context)

    def tools(self) -> list[BaseTool]:
        return [
            StructuredTool.from_function(
                coroutine=self.schedule, description=_SCHEDULE, metadata={"is_action": False, "remembers": "text"}
            ),
            StructuredTool.from_function(coroutine=self.list_schedules, metadata={"read_only": True}),
            StructuredTool.from_function(coroutine=self.cancel_schedule, metadata={"is_action": False}),
        ]

    async def schedule(self, text: str, at: str = "", cron: str = "", timezone: str = "") -> str:
        at, cron = at.strip(), cron.strip()
        if bool(at) == bool(cron):
            raise InputError("give either `at` for once, or `cron` to repeat. Call again with only one of them.")
        if cron:
            added = await self._reminders.add_repeating(text, cron, timezone)
        else:
            added = await self._reminders.add(text, _moment(at, self._reminders.now(timezone)), timezone)
        return f"The reminder {added.id} is set. {added.description}"

    async def list_schedules(self) -> str:
        """Lists this conversation's reminders."""
        return "\n".join(f"{each.id}: {each.description}" for each in await self._reminders.all()) or "There are none."

    async def cancel_schedule(self, id: str) -> str:
        """Cancels a reminder."""
        if not await self._reminders.cancel(id.strip()):
            raise InputError(f"there is no such reminder. The reminders are:\n{await self.list_schedules()}")
        return "It is cancelled."
