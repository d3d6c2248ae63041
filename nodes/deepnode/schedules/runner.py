"""Reports the state of an active Schedule node."""

from collections.abc import Sequence
from typing import Any

from deepnode.schedules.timetable import Timetable, schedule_id
from deepnode.spec.triggers import TriggerState
from deepnode.triggers.runner import TriggerRunner


class ScheduleRunner(TriggerRunner):
    """It holds no lock and polls nothing, so an idle schedule costs nothing."""

    async def run(self) -> None:
        pass

    async def reported(self, rows: Sequence[Any]) -> tuple[TriggerState, str, str | None] | None:
        row = await self.call(Timetable(self.storage.database).row, schedule_id(*self.binding.place))
        if row is None:
            return None
        return (
            ("online", "", None) if row.look_at else ("problem", f"It kept failing, and is paused. {row.trouble}", None)
        )
