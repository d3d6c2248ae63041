"""Starts the runs of schedules and reminders. Every server does this, with one query a second for all of them.

A run is saved in the transaction that moves its schedule on, and only if nobody else has. So each time runs once.
The run's key names its time, which keeps that true when the clock is set back.
"""

import asyncio
import json
import logging
import math
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from deepnode.conversations.service import Conversations
from deepnode.expressions import cron
from deepnode.expressions.cron import Cron
from deepnode.plumbing.text import clip
from deepnode.runs.intake import NewRun
from deepnode.schedules.nodes.schedule import ScheduleConfig
from deepnode.schedules.timetable import Timetable
from deepnode.spec.errors import ConflictError, InputError, LimitError, NotFoundError, StorageError
from deepnode.spec.exposure import Exposure
from deepnode.spec.identity import Speaker
from deepnode.spec.triggers import Message
from deepnode.triggers.bindings import cause_of, is_listening
from deepnode.triggers.supervisor import Supervisor
from deepnode.workflow.library import WorkflowLibrary
from deepnode.workflow.validation import ValidWorkflow

logger = logging.getLogger("deepnode")

FAILURES_IN_A_ROW = 3
_LOOK_SECONDS = 1
_RUN_SECONDS = 3
_HOLD_SECONDS = 30
# Another server's clock may have been ahead, and that server be gone.
_REALIGN_SECONDS = 3600
_LATE_SECONDS = 60


