"""The stored schedules and reminders. Blocking; async code uses `Storage.call`."""

import hashlib
import json
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import bindparam, delete, select, update

from deepnode.expressions import cron
from deepnode.expressions.cron import Cron, local_time
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip, well_formed
from deepnode.schedules.nodes.schedule import ScheduleConfig
from deepnode.spec import limits
from deepnode.spec.errors import InputError, LimitError, NotFoundError
from deepnode.spec.identity import Speaker, node_thread_id
from deepnode.spec.triggers import Message
from deepnode.storage.database import Database
from deepnode.storage.trigger_tables import schedules
from deepnode.triggers.bindings import Binding

_DUE = select(schedules).where(schedules.c.look_at <= bindparam("now")).order_by(schedules.c.look_at).limit(100)
_IS_REMINDER = schedules.c.reminder.is_not(None)
_AFRESH = {"awaits_run": False, "failures": 0, "skipped": 0, "trouble": "", "tells_owner": None}


class Scheduled(BaseModel):
    """A Schedule node of an active workflow, or a reminder that an agent has set."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    id: str
    workflow_id: str
    node: str
    is_reminder: bool
    user: str
    chat: str | None
    text: str
    repeats: str = Field(description="In words. Empty for a reminder that is for once.")
    timezone: str
    next_at: float | None = Field(description="Null while it is paused, after it kept failing.")
    last_run_id: str | None
    skipped: int = Field(description="How many times were skipped, mostly as the run before was unfinished.")
    trouble: str = Field(description="Why it is paused, held back or last failed.")

    @classmethod
    def of(cls, row: Any) -> "Scheduled":
        return cls(
            id=row.id,
            workflow_id=row.workflow_id,
            node=row.node_id,
            is_reminder=row.reminder is not None,
            user=row.user_id,
            chat=row.chat_id,
            text=row.text,
            repeats=Cron(row.cron, row.timezone).in_words() if row.cron else "",
            timezone=row.timezone,
            next_at=None if row.look_at is None else row.next_at,
            last_run_id=row.run_id,
            skipped=row.skipped,
            trouble=row.trouble,
        )

    def describe(self) -> str:
        when = local_time(self.next_at, self.timezone) if self.next_at else "paused, as it kept failing"
        when = f"{self.repeats}; {'next on ' * bool(self.next_at)}{when}" if self.repeats else when
        return f"{when}: {clip(' '.join(self.text.split()), 200)}"


def schedule_id(workflow_id: str, node_id: str) -> str:
    return hashlib.sha256(node_thread_id(workflow_id, node_id).encode()).hexdigest()[:16]


def _starting(next_at: float) -> dict[str, Any]:
    return {**_AFRESH, "next_at": next_at, "look_at": next_at}


class Timetable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def due(self) -> Sequence[Any]:
        return self._database.rows(_DUE, now=cron.now())

    def row(self, row_id: str) -> Any:
        return self._database.first(select(schedules).filter_by(id=well_formed(row_id)))

    def listed(
        self, workflow_id: str | None, speaker: Speaker | None = None, *, paused: bool = False
    ) -> list[Scheduled]:
        """The next one first."""
        wanted: dict[str, Any] = {"workflow_id": workflow_id} if workflow_id else {}
        wanted |= {"user_id": speaker.user, "chat_id": speaker.chat} if speaker else {}
        query = select(schedules).filter_by(**wanted, **({"look_at": None} if paused else {}))
        return list(map(Scheduled.of, self._database.rows(query.order_by(schedules.c.next_at, schedules.c.id))))

    def reminders(self, workflow_id: str, speaker: Speaker) -> list[Scheduled]:
        return [each for each in self.listed(workflow_id, speaker) if each.is_reminder]

    def change(self, row: Any, **columns: Any) -> bool:
        """False if another server has dealt with it since it was read."""
        return bool(self._database.change(update(schedules).filter_by(id=row.id, look_at=row.look_at).values(columns)))

    def remove(self, row: Any) -> bool:
        return bool(self._database.change(delete(schedules).filter_by(id=row.id, look_at=row.look_at)))

    def realign(self, now: float, longest_hold: float) -> dict[str, float]:
        """Brings back the times that were set by a clock that was ahead. Returns what they were, by id."""

        @cache
        def coming(expression: str, timezone: str) -> float:
            return Cron(expression, timezone).next_after(now)

        former_times = {}
        for row in self._database.rows(select(schedules).where(schedules.c.look_at > now)):
            with suppress(InputError):  # Its time zone is gone, which it reports when it is due.
                next_at = min(row.next_at, coming(row.cron, row.timezone)) if row.cron else row.next_at
                latest_look = now + longest_hold if row.awaits_run else max(next_at, now + longest_hold)
                if next_at < row.next_at or row.look_at > latest_look:
                    self.change(row, next_at=next_at, look_at=now if row.awaits_run else next_at)
                if next_at < row.next_at:
                    former_times[row.id] = row.next_at
        return former_times

    def match_nodes(self, bindings: Iterable[Binding]) -> None:
        """Makes the rows match the Schedule nodes. A new or changed schedule counts from now, with no catching up."""
        stored = {row.id: row for row in self._database.rows(select(schedules).where(~_IS_REMINDER))}
        for binding in bindings:
            if isinstance(config := binding.config, ScheduleConfig):
                row = stored.pop(row_id := schedule_id(*binding.place), None)
                times = Cron(config.cron, config.timezone or binding.timezone)
                said = {"text": config.text, "user_id": config.speaker.user, "chat_id": config.speaker.chat}
                columns = {**said, "cron": times.expression, "timezone": times.timezone}
                if row is None:
                    place = {"id": row_id, "workflow_id": binding.place[0], "node_id": binding.node_id}
                    self._database.put(
                        schedules, place | columns | _starting(times.next_after(cron.now())), replace=False
                    )
                elif any(getattr(row, name) != value for name, value in columns.items()):
                    if Cron(row.cron, row.timezone) != times:
                        columns |= _starting(times.next_after(cron.now())) | {"awaits_run": row.awaits_run}
                    self._database.change(update(schedules).filter_by(id=row_id).values(columns))
        for row_id in stored:
            self._database.change(delete(schedules).filter_by(id=row_id))

    def add_reminder(self, place: tuple[str, str], asked: Message, text: str, next_at: float, times: Cron) -> Scheduled:
        """`times` has no expression if it is for once. `asked` is the run's message, with the exposure of `text`."""
        (workflow_id, node_id), speaker, row_id = place, asked.speaker, uuid.uuid4().hex[:8]
        inherited = ("trigger", "payload", "is_guest", "is_personal", "owner_decides", "sender_name", "claims")
        kept = {name: getattr(asked, name) for name in inherited} | {"exposure": asked.exposure.as_stored()}
        row = {"id": row_id, "workflow_id": workflow_id, "node_id": node_id, "text": redact(well_formed(text))}
        own = {"user_id": speaker.user, "chat_id": speaker.chat, "reminder": json.dumps(kept), **_starting(next_at)}
        with self._database.transaction():
            if len(self.reminders(workflow_id, speaker)) >= limits.REMINDERS:
                raise LimitError(f"this conversation has {limits.REMINDERS} reminders, which is the limit. Cancel one.")
            self._database.put(schedules, row | own | {"cron": times.expression or None, "timezone": times.timezone})
            return Scheduled.of(self.row(row_id))

    def cancel_reminder(self, row_id: str) -> None:
        if not self._database.change(delete(schedules).filter_by(id=well_formed(row_id)).where(_IS_REMINDER)):
            raise NotFoundError("There is no such reminder. It may have been sent or cancelled already.")

    def cancel_reminders_of(self, user_prefix: str) -> None:
        self._database.change(delete(schedules).where(_IS_REMINDER, schedules.c.user_id.startswith(user_prefix)))

    def resume(self, row_id: str) -> Scheduled:
        if (row := self.row(row_id)) is None:
            raise NotFoundError("There is no such schedule. Its workflow may be switched off.")
        if row.look_at is None:
            self.change(row, **_starting(Cron(row.cron, row.timezone).next_after(cron.now())))
        return Scheduled.of(self.row(row_id))

    def to_tell_owners(self) -> Sequence[Any]:
        return self._database.rows(select(schedules).filter_by(tells_owner=True))

    def mark_told(self, row_id: str) -> bool:
        """False if another server has told them."""
        return bool(
            self._database.change(update(schedules).filter_by(id=row_id, tells_owner=True).values(tells_owner=None))
        )
