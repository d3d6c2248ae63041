"""What the bots remember: who was turned away, and which groups have moved."""

import asyncio
import time
from typing import Any

from deepnode import Arrival, ChannelContext, Reply
from deepnode.channels.telegram.text import Text
from deepnode.channels.telegram.updates import User

_STRANGERS = 20
_STRANGER_DAYS = 30
_QUIET_SECONDS = 10


async def first_id(context: ChannelContext, chat_id: int) -> int:
    """A group that became a supergroup keeps its memory under its first id."""
    return int(await context.note(f"moved:{chat_id}") or chat_id) if chat_id < 0 else chat_id


async def note_move(context: ChannelContext, old_id: int, new_id: int) -> None:
    await context.set_note(f"moved:{new_id}", await first_id(context, old_id))


class Strangers:
    def __init__(self, bot_id: int) -> None:
        self._key = f"strangers:{bot_id}"
        self._changing = asyncio.Lock()

    async def waiting(self, context: ChannelContext) -> list[dict[str, Any]]:
        """Those who are still not let in, the latest first."""
        since, noted = time.time() - _STRANGER_DAYS * 24 * 3600, await context.note(self._key) or []
        return [
            each for each in noted if each["at"] > since and not context.config.admits(each["id"], each["username"])
        ]

    async def turn_away(self, context: ChannelContext, arrival: Arrival, user: User) -> list[Reply]:
        """A burst of messages gets one reply, so that a stranger cannot fill the outbox."""
        async with self._changing:
            known = await self.waiting(context)
            if any(each["id"] == user.id and time.time() - each["at"] < _QUIET_SECONDS for each in known):
                return []
            name = f"{user.first_name} {user.last_name}".strip()
            latest = {"id": user.id, "name": name, "username": user.username, "at": time.time()}
            others = [each for each in known if each["id"] != user.id]
            await context.set_note(self._key, [latest, *others][:_STRANGERS], days=_STRANGER_DAYS)
        told = Text(text="This bot is private. Your id is ").plus(str(user.id), "code")
        return [told.plus(". Ask its owner to let you in, and then write again.").put_in(Reply(to=arrival.to))]