class Scheduler:
    def __init__(self, conversations: Conversations, supervisor: Supervisor) -> None:
        self._storage = storage = conversations.runs.storage
        self._call = storage.call
        self._conversations = conversations
        self._supervisor = supervisor
        self._timetable = Timetable(storage.database)
        self._library = WorkflowLibrary(storage.database)
        self._latest_time = math.inf
        self._realigned_at = 0.0
        self._former_times: dict[str, float] = {}

    async def run(self) -> None:
        """Until it is cancelled."""
        while True:
            with suppress(StorageError):  # The supervisor tells of an outage.
                await self._realign_if_needed()
                while rows := await self._call(self._timetable.due):
                    for row in rows:
                        await self._look_safely(row)
            await asyncio.sleep(_LOOK_SECONDS)

    def _now(self) -> float:
        now = cron.now()
        self._latest_time = max(self._latest_time, now)
        return now

    async def _realign_if_needed(self) -> None:
        """At the start, when the clock has gone back, and now and then."""
        now = self._now()
        if now < self._latest_time - _LOOK_SECONDS or now > self._realigned_at + _REALIGN_SECONDS:
            self._former_times |= await self._storage.call_slow(self._timetable.realign, now, _HOLD_SECONDS)
            self._latest_time = self._realigned_at = now

    async def _change(self, row: Any, **columns: Any) -> bool:
        return await self._call(partial(self._timetable.change, row, **columns))

    async def _look_safely(self, row: Any) -> None:
        """A row that cannot be read, as when its time zone is gone, must not hold up the others."""
        try:
            await self._look_at(row)
        except StorageError:
            raise
        except Exception as error:
            await self._change(row, look_at=self._now() + _HOLD_SECONDS, trouble=cause_of(error))

    async def _look_at(self, row: Any) -> None:
        now = self._now()
        if row.awaits_run:
            return await self._follow(row, now)
        try:
            await self._start(row, now)
        except StorageError:
            raise
        except ConflictError:
            pass  # Another server was quicker.
        except Exception as error:
            if row.reminder:  # It is late, but not lost.
                await self._change(row, look_at=now + _HOLD_SECONDS, trouble=cause_of(error))
            elif isinstance(error, LimitError):
                await self._skip(row, now, cause_of(error))
            else:
                await self._count(row, cause_of(error), _following(row, now))

    async def _follow(self, row: Any, now: float) -> None:
        try:
            run = await self._conversations.runs.record(row.run_id)
        except NotFoundError:
            await self._count(row, "", row.next_at)
            return
        if run.has_ended:
            is_meant = run.status == "completed" or run.stop_request or run.cause == "daily_limit"
            await self._count(row, "" if is_meant else run.output, row.next_at)
        elif now >= row.next_at:
            await self._skip(row, now, "The run before it is unfinished.")
        else:
            await self._change(row, look_at=min(row.next_at, now + _RUN_SECONDS))

    async def _skip(self, row: Any, now: float, cause: str) -> None:
        next_at = _following(row, now)
        look_at = min(next_at, now + _RUN_SECONDS) if row.awaits_run else next_at
        if await self._change(row, next_at=next_at, look_at=look_at, skipped=row.skipped + 1):
            logger.warning("The schedule '%s' of '%s' skips a time. %s", row.node_id, row.workflow_id, cause)

    async def _count(self, row: Any, failure: str, next_at: float) -> None:
        failures = row.failures + 1 if failure else 0
        is_paused = failures >= FAILURES_IN_A_ROW
        outcome = {"awaits_run": False, "failures": failures, "trouble": clip(failure, 500), "next_at": next_at}
        is_own = await self._change(
            row, **outcome, look_at=None if is_paused else next_at, tells_owner=is_paused or None
        )
        if is_own and is_paused:
            logger.warning("The schedule '%s' of '%s' keeps failing, and is paused.", row.node_id, row.workflow_id)

    async def _start(self, row: Any, now: float) -> None:
        document = await self._document_for(row)
        if document is None:
            if await self._call(self._timetable.remove, row) and row.reminder:
                logger.warning("A reminder in '%s' has ended, as its user has lost access.", row.workflow_id)
            return
        workflow = await self._conversations.runs.builds.validate(document)
        # After downtime, the latest of the missed times stands for them all.
        due_at = max(row.next_at, Cron(row.cron, row.timezone).last_until(now)) if row.cron else row.next_at
        former_time = self._former_times.pop(row.id, 0)
        if due_at + _LATE_SECONDS < now < former_time:
            # The clock was behind for a while, as on a machine that starts without one. No time has been missed.
            next_at = _following(row, now)
            await self._change(row, next_at=next_at, look_at=next_at)
            return
        key = f"schedule:{row.id}:{due_at:.0f}" if row.cron else None
        if await self._call(self._conversations.runs.records.with_key, workflow.id, key):
            await self._skip(row, now, "It has run for this time already, before the clock was set back.")
            return

        def move_on(run_id: str) -> None:
            if row.cron:
                next_at = _following(row, now)
                started = {"run_id": run_id, "awaits_run": True, "look_at": min(next_at, now + _LOOK_SECONDS)}
                is_own = self._timetable.change(row, next_at=next_at, **started)
            else:
                is_own = self._timetable.remove(row)
            if not is_own:
                raise ConflictError("Another server has started it.")

        message = self._reminding(row, workflow, due_at) if row.reminder else _ticking(row, workflow, due_at)
        await self._conversations.send(NewRun(workflow, self._storage.home, message, key, alongside=move_on))

    async def _document_for(self, row: Any) -> Mapping[str, Any] | None:
        """None if the row has no place in its workflow any more."""
        try:
            document = (await self._call(self._library.get, row.workflow_id)).document
        except NotFoundError:
            return None
        if row.reminder:
            speaker = Speaker(row.user_id, row.chat_id)
            return None if await self._supervisor.has_lost_access(document, speaker) else document
        is_there = any((node["id"], node["type"]) == (row.node_id, "trigger_schedule") for node in document["nodes"])
        return document if is_there and is_listening(document) else None

    def _reminding(self, row: Any, workflow: ValidWorkflow, due_at: float) -> Message:
        asked = json.loads(row.reminder)
        if row.node_id not in workflow.nodes:
            raise InputError("Its Reminders node is not in the live version of the workflow.")
        door = asked["trigger"].removeprefix("#")
        needs_start = door != asked["trigger"] and (door not in workflow.nodes or workflow.nodes[door].spec.start)
        if needs_start and not self._supervisor.runner_at((workflow.id, door)):
            raise InputError(f"It was set through the trigger '{door}', which is not switched on.")
        asked["payload"] |= {"reminder": row.id, "cron": row.cron, "due_at": due_at}
        asked["exposure"] = Exposure.from_stored(asked.get("exposure", {}))
        text = (
            f"This is the reminder that you set for {cron.local_time(due_at, row.timezone)}. Act on it now: {row.text}"
        )
        return Message(text, Speaker(row.user_id, row.chat_id), origin="schedule", **asked)


def _ticking(row: Any, workflow: ValidWorkflow, due_at: float) -> Message:
    config = workflow.nodes[row.node_id].config
    assert isinstance(config, ScheduleConfig)
    return config.message(row.node_id, workflow.timezone, due_at)


def _following(row: Any, now: float) -> float:
    return Cron(row.cron, row.timezone).next_after(now)
