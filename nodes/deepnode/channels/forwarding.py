"""Hands the runs that nobody is watching to their conversation's channel, and tells owners of a paused schedule.

Every server does this. Each handing over is one conditional transaction, and the channel's own process does the rest.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from sqlalchemy import bindparam, select, update

from deepnode.channels.records import Delivery
from deepnode.channels.runner import ChannelRunner
from deepnode.plumbing.text import clip
from deepnode.schedules.scheduler import FAILURES_IN_A_ROW
from deepnode.schedules.timetable import Timetable
from deepnode.spec.channels import Reply
from deepnode.spec.errors import NotFoundError, StorageError
from deepnode.spec.identity import Speaker
from deepnode.storage.storage import Storage
from deepnode.storage.tables import runs
from deepnode.triggers.bindings import cause_of, listening_nodes
from deepnode.triggers.supervisor import Supervisor
from deepnode.workflow.library import WorkflowLibrary

logger = logging.getLogger("deepnode")

_LOOK_SECONDS = 1
_HOLD_SECONDS = 10
_KEPT_SECONDS = 30 * 24 * 3600
_OWED = (
    select(runs.c.id, runs.c.workflow_id, runs.c.conversation_id, runs.c.user_id, runs.c.chat_id, runs.c.created_at)
    .where(runs.c.deliver_at > 0, runs.c.deliver_at <= bindparam("now"))
    .order_by(runs.c.deliver_at)
    .limit(100)
)


class Forwarding:
    def __init__(self, storage: Storage, supervisor: Supervisor) -> None:
        self._call = storage.call
        self._database = storage.database
        self._supervisor = supervisor
        self._timetable = Timetable(storage.database)

    async def run(self) -> None:
        """Until it is cancelled."""
        while True:
            with suppress(StorageError):
                while rows := await self._call(self._database.rows, _OWED, now=time.time()):
                    await self._supervisor.notice_change()
                    for row in rows:
                        await self._or_else(
                            self._forward(row), partial(self._settle, row.id, time.time() + _HOLD_SECONDS)
                        )
                for row in await self._call(self._timetable.to_tell_owners):
                    await self._or_else(self._tell_owners(row), partial(self._timetable.mark_told, row.id))
            await asyncio.sleep(_LOOK_SECONDS)

    async def _or_else(self, work: Awaitable[None], instead: Callable[[], object]) -> None:
        """Another package's channel may raise, and that must not hold up all the others."""
        try:
            await work
        except StorageError:
            raise
        except Exception as error:
            logger.warning("Something could not be handed to its channel. %s", cause_of(error))
            await self._call(instead)

    def _settle(self, run_id: str, deliver_at: float = 0, **columns: Any) -> bool:
        is_owed = (runs.c.id == run_id) & (runs.c.deliver_at > 0)
        return bool(self._database.change(update(runs).where(is_owed).values(deliver_at=deliver_at, **columns)))

    async def _forward(self, row: Any) -> None:
        runner, recipient = await self._supervisor.reach(row.workflow_id, Speaker(row.user_id, row.chat_id)) or (
            None,
            None,
        )
        if recipient is None or not isinstance(runner, ChannelRunner):
            may_wait = time.time() < row.created_at + _KEPT_SECONDS and await self._has_idle_trigger(row.workflow_id)
            await self._call(self._settle, row.id, time.time() + _HOLD_SECONDS if may_wait else 0)
            return
        if not runner.admits(recipient):
            if await self._call(self._settle, row.id):
                runner.warn(f"The run {row.id} is not delivered, because its user is not allowed here.")
            return

        def hand_over() -> None:
            with self._database.transaction():
                if self._settle(row.id, is_guest=recipient.is_guest):
                    runner.records.owe(Delivery(row.id, row.conversation_id, recipient.sender, recipient.to))

        await self._call(hand_over)
        runner.deliveries.queues.wake(row.conversation_id)

    async def _has_idle_trigger(self, workflow_id: str) -> bool:
        """It may be the conversation's channel, once it is switched on again."""
        try:
            stored = await self._call(WorkflowLibrary(self._database).get, workflow_id)
        except NotFoundError:
            return False
        return len(listening_nodes(stored.document)) > len(self._supervisor.runners_of(workflow_id))

    async def _tell_owners(self, row: Any) -> None:
        """With no owners, its own user is told, unless they are a guest. The canvas shows it in any case."""
        await self._supervisor.notice_change()
        channels = [each for each in self._supervisor.runners_of(row.workflow_id) if isinstance(each, ChannelRunner)]
        runner, places = next(
            ((each, [*each.channel.owners.values()]) for each in channels if each.channel.owners), (None, [])
        )
        if runner is None and (
            reached := await self._supervisor.reach(row.workflow_id, Speaker(row.user_id, row.chat_id))
        ):
            own, recipient = reached
            if isinstance(own, ChannelRunner) and own.admits(recipient) and not recipient.is_guest:
                runner, places = own, [recipient.to]
        text = (
            f"The schedule “{clip(' '.join(row.text.split()), 100)}” has failed {FAILURES_IN_A_ROW} times in a row, so "
            f"it is paused. You can resume it on the canvas.\n\n{row.trouble}"
        )
        replies = await runner.prepared([Reply(to=to, text=text) for to in places]) if runner else []

        def tell() -> None:
            with self._database.transaction():
                if self._timetable.mark_told(row.id) and runner:
                    runner.records.post(replies)

        await self._call(tell)
