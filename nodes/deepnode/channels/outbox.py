"""Sends the stored replies: chats side by side, each in order. A reply stays until its service has taken it."""

import asyncio
from functools import partial

from deepnode.channels.station import Station
from deepnode.plumbing.concurrency import backoff, cancel
from deepnode.spec.channels import Reply, UndeliverableError
from deepnode.spec.errors import StorageError
from deepnode.triggers.bindings import cause_of

_CLOSING_SECONDS = 5


class Outbox:
    def __init__(self, station: Station) -> None:
        self._station = station
        self._records = station.records
        self._in_flight: set[asyncio.Task[None]] = set()

    async def work_off(self, sweep_seconds: float) -> None:
        try:
            await self._station.replies.work_off(
                self._send_next, partial(self._station.call, self._records.chats), sweep_seconds
            )
        finally:
            # What is on its way has to arrive and be noted, or it would be sent again.
            if self._in_flight:
                await asyncio.wait(self._in_flight, timeout=_CLOSING_SECONDS)
            await cancel(*self._in_flight)

    async def _send_next(self, chat: str, _woken: asyncio.Event) -> bool:
        station = self._station
        if (found := await station.call(self._records.first_reply, chat)) is None:
            return False
        reply_id, reply = found
        for failures, delay in enumerate(backoff()):
            try:
                async with station.channel.pace(reply):
                    # Its reader may have been forgotten while it waited.
                    if not await station.call(self._records.is_unsent, reply_id):
                        break
                    sending = asyncio.create_task(self._send(reply_id, reply))
                    self._in_flight.add(sending)
                    sending.add_done_callback(self._in_flight.discard)
                    await asyncio.shield(sending)
                break
            except UndeliverableError as refusal:
                if not refusal.instead and reply.kind not in ("outcome", "removal"):
                    refused = f"{station.runner.binding.spec.title} refused a reply to the chat {reply.to.chat}"
                    station.warn(f"{refused}, which stays in the run history. {refusal}")
                await station.call(self._records.replace_reply, reply_id, refusal.instead)
                break
            except Exception as error:
                if failures == 1:  # One dropped connection is not worth a word.
                    station.warn(f"A reply waits to be sent again. {cause_of(error)}")
                await asyncio.sleep(delay)
        return True

    async def _send(self, reply_id: str, reply: Reply) -> None:
        sent = await self._station.channel.send(reply)
        mark_sent = partial(self._records.mark_sent, reply_id, reply, None if sent is None else str(sent))
        for delay in backoff():
            try:
                # Until this is stored, a crash has the reply sent again.
                return await self._station.call(mark_sent)
            except StorageError as error:
                # It has arrived, so only this is tried again.
                self._station.warn(str(error))
                await asyncio.sleep(delay)
        return None
