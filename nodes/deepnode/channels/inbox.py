"""Works off the saved arrivals: each sender's in order, and different senders' side by side."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from deepnode.channels.access import Strangers, audience_of
from deepnode.channels.handovers import OwnersHandovers
from deepnode.channels.records import Delivery
from deepnode.channels.station import Station
from deepnode.conversations import words
from deepnode.conversations.commands import command_in, obey, recalls
from deepnode.conversations.handovers import offers_person
from deepnode.languages.catalogues import ENGLISH, Language
from deepnode.languages.notices import Notice
from deepnode.schedules.timetable import Timetable
from deepnode.spec.audience import Audience
from deepnode.spec.channels import Arrival, Recipient, Reply
from deepnode.spec.errors import ConfigError, InputError, StorageError
from deepnode.spec.identity import Speaker
from deepnode.spec.triggers import Message
from deepnode.triggers.bindings import cause_of

# Nothing marks a group's last part, so it is whole once no more has come for this long.
_GROUP_SECONDS = 1.5
# What is sent to a webhook can overtake what was sent before it, and a comment comes just ahead of what it is about.
_SETTLING_SECONDS = 0.25


async def reminders_in_words(station: Station, speaker: Speaker) -> list[str]:
    reminders = await station.call(Timetable(station.runner.storage.database).reminders, station.workflow_id, speaker)
    return [reminder.describe() for reminder in reminders]


def _in_english(arrival: Arrival) -> Arrival:
    """All but guests are told causes and settings, which have no translations."""
    return arrival.model_copy(update={"to": arrival.to.model_copy(update={"language": ENGLISH})})


class Inbox:
    def __init__(self, station: Station, strangers: Strangers) -> None:
        self._station = station
        self._strangers = strangers
        self._handovers = OwnersHandovers(station)
        self._call = station.call
        self._records = station.records

    async def work_off(self, sweep_seconds: float) -> None:
        await self._station.arrivals.work_off(self._take_next, partial(self._call, self._records.queues), sweep_seconds)

    async def _take_next(self, queue: str, _woken: asyncio.Event) -> bool:
        arrivals = await self._call(self._records.arrivals, queue)
        if len(arrivals) == 1 and arrivals[0].position is not None:
            await asyncio.sleep(_SETTLING_SECONDS)
            arrivals = await self._call(self._records.arrivals, queue)
        if not arrivals:
            return False
        if arrivals[0].group or arrivals[0].may_go_on or len(self._whole(arrivals)) > 1:
            await self._gather(queue)
        else:
            await self._handle(arrivals[0])
        return True

    def _whole(self, arrivals: Sequence[Arrival]) -> list[Arrival]:
        """The first, and those that were sent with it. One that has been gathered is whole."""
        parts = list(arrivals[:1])
        for each in arrivals[1:] if parts and not parts[0].later_parts else ():
            is_next = arrivals[len(parts)] is each
            if (each.group and each.group == parts[-1].group) or (
                is_next and self._station.channel.continues(parts[-1], each)
            ):
                parts.append(each)
        return parts

    async def _gather(self, queue: str) -> None:
        parts: list[Arrival] = []
        while True:
            found = self._whole(await self._call(self._records.arrivals, queue))
            if len(found) == len(parts):
                break
            parts = found
            await asyncio.sleep(_GROUP_SECONDS)
        if parts:
            await self._call(self._records.join, *parts)

    async def _handle(self, arrival: Arrival) -> None:
        station, key = self._station, arrival.key or arrival.id
        replies: list[Reply] = []
        run_ids: list[str] = []
        audience: Audience = "guest"
        try:
            handled = await station.channel.handle(arrival)
            # Fetching its files takes time, in which its sender may have been forgotten.
            if not await self._call(self._records.is_pending, arrival):
                return
            for each in handled:
                if isinstance(each, Reply):
                    replies.append(each)
                    continue
                if not isinstance(each, Message):
                    raise TypeError(f"handle has to return Messages and Replies, not {type(each).__name__}.")
                sender = Recipient(arrival.sender, arrival.to.unquoted(), each.sender_handle, each.is_guest)
                if not station.channel.admits(sender):
                    replies = await self._strangers.turn_away(sender, each.sender_name, arrival.to)
                    break
                if (audience := audience_of(station.channel, sender)) != "guest":
                    arrival = _in_english(arrival)
                    sender = replace(sender, to=arrival.to.unquoted())
                await self._call(self._records.remember, station.conversation_for(each.speaker), sender)
                if audience == "owner" and (told := await self._handovers.obey(each, key)) is not None:
                    replies.append(Reply(to=arrival.to, text=told))
                elif command := command_in(each):
                    said = await self._obey(command, each.speaker, audience, arrival.to.language)
                    replies.append(Reply(to=arrival.to, text=said))
                else:
                    own_key = f"{key}+{len(run_ids)}" if run_ids else key
                    is_personal = each.is_personal and not station.channel.is_group(arrival.to)
                    addressed = replace(each, is_guest=audience == "guest", is_personal=is_personal)
                    run_ids.append(await station.runner.submit(addressed, own_key))
        except StorageError:
            raise
        except Exception as error:
            # Trying it again for ever would hold up all that this person sends.
            earlier = await self._call(station.runs.records.with_key, station.workflow_id, station.runner.run_key(key))
            if earlier and not run_ids:
                run_ids = [earlier.id]  # It was accepted just before a crash.
            else:
                replies.append(Reply(to=arrival.to, text=self._apology(error, audience, arrival.to.language)))
        await self._finish(arrival, replies, run_ids)

    async def _obey(self, command: str, speaker: Speaker, audience: Audience, language: Language) -> str:
        station, conversation_id = self._station, self._station.conversation_for(speaker)
        how_to_use = station.channel.how_to_use
        how = how_to_use.say(language) if isinstance(how_to_use, Notice) else how_to_use
        introduction = "\n\n".join(filter(None, [station.runner.description, how]))
        reminders = await reminders_in_words(station, speaker)
        reply = await obey(
            command,
            station.conversations,
            conversation_id,
            audience,
            language,
            introduction=introduction,
            reminders=reminders,
            offers_person=offers_person(station.runner.binding.document),
            recalls=recalls(station.runner.binding.document),
        )
        station.deliveries.wake(conversation_id)
        return reply

    async def _finish(self, arrival: Arrival, replies: list[Reply], run_ids: Sequence[str]) -> None:
        station = self._station
        records = [await station.runs.record(run_id) for run_id in run_ids]
        owed = [Delivery(record.id, record.conversation_id, arrival.sender, arrival.to) for record in records]
        for record in records[:1]:
            if await self._call(station.runs.records.queues.is_held_up, record.id):
                replies.append(Reply(to=arrival.to, text=Notice("held").say(arrival.to.language)))
        spoken = [reply for reply in replies if reply.text or reply.kind != "text"]
        await self._call(self._records.finish, arrival, await station.prepared(spoken), owed)
        for delivery in owed:
            station.deliveries.wake(delivery.conversation_id)
        for reply in spoken:
            station.replies.wake(reply.to.chat)

    def _apology(self, error: Exception, audience: Audience, language: Language) -> str:
        if isinstance(error, ConfigError):
            self._station.warn(f"The workflow cannot run. {error}")
        if isinstance(error, InputError):
            return words.refusal(error, audience, language)
        self._station.warn(f"A message failed. {cause_of(error)}")
        return Notice("message_failed").say(language)
