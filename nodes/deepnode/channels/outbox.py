"""Sends the stored replies: chats side by side, each in order. A reply stays until its service has taken it."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from deepnode.channels.queues import Queues
from deepnode.plumbing.concurrency import backoff, cancel
from deepnode.spec.channels import Reply, UndeliverableError
from deepnode.spec.errors import StorageError
from deepnode.triggers.bindings import cause_of

if TYPE_CHECKING:
    from deepnode.channels.runner import ChannelRunner

_CLOSING_SECONDS = 5


class Outbox:
    def __init__(self, runner: ChannelRunner) -> None:
        self._runner = runner
        self._records = runner.records
        self._in_flight: set[asyncio.Task[None]] = set()
        self.queues = Queues(self._send_next, runner.warn)

    async def work_off(self, sweep_seconds: float) -> None:
        try:
            await self.queues.work_off(partial(self._runner.call, self._records.chats), sweep_seconds)
        finally:
            # What is on its way has to arrive and be noted, or it would be sent again.
            if self._in_flight:
                await asyncio.wait(self._in_flight, timeout=_CLOSING_SECONDS)
            await cancel(*self._in_flight)

    async def _send_next(self, chat: str, _woken: asyncio.Event) -> bool:
        runner = self._runner
        if (found := await runner.call(self._records.first_reply, chat)) is None:
            return False
        reply_id, reply = found
        for failures, delay in enumerate(backoff()):
            try:
                async with runner.channel.pace(reply):
                    sending = asyncio.create_task(self._send(reply_id, reply))
                    self._in_flight.add(sending)
                    sending.add_done_callback(self._in_flight.discard)
                    await asyncio.shield(sending)
                break
            except UndeliverableError as refusal:
                if not refusal.instead and reply.kind not in ("outcome", "removal"):
                    refused = f"{runner.binding.spec.title} refused a reply to the chat {reply.to.chat}"
                    runner.warn(f"{refused}, which stays in the run history. {refusal}")
                await runner.call(self._records.replace_reply, reply_id, refusal.instead)
                break
            except Exception as error:
                if failures == 1:  # One dropped connection is not worth a word.
                    runner.warn(f"A reply waits to be sent again. {cause_of(error)}")
                await asyncio.sleep(delay)
        return True

    async def _send(self, reply_id: str, reply: Reply) -> None:
        sent = await self._runner.channel.send(reply)
        mark_sent = partial(self._records.mark_sent, reply_id, reply, None if sent is None else str(sent))
        for delay in backoff():
            try:
                # Until this is stored, a crash has the reply sent again.
                return await self._runner.call(mark_sent)
            except StorageError as error:
                # It has arrived, so only this is tried again.
                self._runner.warn(str(error))
                await asyncio.sleep(delay)
        return None
