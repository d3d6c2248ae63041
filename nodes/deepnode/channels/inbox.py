"""Works off the saved arrivals: each sender's in order, and different senders' side by side."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from deepnode.channels.queues import Queues
from deepnode.channels.records import Delivery
from deepnode.plumbing.redaction import redact
from deepnode.spec.channels import Arrival, Recipient, Reply
from deepnode.spec.errors import ConfigError, InputError, StorageError
from deepnode.spec.triggers import Message
from deepnode.triggers.bindings import cause_of

if TYPE_CHECKING:
    from deepnode.channels.runner import ChannelRunner

# Nothing marks a group's last part, so it is whole once no more has come for this long.
_GROUP_SECONDS = 1.5
# What is sent to a webhook can overtake what was sent before it, and a comment comes just ahead of what it is about.
_SETTLING_SECONDS = 0.25

_OUT_OF_ORDER = "Sorry, I cannot answer just now: my workflow needs fixing. Please send that again later."
_HELD = "I am still waiting for the owner's decision. I have your message, and will read it after that."
_FAILED = "Sorry, something went wrong with that message. Please send it again."


class Inbox:
    def __init__(self, runner: ChannelRunner) -> None:
        self._runner = runner
        self._call = runner.call
        self._records = runner.records
        self.queues = Queues(self._take_next, runner.warn)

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
                is_next and self._runner.channel.continues(parts[-1], each)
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
        runner, key = self._runner, arrival.key or arrival.id
        replies: list[Reply] = []
        run_ids: list[str] = []
        try:
            for each in await runner.channel.handle(arrival):
                if isinstance(each, Reply):
                    replies.append(each)
                elif isinstance(each, Message):
                    recipient = Recipient(arrival.sender, arrival.to.unquoted(), each.sender_handle, each.is_guest)
                    await self._call(self._records.remember, runner.conversation_for(each.speaker), recipient)
                    run_ids.append(await runner.submit(each, f"{key}+{len(run_ids)}" if run_ids else key))
                else:
                    raise TypeError(f"handle has to return Messages and Replies, not {type(each).__name__}.")
        except StorageError:
            raise
        except Exception as error:
            # Trying it again for ever would hold up all that this person sends.
            runs, workflow_id = runner.dispatcher.runs.records, runner.binding.document["id"]
            if not run_ids and (earlier := await self._call(runs.with_key, workflow_id, runner.run_key(key))):
                run_ids = [earlier]  # It was accepted just before a crash.
            else:
                replies.append(Reply(to=arrival.to, text=self._apology(error)))
        owed = [Delivery(each, await runner.conversation_of(each), arrival.sender, arrival.to) for each in run_ids]
        for delivery in owed[:1]:
            queue = await self._call(runner.dispatcher.runs.records.queue, delivery.conversation_id)
            if delivery.run_id in [entry.id for entry in queue[1:]] and queue[0].awaits_owner:
                replies.append(Reply(to=arrival.to, text=_HELD))
        await self._call(self._records.finish, arrival, await runner.prepared(replies), owed)
        for delivery in owed:
            runner.deliveries.queues.wake(delivery.conversation_id)
        for reply in replies:
            runner.outbox.queues.wake(reply.to.chat)

    def _apology(self, error: Exception) -> str:
        if isinstance(error, ConfigError):
            self._runner.warn(f"The workflow cannot run. {error}")
            return _OUT_OF_ORDER
        if isinstance(error, InputError):
            return redact(str(error))
        self._runner.warn(f"A message failed. {cause_of(error)}")
        return _FAILED
