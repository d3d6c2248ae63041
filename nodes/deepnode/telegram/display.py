"""The typing status and the one progress message of a turn. Both give way to answers, and neither is stored."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from deepnode.spec.errors import StorageError
from deepnode.telegram.client import FloodError, TelegramError
from deepnode.telegram.context import Context
from deepnode.telegram.letters import Letter, Text
from deepnode.telegram.progress import Progress
from deepnode.telegram.records import Turn
from deepnode.telegram.tasks import cancel

_TICK_SECONDS = 0.5
_TYPING_SECONDS = 4.5
_EDIT_SECONDS = 2
_GROUP_EDIT_SECONDS = 6
_CLOSING_SECONDS = 10


class Display:
    def __init__(self, context: Context, turn: Turn, progress: Progress) -> None:
        self._context = context
        self._turn = turn
        self._progress = progress
        self._message_id = turn.progress_id
        self._shown: Text | None = None
        self._next_typing = self._next_edit = 0.0
        self._is_dropped = False

    @asynccontextmanager
    async def showing(self) -> AsyncIterator[None]:
        ended = asyncio.Event()
        task = asyncio.create_task(self._show(ended))
        try:
            yield
            ended.set()
            # A message that is on its way has to be known, to be deleted later.
            await asyncio.wait([task], timeout=_CLOSING_SECONDS)
        finally:
            await cancel(task)

    def removal(self) -> list[Letter]:
        return (
            [Letter(kind="deletion", place=self._turn.place, message_id=self._message_id)] if self._message_id else []
        )

    async def _show(self, ended: asyncio.Event) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_TICK_SECONDS):
                    await ended.wait()
            if ended.is_set():
                return
            await self.refresh(is_typing=True)

    async def refresh(self, *, is_typing: bool = False) -> None:
        context, place, now = self._context, self._turn.place, time.monotonic()
        if self._is_dropped or not context.outbox.has_room(place.chat):
            return
        body = self._progress.text()
        is_wanted = self._progress.has_news and (is_typing or self._message_id is not None)
        try:
            if is_wanted and body != self._shown and now >= self._next_edit:
                self._next_edit = now + (_GROUP_EDIT_SECONDS if place.chat < 0 else _EDIT_SECONDS)
                self._shown = body
                async with context.outbox.pace.slot(place.chat):
                    await self._write(body)
            elif is_typing and now >= self._next_typing:
                self._next_typing = now + _TYPING_SECONDS
                await context.client.show_typing(place)
        except FloodError:
            self._is_dropped = True
        except (TelegramError, StorageError):
            # A first message may have arrived though its reply did not, and there is to be one at most.
            self._is_dropped = self._shown is not None and self._message_id is None

    async def _write(self, body: Text) -> None:
        context, place = self._context, self._turn.place
        if self._message_id:
            await context.client.edit(place.chat, self._message_id, body)
        else:
            self._message_id = await context.client.send(place, body, quietly=True)
            self._next_typing = 0  # A message ends the typing status.
            await context.storage.call(context.records.set_progress_id, self._turn, self._message_id)
