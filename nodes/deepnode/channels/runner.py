"""Keeps one channel at work: a trigger's runner, with an inbox, deliveries and an outbox."""

import asyncio
from collections.abc import Coroutine, Iterable
from functools import partial
from typing import Any, cast

from deepnode.channels.deliveries import Deliveries
from deepnode.channels.inbox import Inbox
from deepnode.channels.outbox import Outbox
from deepnode.channels.questions import Questions
from deepnode.channels.records import Records, queue_of
from deepnode.plumbing.redaction import redact
from deepnode.runs.dispatch.base import Dispatcher
from deepnode.runs.history.objects import Run
from deepnode.runs.tasks import describe_task
from deepnode.schedules.timetable import Timetable
from deepnode.spec.channels import Arrival, Channel, Pending, Recipient, Reply
from deepnode.spec.identity import Speaker
from deepnode.spec.usage import Usage
from deepnode.storage.storage import Storage
from deepnode.triggers.bindings import Binding
from deepnode.triggers.runner import TriggerRunner

_SWEEP_SECONDS = 5
# Any process may save what a webhook is sent.
_WEBHOOK_SWEEP_SECONDS = 0.5
# Any process may hand over a run that nobody is watching.
_DELIVERY_SWEEP_SECONDS = 2
_PAGE = 100


class ChannelRunner(TriggerRunner):
    def __init__(self, binding: Binding, storage: Storage, dispatcher: Dispatcher) -> None:
        super().__init__(binding, storage, dispatcher)
        self.channel = cast(Channel, binding.trigger)
        self.records = Records(storage.database, self.source)
        self.inbox = Inbox(self)
        self.questions = Questions(self)
        self.deliveries = Deliveries(self)
        self.outbox = Outbox(self)
        self.channel.context = self

    # The context

    async def save(self, arrivals: Iterable[Arrival]) -> None:
        if saved := list(arrivals):
            await self.call(self.records.save, saved)
        for arrival in saved:
            self.inbox.queues.wake(queue_of(arrival))

    async def behind(self, arrival: Arrival) -> list[Arrival]:
        return [each for each in await self.call(self.records.arrivals, queue_of(arrival)) if each.id != arrival.id]

    async def decide(self, question: str, sender: str, decision: str) -> str:
        return await self.questions.decide(question, str(sender), decision)

    @property
    def hears_audio(self) -> bool:
        return any((node.get("config") or {}).get("transcription_model") for node in self.binding.document["nodes"])

    async def stop(self, speaker: Speaker) -> int:
        stopped = await self.dispatcher.stop_conversation(self.conversation_for(speaker))
        self.deliveries.queues.wake(self.conversation_for(speaker))
        return stopped

    async def clear(self, speaker: Speaker) -> None:
        await self.dispatcher.clear(self.binding.document["id"], speaker)
        self.deliveries.queues.wake(self.conversation_for(speaker))

    async def usage(self, speaker: Speaker) -> list[Usage]:
        usages: list[Usage] = []
        page: list[Run] = []
        turns = partial(self.dispatcher.runs.history.turns, self.conversation_for(speaker), _PAGE)
        while page := await self.call(turns, page[0].run_id if page else None):
            usages += [Usage.sum(each.usage for each in (run, *run.tasks)) for run in reversed(page)]
        return usages

    async def pending(self, speaker: Speaker) -> Pending:
        tasks = await self.call(self.dispatcher.runs.tasks.under_way, self.conversation_for(speaker))
        reminders = await self.call(Timetable(self.storage.database).reminders, self.binding.document["id"], speaker)
        return Pending([redact(describe_task(row)) for row in tasks], [each.describe() for each in reminders])

    # For the server

    async def recipient(self, speaker: Speaker) -> tuple[float, Recipient] | None:
        if known := await self.call(self.records.recipient, self.conversation_for(speaker)):
            return known
        return (0, derived) if (derived := self.channel.recipient_of(speaker)) else None

    def admits(self, recipient: Recipient) -> bool:
        return self.channel.admits(recipient)

    def jobs(self) -> list[Coroutine[Any, Any, None]]:
        inbox_seconds = _WEBHOOK_SWEEP_SECONDS if self.channel.has_webhook else _SWEEP_SECONDS
        return [
            self.outbox.work_off(_SWEEP_SECONDS),
            self.deliveries.queues.work_off(partial(self.call, self.records.conversations), _DELIVERY_SWEEP_SECONDS),
            self.inbox.queues.work_off(partial(self.call, self.records.queues), inbox_seconds),
            self.questions.keep_asking_owners(),
            *super().jobs(),
        ]

    async def prepared(self, replies: Iterable[Reply]) -> list[Reply]:
        parts = (part for reply in replies for part in self.channel.prepare(reply))
        unloaded = (self.records.unloaded(Reply.model_validate(part)) for part in parts)
        return await asyncio.to_thread(list, unloaded) if replies else []

    async def conversation_of(self, run_id: str) -> str:
        return str((await self.call(self.dispatcher.runs.records.row, run_id)).conversation_id)

    def conversation_for(self, speaker: Speaker) -> str:
        return speaker.conversation_id(self.binding.document["id"])
