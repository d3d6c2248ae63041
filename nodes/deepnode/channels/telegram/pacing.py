"""Keeps a bot within Telegram's rates: a message a second in a chat, 20 a minute in a group, 30 a second in all."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from deepnode.channels.telegram.errors import FloodError

_CHAT_GAP = 1.0
_GROUP_GAP = 3.0
_ANY_GAP = 1 / 25
_REMEMBERED_CHATS = 1000


class Pace:
    def __init__(self) -> None:
        self._free_at: dict[int, float] = {}
        self._busy: set[int] = set()
        # Whoever ran the bot before may just have sent something.
        self._next_slot = time.monotonic() + _CHAT_GAP

    def is_free(self, chat: int) -> bool:
        return chat not in self._busy and self._free_at.get(chat, 0) <= time.monotonic()

    def has_room(self, chat: int) -> bool:
        """For what may as well be left out."""
        return self.is_free(chat) and self._next_slot < time.monotonic() + 5 * _ANY_GAP

    @asynccontextmanager
    async def slot(self, chat: int, *, is_message: bool = True) -> AsyncIterator[None]:
        """Waits until the chat may be sent something. A flood wait holds up this chat alone."""
        while not self.is_free(chat):  # noqa: ASYNC110
            await asyncio.sleep(max(self._free_at.get(chat, 0) - time.monotonic(), 0.05))
        self._busy.add(chat)
        pause = (_GROUP_GAP if chat < 0 else _CHAT_GAP) if is_message else 0.0
        try:
            start = max(self._next_slot, time.monotonic())
            self._next_slot = start + _ANY_GAP
            await asyncio.sleep(start - time.monotonic())
            yield
        except FloodError as error:
            pause = max(pause, error.seconds)
            raise
        finally:
            now = time.monotonic()
            if len(self._free_at) > _REMEMBERED_CHATS:
                self._free_at = {other: at for other, at in self._free_at.items() if at > now}
            self._free_at[chat] = now + pause
            self._busy.remove(chat)
