"""Connects a bot and gets its updates into the inbox, saying how that goes."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import ValidationError

from deepnode import ChannelContext, StorageError
from deepnode.channels.telegram.errors import FloodError, RefusedError, RivalError, TelegramError, TokenError
from deepnode.channels.telegram.notes import note_move
from deepnode.channels.telegram.updates import Update, User
from deepnode.kit import backoff, well_formed

if TYPE_CHECKING:
    from deepnode.channels.telegram.client import Client

T = TypeVar("T")

_POLL_SECONDS = 25
_WEBHOOK_CHECK_SECONDS = 10
# Two pollers cut each other off in turn, so one poll that works proves nothing.
_RIVAL_SECONDS = 8
_WRONG_TOKEN_SECONDS = 60


async def save_updates(context: ChannelContext, received: Iterable[Any]) -> None:
    """Leaves out what is neither a message nor a press."""
    arrivals = []
    for body in map(well_formed, received):
        try:
            update = Update.model_validate(body)
        except ValidationError:
            continue
        if update.moved:
            await note_move(context, *update.moved)
        elif arrival := update.arrival(body):
            arrivals.append(arrival)
    await context.save(arrivals)


class Receiver:
    def __init__(self, client: Client, context: ChannelContext) -> None:
        self._client = client
        self._context = context
        self._is_online = False
        self._rival_until = 0.0

    async def identify(self) -> User:
        me = await self._insist(self._client.me)
        await self._context.report("connecting", name=f"@{me.username}")
        return me

    async def poll(self) -> None:
        await self._insist(self._client.delete_webhook)
        offset = None

        async def one_round() -> None:
            nonlocal offset
            is_contested = time.monotonic() < self._rival_until
            seconds = _POLL_SECONDS if self._is_online else _RIVAL_SECONDS if is_contested else 0
            updates = await self._client.updates(offset, seconds)
            await save_updates(self._context, updates)
            # The next offset confirms these, now that they are saved. It is not kept longer: ids can jump back.
            offset = updates[-1]["update_id"] + 1 if updates else None
            if time.monotonic() >= self._rival_until:
                await self._report()

        while True:
            await self._insist(one_round)

    async def keep_webhook(self, own_url: str, secret: str) -> None:
        async def set_webhook() -> None:
            try:
                await self._client.set_webhook(own_url, secret)
            except RefusedError as error:
                raise TelegramError(f"Telegram does not take the public URL. {error}") from None

        await self._insist(set_webhook)
        await self._report()
        while True:
            await asyncio.sleep(_WEBHOOK_CHECK_SECONDS)
            url, trouble = await self._insist(self._client.webhook)
            if url != own_url:
                await self._report("Another program has taken this bot. Stop it, then switch off and on.")
            elif trouble:
                await self._report(f"Telegram cannot deliver to the public URL. {trouble}")
            else:
                await self._report()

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
                    await self._report(str(error))
                has_failed = True
            await asyncio.sleep(delay)

    async def _report(self, problem: str = "") -> None:
        self._is_online = not problem
        skipped = " ".join(map(str, self._context.config.skipped_entries()))
        await self._context.report("problem" if problem else "online", problem or skipped)
