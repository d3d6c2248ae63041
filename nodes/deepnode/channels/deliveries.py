"""Follows each conversation's runs in order, and puts what they ask and answer into the outbox.

It goes by what is stored alone, as a run may be executed, decided or stopped in any process.
"""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from deepnode.channels.answers import answer_of
from deepnode.channels.progress import ProgressReader
from deepnode.channels.queues import Queues
from deepnode.channels.records import Delivery
from deepnode.plumbing.concurrency import cancel, nap
from deepnode.runs.history.objects import UNFINISHED, Run
from deepnode.spec.channels import Progress, Reply
from deepnode.spec.errors import NotFoundError, StorageError
from deepnode.triggers.bindings import cause_of

if TYPE_CHECKING:
    from deepnode.channels.runner import ChannelRunner

_GONE = "Sorry, my answer to an earlier message was deleted before I could send it."
_SHORTEST_LOOK, _LONGEST_LOOK = 0.5, 15
_CLOSING_SECONDS = 10


class Deliveries:
    def __init__(self, runner: ChannelRunner) -> None:
        self._runner = runner
        self._call = runner.call
        self._runs = runner.dispatcher.runs
        self._last_trouble = ""
        self.queues = Queues(self._follow_next, runner.warn)

    async def _follow_next(self, conversation_id: str, woken: asyncio.Event) -> bool:
        runner = self._runner
        if (delivery := await self._call(runner.records.first_delivery, conversation_id)) is None:
            return False
        reader = ProgressReader(Progress(delivery.to, delivery.progress_id))
        try:
            if (run := await self._until_ended(delivery, reader, woken)) is None:
                return True
            replies = await runner.prepared(answer_of(run, delivery.to, runner.channel, self._runs.records))
        except NotFoundError:
            replies = await runner.prepared([Reply(to=delivery.to, text=_GONE)])
            await runner.questions.keep_in_step(delivery, None)
        if shown_in := reader.progress.message_id:
            replies += await runner.prepared([Reply(to=delivery.to, kind="removal", message_id=str(shown_in))])
        await self._call(runner.records.end_delivery, delivery, replies)
        runner.outbox.queues.wake(delivery.to.chat)
        return True

    async def _until_ended(self, delivery: Delivery, reader: ProgressReader, woken: asyncio.Event) -> Run | None:
        """None if an earlier run has been handed over meanwhile."""
        while True:
            run = await self._runs.get(delivery.run_id)
            await self._runner.questions.keep_in_step(delivery, run)
            reader.is_for_guest, reader.is_wanted = run.is_guest, run.origin == "message"
            if run.status not in UNFINISHED:
                return run
            reader.progress.is_waiting = run.status == "waiting" or self._runs.events.is_closing
            if reader.progress.is_waiting:
                reader.wait(for_owner=any(each.approver == "owner" for each in run.approvals))
                await self._show(delivery, reader)
                # The longer it has waited, the less often it looks for a decision that was made elsewhere.
                await nap(woken, min(_SHORTEST_LOOK + max(time.time() - run.updated_at, 0) / 120, _LONGEST_LOOK))
            elif not await self._follow_and_show(delivery, reader):
                return None

    async def _is_overtaken(self, delivery: Delivery) -> bool:
        first = await self._call(self._runner.records.first_delivery, delivery.conversation_id)
        return first is not None and first.run_id != delivery.run_id

    async def _follow_and_show(self, delivery: Delivery, reader: ProgressReader) -> bool:
        following = asyncio.create_task(reader.follow(self._runs.events, delivery.run_id))
        try:
            while not (await asyncio.wait([following], timeout=_SHORTEST_LOOK))[0]:
                if not reader.has_begun and await self._is_overtaken(delivery):
                    return False
                if reader.take_asked():
                    await self._runner.questions.keep_in_step(delivery, await self._runs.get(delivery.run_id))
                showing = asyncio.create_task(self._show(delivery, reader))
                try:
                    await asyncio.wait([following, showing], return_when=asyncio.FIRST_COMPLETED)
                    # A message that is on its way has to be known, to be removed later.
                    await asyncio.wait([showing], timeout=_CLOSING_SECONDS)
                finally:
                    await cancel(showing)
            following.result()
            return True
        finally:
            await cancel(following)

    async def _show(self, delivery: Delivery, reader: ProgressReader) -> None:
        """Progress gives way to replies, and its failure to the answer."""
        runner, progress, shown_in = self._runner, reader.progress, reader.progress.message_id
        try:
            if reader.is_wanted and delivery.to.chat not in runner.outbox.queues:
                await runner.channel.show_progress(progress)
        except Exception as error:
            if cause_of(error) != self._last_trouble:
                runner.warn(f"Progress could not be shown. {cause_of(error)}")
            self._last_trouble = cause_of(error)
        if progress.message_id != shown_in:
            with suppress(StorageError):
                await self._call(runner.records.set_progress_id, delivery, str(progress.message_id))
