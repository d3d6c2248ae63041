"""Follows each conversation's runs in order, and puts what they ask and answer into the outbox.

It goes by what is stored alone, as a run may be executed, decided or stopped in any process.
"""

import asyncio
from contextlib import suppress
from functools import partial

from deepnode.channels.access import audience_of
from deepnode.channels.answers import replies_for
from deepnode.channels.questions import Questions
from deepnode.channels.records import Delivery
from deepnode.channels.station import Station
from deepnode.conversations.progress import ProgressReader
from deepnode.conversations.views import view_of
from deepnode.expressions import cron
from deepnode.languages.notices import Notice
from deepnode.plumbing.concurrency import backoff, cancel, nap
from deepnode.runs import topics
from deepnode.runs.history.objects import Run
from deepnode.spec.audience import Audience
from deepnode.spec.channels import Progress, Reply
from deepnode.spec.errors import NotFoundError, StorageError
from deepnode.storage.changes import Watch
from deepnode.triggers.bindings import cause_of

_SHORTEST_LOOK, _LONGEST_LOOK = 0.5, 15
_CLOSING_SECONDS = 10


class Deliveries:
    def __init__(self, station: Station, questions: Questions) -> None:
        self._station = station
        self._questions = questions
        self._call = station.call
        self._runs = station.runs
        self._records = station.records
        self._last_trouble = ""

    async def work_off(self, sweep_seconds: float) -> None:
        stored = partial(self._call, self._records.conversations)
        await self._station.deliveries.work_off(self._follow_next, stored, sweep_seconds)

    def _first(self, conversation_id: str) -> Delivery | None:
        """Blocking. In the order of the work, since a run that nobody asked for is forwarded a little late."""
        owed = self._records.deliveries_in(conversation_id)
        if not owed[1:]:
            return next(iter(owed), None)
        records = self._runs.records
        unfinished = [entry.id for entry in records.queues.of(conversation_id)]
        in_order = dict.fromkeys([*records.endings_in_order([each.run_id for each in owed]), *unfinished])
        places = {run_id: place for place, run_id in enumerate(in_order)}
        return min(owed, key=lambda each: places.get(each.run_id, -1))

    def _lets_others_pass(self, delivery: Delivery) -> bool:
        """Blocking. An answer must not pass an earlier reply or notice, whether or not that has been forwarded yet."""
        owed = self._runs.owed_replies
        for run_id in owed.of_handovers(delivery.conversation_id):
            with self._runs.storage.database.transaction():
                if owed.settle(run_id):
                    self._records.owe(
                        Delivery(run_id, delivery.conversation_id, delivery.sender, delivery.to.unquoted())
                    )
        return self._is_overtaken(delivery)

    def _is_overtaken(self, delivery: Delivery) -> bool:
        """Blocking."""
        first = self._first(delivery.conversation_id)
        return first is not None and first.run_id != delivery.run_id

    async def _audience(self, delivery: Delivery) -> Audience:
        record = await self._runs.record(delivery.run_id)
        return audience_of(self._station.channel, await self._station.recipient_for(delivery, record))

    async def _follow_next(self, conversation_id: str, woken: asyncio.Event) -> bool:
        station = self._station
        if (delivery := await self._call(self._first, conversation_id)) is None:
            return False
        progress = Progress(delivery.to, delivery.progress_id)
        try:
            with self._runs.storage.database.changes.watch(topics.of_conversation(conversation_id)) as watch:
                run = await self._until_ended(delivery, progress, woken, watch)
            if run is None or await self._call(self._lets_others_pass, delivery):
                return True
            view = view_of(run, await self._audience(delivery), delivery.to.language)
            replies = await station.prepared(replies_for(view, delivery.to, station.channel, self._runs.records))
        except NotFoundError:
            gone = Notice("answer_gone").say(delivery.to.language)
            replies = await station.prepared([Reply(to=delivery.to, text=gone)])
            await self._questions.settle_closed(delivery.run_id, None)
        if shown_in := progress.message_id:
            replies += await station.prepared([Reply(to=delivery.to, kind="removal", message_id=str(shown_in))])
        await self._call(self._records.end_delivery, delivery, replies)
        station.replies.wake(delivery.to.chat)
        return True

    async def _asked_about(self, delivery: Delivery, audience: Audience) -> Run:
        run = await self._runs.get(delivery.run_id)
        await self._questions.ask_what_waits(delivery, run, audience)
        return run

    async def _until_ended(
        self, delivery: Delivery, progress: Progress, woken: asyncio.Event, watch: Watch
    ) -> Run | None:
        """None if another run may be the next one by now."""
        reader = ProgressReader(progress, audience := await self._audience(delivery))
        while (run := await self._asked_about(delivery, audience)).ending is None:
            is_watched = run.kind == "message"
            progress.is_waiting = run.status == "waiting" or self._runs.events.is_closing
            if run.retry_at is not None:
                await nap(woken, min(max(run.retry_at - cron.now(), _SHORTEST_LOOK), _LONGEST_LOOK))
                return None
            if progress.is_waiting:
                view = view_of(run, audience)
                reader.wait(for_owner=view.waits_for_owner or view.is_held)
                await (self._show_until_changed(delivery, progress, watch) if is_watched else watch.changed())
                if await self._call(self._is_overtaken, delivery):
                    return None
            elif not await self._follow(delivery, reader, audience, watch, is_watched=is_watched):
                return None
        return run

    async def _show_until_changed(self, delivery: Delivery, progress: Progress, watch: Watch) -> None:
        """Again and again, ever less often, since progress may fail or give way to a reply."""
        for delay in backoff(_LONGEST_LOOK):
            await self._show(delivery, progress)
            if await watch.changed(delay):
                return

    async def _follow(
        self, delivery: Delivery, reader: ProgressReader, audience: Audience, watch: Watch, *, is_watched: bool
    ) -> bool:
        following = asyncio.create_task(reader.follow(self._runs.events, delivery.run_id))
        try:
            while not (await asyncio.wait([following], timeout=_SHORTEST_LOOK))[0]:
                may_have_moved = not reader.has_begun or await watch.changed(0)
                if may_have_moved and await self._call(self._is_overtaken, delivery):
                    return False
                if not is_watched and (await self._runs.record(delivery.run_id)).retry_at is not None:
                    return False
                if reader.take_asked():
                    await self._asked_about(delivery, audience)
                if is_watched:
                    await self._show_while(following, delivery, reader.progress)
            following.result()
            return True
        finally:
            await cancel(following)

    async def _show_while(self, following: asyncio.Task[None], delivery: Delivery, progress: Progress) -> None:
        showing = asyncio.create_task(self._show(delivery, progress))
        try:
            await asyncio.wait([following, showing], return_when=asyncio.FIRST_COMPLETED)
            # A message that is on its way has to be known, to be removed later.
            await asyncio.wait([showing], timeout=_CLOSING_SECONDS)
        finally:
            await cancel(showing)

    async def _show(self, delivery: Delivery, progress: Progress) -> None:
        """Progress gives way to replies, and its failure to the answer."""
        station, shown_in = self._station, progress.message_id
        try:
            if delivery.to.chat not in station.replies:
                await station.channel.show_progress(progress)
        except Exception as error:
            if cause_of(error) != self._last_trouble:
                station.warn(f"Progress could not be shown. {cause_of(error)}")
            self._last_trouble = cause_of(error)
        if progress.message_id != shown_in:
            with suppress(StorageError):
                await self._call(self._records.set_progress_id, delivery, str(progress.message_id))
