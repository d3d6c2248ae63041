"""Connects a bot and gets its updates into the inbox, saying how that goes."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from deepnode.spec.errors import StorageError
from deepnode.storage.storage import Storage
from deepnode.telegram.bots import Post
from deepnode.telegram.client import Client, FloodError, RefusedError, RivalError, TelegramError, TokenError
from deepnode.telegram.records import Records, State
from deepnode.telegram.tasks import backoff
from deepnode.telegram.updates import User

logger = logging.getLogger("deepnode")

T = TypeVar("T")

_POLL_SECONDS = 25
_WEBHOOK_CHECK_SECONDS = 10
# Two pollers cut each other off in turn, so one poll that works proves nothing.
_RIVAL_SECONDS = 8
_WRONG_TOKEN_SECONDS = 60


class Receiver:
    def __init__(self, post: Post, client: Client, storage: Storage, records: Records) -> None:
        self._post = post
        self._client = client
        self._call = storage.call
        self._records = records
        self._reported: tuple[State, str] = ("connecting", "")
        self._rival_until = 0.0

    async def identify(self) -> User:
        me = await self._insist(self._client.me)
        await self._call(self._records.report, self._post.binding.workflow_id, *self._reported, username=me.username)
        return me

    async def receive(self) -> None:
        await (self._keep_webhook() if self._post.binding.connection.webhook_url else self._poll())

    async def _poll(self) -> None:
        await self._insist(self._client.delete_webhook)
        offset = None

        async def one_round() -> None:
            nonlocal offset
            is_contested = time.monotonic() < self._rival_until
            seconds = _POLL_SECONDS if self._reported[0] == "online" else _RIVAL_SECONDS if is_contested else 0
            updates = await self._client.updates(offset, seconds)
            if updates:
                await self._call(self._records.save, updates)
                self._post.arrived.set()
            # The next offset confirms these, now that they are saved. It is not kept longer: ids can jump back.
            offset = updates[-1]["update_id"] + 1 if updates else None
            if time.monotonic() >= self._rival_until:
                await self._report("online")

        while True:
            await self._insist(one_round)

    async def _keep_webhook(self) -> None:
        connection = self._post.binding.connection

        async def set_webhook() -> None:
            try:
                await self._client.set_webhook(connection.webhook_url, connection.webhook_secret)
            except RefusedError as error:
                raise TelegramError(f"Telegram does not take the public address. {error}") from None

        await self._insist(set_webhook)
        await self._report("online")
        while True:
            await asyncio.sleep(_WEBHOOK_CHECK_SECONDS)
            url, trouble = await self._insist(self._client.webhook)
            if url != connection.webhook_url:
                await self._report("problem", "Another program has taken this bot. Stop it, then switch off and on.")
            elif trouble:
                await self._report("problem", f"Telegram cannot deliver to the public address. {trouble}")
            else:
                await self._report("online")

    async def _insist(self, attempt: Callable[[], Awaitable[T]]) -> T:
        delays, has_failed = backoff(), False
        while True:
            delay = next(delays)
            try:
                return await attempt()
            except FloodError as error:
                delay = error.seconds
            except (TelegramError, StorageError) as error:
                if isinstance(error, RivalError):
                    delay = _RIVAL_SECONDS / 2
                    self._rival_until = time.monotonic() + delay + _RIVAL_SECONDS
                elif isinstance(error, TokenError):
                    delay = _WRONG_TOKEN_SECONDS
                # One dropped connection is not worth a word.
                if has_failed or isinstance(error, RivalError | TokenError):
                    await self._report("problem", str(error))
                has_failed = True
            await asyncio.sleep(delay)

    async def _report(self, state: State, detail: str = "") -> None:
        if (state, detail) == self._reported:
            return
        workflow_id = self._post.binding.workflow_id
        if detail:
            logger.warning("The Telegram bot of the workflow '%s' has a problem. %s", workflow_id, detail)
        with suppress(StorageError):  # The next round reports it.
            await self._call(self._records.report, workflow_id, state, detail)
            self._reported = (state, detail)
