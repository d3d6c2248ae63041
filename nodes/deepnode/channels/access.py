"""Who a channel's users are to the workflow, and what happens to those who are not let in."""

import asyncio
import time
from typing import Any

from deepnode.conversations import words
from deepnode.spec.audience import Audience
from deepnode.spec.channel_config import ChannelConfig
from deepnode.spec.channels import Address, Channel, Recipient, Reply
from deepnode.storage.trigger_tables import strangers_key

_STRANGERS = 20
_STRANGER_DAYS = 30
_QUIET_SECONDS = 10


def audience_of(channel: Channel, recipient: Recipient) -> Audience:
    """In a group it is whoever may read along, and not the one who wrote."""
    config, is_group = channel.context.config, channel.is_group(recipient.to)
    if recipient.is_guest:
        return "guest"
    if isinstance(config, ChannelConfig):
        is_open_group = is_group and config.allow_everyone
        if is_open_group or not config.knows(recipient.sender, recipient.handle):
            return "guest"
    return "owner" if recipient.sender in channel.owners and not is_group else "member"


class Strangers:
    """The last people who were turned away, so that the owner can let them in."""

    def __init__(self, channel: Channel, source: str) -> None:
        self._channel = channel
        self._key = strangers_key(source)
        self._changing = asyncio.Lock()

    async def waiting(self) -> list[dict[str, Any]]:
        """Those who are still not let in, the latest first."""
        since = time.time() - _STRANGER_DAYS * 24 * 3600
        noted = (each | {"id": str(each["id"])} for each in await self._channel.context.note(self._key) or ())
        return [
            each
            for each in noted
            if each["at"] > since
            and not self._channel.admits(Recipient(each["id"], Address(chat=""), each["username"]))
        ]

    async def turn_away(self, stranger: Recipient, name: str, to: Address) -> list[Reply]:
        """A burst of messages gets one reply, so that a stranger cannot fill the outbox."""
        async with self._changing:
            known = await self.waiting()
            if any(each["id"] == stranger.sender and time.time() - each["at"] < _QUIET_SECONDS for each in known):
                return []
            name = name.removesuffix(f"@{stranger.handle}").strip()
            latest = {"id": stranger.sender, "name": name, "username": stranger.handle, "at": time.time()}
            others = [each for each in known if each["id"] != stranger.sender]
            await self._channel.context.set_note(self._key, [latest, *others][:_STRANGERS], days=_STRANGER_DAYS)
        parts = words.turned_away(stranger.sender, to.language)
        return [Reply(to=to, text=words.plain(parts), parts=tuple(parts))]
