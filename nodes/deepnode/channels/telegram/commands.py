"""What the bot answers by itself, with no model call."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from deepnode import ChannelContext, Speaker, Usage
from deepnode.channels.telegram.errors import TelegramError
from deepnode.kit import counted

if TYPE_CHECKING:
    from deepnode.channels.telegram.client import Client

_COMMANDS = {
    "new": "Forget this conversation and start again",
    "stop": "Stop the work, and what is queued",
    "cost": "Show what this conversation has cost",
    "help": "Show what I can do",
}
KNOWN = {"start", *_COMMANDS}


async def set_menu(client: Client) -> None:
    with suppress(TelegramError):  # The commands work without their menu.
        await client.set_commands(_COMMANDS)


def introduction(context: ChannelContext) -> str:
    usage = "Send me a message, a document or a photo. In a group, mention me or reply to me."
    listed = "\n".join(f"/{name}: {text}" for name, text in _COMMANDS.items())
    return "\n\n".join(filter(None, [context.description, usage, listed]))


async def obey(context: ChannelContext, command: str, speaker: Speaker) -> str:
    """Returns the reply. Each can be repeated after a crash, as later messages wait behind it."""
    match command:
        case "new":
            await context.clear(speaker)
            return "This is a new conversation. I have forgotten the last one."
        case "stop":
            # A stopped run answers for itself.
            return "" if await context.stop(speaker) else "Nothing is running."
        case "cost":
            return _cost(await context.usage(speaker))
    return introduction(context)


def _cost(usages: list[Usage]) -> str:
    if not usages:
        return "This conversation has cost nothing so far."
    total = f"This conversation, {counted(len(usages), 'message')}:\n{Usage.sum(usages).describe()}"
    return total if len(usages) == 1 else f"{total}\n\nThe last message:\n{usages[0].describe()}"
