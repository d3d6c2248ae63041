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

from deepnode.channels.records import Delivery
from deepnode.channels.runner import ChannelRunner
from deepnode.conversations import words
from deepnode.runs.owed_replies import OwedReplies
from deepnode.runs.record import RunRecord
from deepnode.schedules.scheduler import FAILURES_IN_A_ROW
from deepnode.schedules.timetable import Timetable
from deepnode.spec.channels import Reply
from deepnode.spec.errors import NotFoundError, StorageError
from deepnode.spec.identity import Speaker
from deepnode.storage.storage import Storage
from deepnode.triggers.bindings import cause_of, listening_nodes
from deepnode.triggers.supervisor import Supervisor
from deepnode.workflow.library import WorkflowLibrary

logger = logging.getLogger("deepnode")

_LOOK_SECONDS = 1
_HOLD_SECONDS = 10
_KEPT_SECONDS = 30 * 24 * 3600


class Forwarding:
    def __init__(self, storage: Storage, supervisor: Supervisor) -> None:
        self._call = storage.call
        self._database = storage.database
        self._supervisor = supervisor
        self._owed = OwedReplies(storage.database)
        self._timetable = Timetable(storage.database)

    async def run(self) -> None:
        """Until it is cancelled."""
        while True:
            with suppress(StorageError):
                while records := await self._call(self._owed.for_channels):
                    await self._supervisor.notice_change()
                    for record in records:
                        await self._survive_failure_of(self._forward(record), partial(self._put_off, record.id))
                for row in await self._call(self._timetable.to_tell_owners):
                    await self._survive_failure_of(self._tell_owners(row), partial(self._timetable.mark_told, row.id))
            await asyncio.sleep(_LOOK_SECONDS)

    async def _survive_failure_of(self, work: Awaitable[None], instead: Callable[[], object]) -> None:
        """Another package's channel may raise, and that must not hold up all the others."""
        try:
            await work
        except StorageError:
            raise
        except Exception as error:
            logger.warning("Something could not be handed to its channel. %s", cause_of(error))
            await self._call(instead)

    async def _forward(self, record: RunRecord) -> None:
        runner, recipient = await self._supervisor.reach(record.workflow_id, record.speaker) or (None, None)
        if recipient is None or not isinstance(runner, ChannelRunner):
            is_recent = time.time() < record.created_at + _KEPT_SECONDS
            if is_recent and await self._has_idle_trigger(record.workflow_id):
                await self._call(self._put_off, record.id)
            else:
                await self._call(self._owed.settle, record.id)
            return
        if not runner.channel.admits(recipient):
            if await self._call(self._owed.settle, record.id):
                runner.warn(f"The run {record.id} is not delivered, because its user is not allowed here.")
            return

        def hand_over() -> None:
            with self._database.transaction():
                if self._owed.settle(record.id):
                    delivery = Delivery(record.id, record.conversation_id, recipient.sender, recipient.to)
                    runner.station.records.owe(delivery)

        await self._call(hand_over)
        runner.station.deliveries.wake(record.conversation_id)

    def _put_off(self, run_id: str) -> None:
        self._owed.put_off(run_id, time.time() + _HOLD_SECONDS)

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
            if isinstance(own, ChannelRunner) and own.audience_of(recipient) in ("owner", "member"):
                runner, places = own, [recipient.to]
        text = words.schedule_paused(row.text, FAILURES_IN_A_ROW, row.trouble)
        replies = await runner.station.prepared([Reply(to=to, text=text) for to in places]) if runner else []

        def tell() -> None:
            with self._database.transaction():
                if self._timetable.mark_told(row.id) and runner:
                    runner.station.records.post(replies)

        await self._call(tell)
