"""What the inbox, the deliveries, the questions and the outbox of one channel have in common."""

import asyncio
from collections.abc import Iterable
from typing import cast

from deepnode.channels.access import audience_of
from deepnode.channels.queues import Queues
from deepnode.channels.records import Delivery, Records
from deepnode.runs.record import RunRecord
from deepnode.spec.audience import Audience
from deepnode.spec.channels import Channel, Recipient, Reply
from deepnode.spec.identity import Speaker
from deepnode.triggers.runner import TriggerRunner


class Station:
    def __init__(self, runner: TriggerRunner) -> None:
        self.runner = runner
        self.call = runner.call
        self.warn = runner.warn
        self.conversations = runner.conversations
        self.runs = runner.conversations.runs
        self.channel = cast(Channel, runner.binding.trigger)
        self.records = Records(runner.storage.database, runner.source)
        self.arrivals = Queues(runner.warn)
        """By sender."""
        self.deliveries = Queues(runner.warn)
        """By conversation."""
        self.replies = Queues(runner.warn)
        """By chat."""

    @property
    def workflow_id(self) -> str:
        return self.runner.binding.place[0]

    def conversation_for(self, speaker: Speaker) -> str:
        return speaker.conversation_id(self.workflow_id)

    async def recipient(self, speaker: Speaker) -> tuple[float, Recipient] | None:
        """Whose conversation that is, and when they last wrote here."""
        speaker = speaker.addressee
        if known := await self.call(self.records.recipient, self.conversation_for(speaker)):
            return known
        return (0, derived) if (derived := self.channel.recipient_of(speaker)) else None

    async def recipient_for(self, delivery: Delivery, record: RunRecord) -> Recipient:
        known = await self.recipient(record.speaker)
        if known and known[1].sender == delivery.sender:
            return Recipient(delivery.sender, delivery.to, known[1].handle, known[1].is_guest)
        return Recipient(delivery.sender, delivery.to, is_guest=record.is_guest)

    async def audience_in(self, speaker: Speaker) -> Audience:
        known = await self.recipient(speaker)
        return audience_of(self.channel, known[1]) if known else "member"

    async def prepared(self, replies: Iterable[Reply]) -> list[Reply]:
        parts = (part for reply in replies for part in self.channel.prepare(reply))
        unloaded = (self.records.unloaded(Reply.model_validate(part)) for part in parts)
        return await asyncio.to_thread(list, unloaded) if replies else []
