"""What the bot answers by itself, with no model call."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from deepnode import ChannelContext, Pending, Speaker, Usage
from deepnode.channels.telegram.errors import TelegramError
from deepnode.kit import counted

if TYPE_CHECKING:
    from deepnode.channels.telegram.client import Client

_COMMANDS = {
    "new": "Forget this conversation and start again",
    "stop": "Stop the work, and what is queued",
    "tasks": "List background tasks and reminders",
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


async def obey(context: ChannelContext, command: str, speaker: Speaker, *, is_guest: bool) -> str:
    """Returns the reply. Each can be repeated after a crash, as later messages wait behind it."""
    match command:
        case "new":
            pending = await context.pending(speaker)
            await context.clear(speaker)
            return f"This is a new conversation. I have forgotten the last one. {_fate_of(pending)}".strip()
        case "stop":
            pending = await context.pending(speaker)
            # A stopped run answers for itself.
            was_busy = await context.stop(speaker) or pending.tasks
            return f"{'' if was_busy else 'Nothing is running.'} {_fate_of(pending)}".strip()
        case "tasks":
            return _listing(await context.pending(speaker), is_guest=is_guest)
        case "cost":
            return _cost(await context.usage(speaker))
    return introduction(context)


def _fate_of(pending: Pending) -> str:
    stopped = f"I have stopped {counted(len(pending.tasks), 'background task')}." if pending.tasks else ""
    kept = f"I have kept {counted(len(pending.reminders), 'reminder')}; see /tasks." if pending.reminders else ""
    return f"{stopped} {kept}".strip()


def _listing(pending: Pending, *, is_guest: bool) -> str:
    # What a subagent was told is among the workflow's insides.
    tasks = ["Under way"] * len(pending.tasks) if is_guest else pending.tasks
    lists = {"Background tasks:": tasks, "Reminders:": pending.reminders}
    parts = ["\n".join([title, *(f"• {line}" for line in lines)]) for title, lines in lists.items() if lines]
    return "\n\n".join([*parts, "To cancel one, just ask me."]) if parts else "There are no tasks and no reminders."


def _cost(usages: list[Usage]) -> str:
    if not usages:
        return "This conversation has cost nothing so far."
    total = f"This conversation, {counted(len(usages), 'message')}:\n{Usage.sum(usages).describe()}"
    return total if len(usages) == 1 else f"{total}\n\nThe last message:\n{usages[0].describe()}"
