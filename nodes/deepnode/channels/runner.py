"""Keeps one channel at work: a trigger's runner, with an inbox, deliveries and an outbox."""

from collections.abc import Coroutine, Iterable, Mapping
from typing import Any

from deepnode.channels.access import Strangers, audience_of
from deepnode.channels.deliveries import Deliveries
from deepnode.channels.inbox import Inbox, reminders_in_words
from deepnode.channels.outbox import Outbox
from deepnode.channels.questions import Questions
from deepnode.channels.records import queue_of
from deepnode.channels.station import Station
from deepnode.conversations.commands import tasks_in_words
from deepnode.conversations.service import Conversations
from deepnode.languages.catalogues import ENGLISH, Language
from deepnode.spec.audience import Audience
from deepnode.spec.channel_config import ChannelConfig
from deepnode.spec.channels import Arrival, Pending, Recipient
from deepnode.spec.identity import Speaker
from deepnode.spec.usage import Usage
from deepnode.triggers.bindings import Binding
from deepnode.triggers.runner import TriggerRunner
from deepnode.workflow.settings import set_on_agents

_SWEEP_SECONDS = 5
# Any process may save what a webhook is sent.
_WEBHOOK_SWEEP_SECONDS = 0.5
# Any process may forward a run that nobody is watching.
_DELIVERY_SWEEP_SECONDS = 2


class ChannelRunner(TriggerRunner):
    def __init__(self, binding: Binding, conversations: Conversations) -> None:
        super().__init__(binding, conversations)
        self.station = Station(self)
        self.channel = self.station.channel
        self._strangers = Strangers(self.channel, self.source)
        self._questions = Questions(self.station)
        self.channel.context = self

    # The context

    async def save(self, arrivals: Iterable[Arrival]) -> None:
        if saved := list(arrivals):
            await self.call(self.station.records.save, saved)
        for arrival in saved:
            self.station.arrivals.wake(queue_of(arrival))

    async def behind(self, arrival: Arrival) -> list[Arrival]:
        queued = await self.call(self.station.records.arrivals, queue_of(arrival))
        return [each for each in queued if each.id != arrival.id]

    async def decide(self, question: str, sender: str, decision: str, language: Language = ENGLISH) -> str:
        return await self._questions.decide(question, str(sender), decision, language)

    @property
    def hears_audio(self) -> bool:
        return bool(set_on_agents(self.binding.document, "transcription_model"))

    async def stop(self, speaker: Speaker) -> int:
        conversation_id = self.station.conversation_for(speaker)
        stopped = await self.conversations.stop_all(conversation_id, await self.station.audience_in(speaker))
        self.station.deliveries.wake(conversation_id)
        return sum(record.kind != "task" for record in stopped)

    async def clear(self, speaker: Speaker) -> None:
        conversation_id = self.station.conversation_for(speaker)
        await self.conversations.clear(conversation_id, await self.station.audience_in(speaker))
        self.station.deliveries.wake(conversation_id)

    async def usage(self, speaker: Speaker) -> list[Usage]:
        is_guest = await self.station.audience_in(speaker) == "guest"
        return [] if is_guest else await self.conversations.usage(self.station.conversation_for(speaker))

    async def pending(self, speaker: Speaker) -> Pending:
        conversation_id, audience = self.station.conversation_for(speaker), await self.station.audience_in(speaker)
        tasks = await tasks_in_words(self.conversations, conversation_id, audience)
        return Pending(tasks, await reminders_in_words(self.station, speaker))

    # For the server

    async def recipient(self, speaker: Speaker) -> tuple[float, Recipient] | None:
        return await self.station.recipient(speaker)

    def audience_of(self, recipient: Recipient) -> Audience | None:
        return audience_of(self.channel, recipient) if self.channel.admits(recipient) else None

    def is_group(self, recipient: Recipient) -> bool:
        return self.channel.is_group(recipient.to)

    async def facts(self) -> Mapping[str, Any]:
        strangers = {"strangers": await self._strangers.waiting()} if isinstance(self.config, ChannelConfig) else {}
        return {**strangers, **await super().facts()}

    def jobs(self) -> list[Coroutine[Any, Any, None]]:
        inbox_seconds = _WEBHOOK_SWEEP_SECONDS if self.channel.has_webhook else _SWEEP_SECONDS
        return [
            Outbox(self.station).work_off(_SWEEP_SECONDS),
            Deliveries(self.station, self._questions).work_off(_DELIVERY_SWEEP_SECONDS),
            Inbox(self.station, self._strangers).work_off(inbox_seconds),
            self._questions.keep_asking_owners(),
            *super().jobs(),
        ]
