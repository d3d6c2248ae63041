"""The tools of the Reminders node."""

import asyncio

from langchain_core.tools import BaseTool, StructuredTool

from deepnode import BuildContext, InputError, Reminders, current_user
from deepnode.schedules.nodes.times_in_words import moment_meant

_SCHEDULE = (
    "Sets a reminder. When it is due, you are sent its `text`, and your answer goes to the user. Give either `at`, "
    'such as "tomorrow 09:00", "2030-05-17 21:00" or "in 20 minutes", or a five-field `cron` to repeat it. Times are '
    "on the user's clock, unless you give an IANA `timezone`."
)
_NO_OWN_ZONE = "\nThe user's own time zone is not known, so tell them which one this is in."


def _remembers(kind: str, argument: str) -> dict[str, object]:
    return {"is_action": False, "remembers": (kind, argument)}


class ReminderTools:
    def __init__(self, context: BuildContext) -> None:
        self._reminders = Reminders(context)

    def tools(self) -> list[BaseTool]:
        return [
            StructuredTool.from_function(
                coroutine=self.schedule, description=_SCHEDULE, metadata=_remembers("reminder", "text")
            ),
            StructuredTool.from_function(coroutine=self.list_schedules, metadata={"read_only": True}),
            StructuredTool.from_function(coroutine=self.cancel_schedule, metadata=_remembers("cancellation", "id")),
            StructuredTool.from_function(coroutine=self.set_timezone, metadata=_remembers("timezone", "timezone")),
        ]

    async def schedule(self, text: str, at: str = "", cron: str = "", timezone: str = "") -> str:
        at, cron = at.strip(), cron.strip()
        if bool(at) == bool(cron):
            raise InputError("give either `at` for once, or `cron` to repeat. Call again with only one of them.")
        if cron:
            added = await self._reminders.add_repeating(text, cron, timezone)
        else:
            moment = await asyncio.to_thread(moment_meant, at, self._reminders.now(timezone))
            added = await self._reminders.add(text, moment, timezone)
        is_zone_assumed = not (timezone.strip() or current_user().timezone) and (cron or moment.tzinfo is None)
        return f"The reminder {added.id} is set. {added.description}{_NO_OWN_ZONE if is_zone_assumed else ''}"

    async def list_schedules(self) -> str:
        """Lists this conversation's reminders."""
        return "\n".join(f"{each.id}: {each.description}" for each in await self._reminders.all()) or "There are none."

    async def cancel_schedule(self, id: str) -> str:
        """Cancels a reminder."""
        if not await self._reminders.cancel(id.strip()):
            raise InputError(f"there is no such reminder. The reminders are:\n{await self.list_schedules()}")
        return "It is cancelled."

    async def set_timezone(self, timezone: str) -> str:
        """Saves the user's IANA time zone, such as Asia/Tokyo, when they say where they are."""
        now = await self._reminders.set_timezone(timezone)
        said = f"It is saved. For the user, it is now {now:%a %Y-%m-%d %H:%M} ({now.tzinfo})."
        if await self._reminders.all():
            return f"{said} These reminders keep their times:\n{await self.list_schedules()}"
        return said
