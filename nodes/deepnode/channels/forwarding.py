"""Hands the runs that nobody is watching to their conversation's channel, and tells owners what needs them.

Every server does this. Each move is one conditional transaction, and the channel's own process does the rest.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from deepnode.channels.records import Delivery
from deepnode.channels.runner import ChannelRunner
from deepnode.conversations import words
from deepnode.runs import topics
from deepnode.runs.owed_replies import OwedReplies
from deepnode.runs.record import RunRecord
from deepnode.runs.records import RunRecords
from deepnode.runs.untold_failures import UntoldFailures
from deepnode.runs.usage.reached_totals import ReachedTotals
from deepnode.schedules.scheduler import FAILURES_IN_A_ROW
from deepnode.schedules.timetable import Timetable
from deepnode.spec.channels import Address, Reply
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
        self._storage = storage
        self._call = storage.call
        self._database = storage.database
        self._supervisor = supervisor
        self._owed = OwedReplies(storage.database)
        self._timetable = Timetable(storage.database)
        self._totals = ReachedTotals(storage.database)
        self._dropped = UntoldFailures(storage.database)
        self._channels: dict[str, object] = {}

    async def run(self) -> None:
        """Until it is cancelled."""
        while True:
            with suppress(StorageError):
                await self._notice_new_channels()
                while records := await self._call(self._owed.for_channels):
                    await self._supervisor.notice_change()
                    for record in records:
                        await self._survive_failure_of(self._forward(record), partial(self._put_off, record.id))
                dropped, paused, reached = await self._call(self._news_for_owners)
                for run_id in dropped:
                    await self._survive_failure_of(self._tell_of_drop(run_id), partial(self._dropped.mark_told, run_id))
                for row in paused:
                    await self._survive_failure_of(self._tell_of_pause(row), partial(self._timetable.mark_told, row.id))
                for row in reached:
                    await self._survive_failure_of(self._tell_of_total(row), partial(self._totals.mark_told, row))
            await asyncio.sleep(_LOOK_SECONDS)

    def _news_for_owners(self) -> tuple[Sequence[str], Sequence[Any], Sequence[Any]]:
        """Blocking."""
        return self._dropped.run_ids(), self._timetable.to_tell_owners(), self._totals.untold()

    async def _notice_new_channels(self) -> None:
        """One that has started or changed may take the replies that are kept for its workflow."""
        runners = (each for each in self._supervisor.runners.values() if isinstance(each, ChannelRunner))
        bindings = [runner.binding for runner in runners]
        channels: dict[str, object] = {each.source: (each.place, each.config) for each in bindings}
        if new := {each.place[0] for each in bindings if self._channels.get(each.source) != channels[each.source]}:
            await self._storage.call_slow(self._owed.make_due, new)
        self._channels = channels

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
            kept_until = record.created_at + _KEPT_SECONDS
            if time.time() < kept_until and await self._has_idle_trigger(record.workflow_id):
                await self._call(self._owed.put_off, record.id, kept_until)
            else:
                await self._call(self._owed.settle, record.id)
            return
        if not runner.channel.admits(recipient):
            if await self._call(self._owed.settle, record.id):
                runner.warn(f"The run {record.id} is not delivered, because its user is not allowed here.")
            return

        def pass_on() -> None:
            with self._database.transaction():
                if self._owed.settle(record.id):
                    delivery = Delivery(record.id, record.conversation_id, recipient.sender, recipient.to)
                    runner.station.records.owe(delivery)
                    # Its channel may be following a run that waits, which this one passes.
                    self._database.announce(topics.of_conversation(record.conversation_id))

        await self._call(pass_on)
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

    async def _owners_of(self, workflow_id: str) -> tuple[ChannelRunner | None, list[Address]]:
        """On the first of its channels that has any."""
        await self._supervisor.notice_change()
        for runner in self._supervisor.runners_of(workflow_id):
            if isinstance(runner, ChannelRunner) and runner.channel.owners:
                return runner, [*runner.channel.owners.values()]
        return None, []

    async def _tell_of_drop(self, run_id: str) -> None:
        """The Inbox shows it in any case."""
        record = await self._call(RunRecords(self._database, self._storage.home).get, run_id)
        runner, places = await self._owners_of(record.workflow_id)
        text = words.run_dropped(record.workflow_id, record.kind, record.error or record.output)
        await self._tell_once(runner, places, text, partial(self._dropped.mark_told, run_id))

    async def _tell_of_total(self, row: Any) -> None:
        """The log and the canvas show it in any case."""
        runner, places = await self._owners_of(row.workflow_id)
        text = words.total_reached(row.workflow_id, row.amount, is_default=row.is_default)
        if await self._tell_once(runner, places, text, partial(self._totals.mark_told, row)):
            logger.warning(text)

    async def _tell_of_pause(self, row: Any) -> None:
        """With no owners, its own user is told, unless they are a guest. The canvas shows it in any case."""
        runner, places = await self._owners_of(row.workflow_id)
        if runner is None and (
            reached := await self._supervisor.reach(row.workflow_id, Speaker(row.user_id, row.chat_id))
        ):
            own, recipient = reached
            if isinstance(own, ChannelRunner) and own.audience_of(recipient) in ("owner", "member"):
                runner, places = own, [recipient.to]
        text = words.schedule_paused(row.text, FAILURES_IN_A_ROW, row.trouble)
        await self._tell_once(runner, places, text, partial(self._timetable.mark_told, row.id))

    async def _tell_once(
        self, runner: ChannelRunner | None, places: list[Address], text: str, mark_told: Callable[[], bool]
    ) -> bool:
        """False if another server has."""
        replies = await runner.station.prepared([Reply(to=to, text=text) for to in places]) if runner else []

        def tell() -> bool:
            with self._database.transaction():
                if (is_first := mark_told()) and runner:
                    runner.station.records.post(replies)
                return is_first

        return await self._call(tell)
