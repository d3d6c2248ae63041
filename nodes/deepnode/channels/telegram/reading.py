"""Reads a message or an album: whether it is for the bot, and what the agent is given."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from deepnode import CHAT_COMMANDS, InputError, Notice
from deepnode.channels.telegram.errors import FloodError, RefusedError, TelegramError
from deepnode.channels.telegram.updates import File, Message, User
from deepnode.kit import ATTACHMENT_BYTES, backoff, check_attachment_sizes, clip, unique_name

if TYPE_CHECKING:
    from deepnode.channels.telegram.client import Client

# Telegram sends /start when someone opens the chat.
_COMMANDS = {"start", "person", *CHAT_COMMANDS}
# How all that an owner is sent about a hand-over begins, be it a text or the name of a file.
_HANDOVER_CODE = re.compile(r"#?(h[0-9a-f]{8})\b")
_DOWNLOAD_TRIES = 10
_QUOTED_CHARACTERS = 1000


def is_for(bot: User, messages: Sequence[Message]) -> bool:
    first = messages[0]
    is_from_a_bot = first.sender is None or (first.sender.is_bot and not first.sender_chat)
    if is_from_a_bot or first.is_automatic_forward or first.is_event:
        return False
    if first.is_private:
        return True
    command, named = first.command()
    if named:
        return named == bot.username.lower()
    answered = first.answered and first.answered.sender
    return (
        command in _COMMANDS or bool(answered and answered.id == bot.id) or any(each.mentions(bot) for each in messages)
    )


def command_in(bot: User, messages: Sequence[Message]) -> str:
    """Empty unless it is one of the bot's own. Any other text that starts with a slash goes to the agent."""
    command = messages[0].command()[0] if messages else ""
    return command if command in _COMMANDS and is_for(bot, messages) else ""


def handover_answered(bot: User, messages: Sequence[Message]) -> str:
    """The code of the hand-over that the message which they reply to is about, if it is about one."""
    answered = messages[0].answered if messages[0].is_private else None
    if not (answered and answered.sender and answered.sender.id == bot.id):
        return ""
    found = _HANDOVER_CODE.match(answered.document.file_name if answered.document else answered.text)
    return found[1] if found else ""


def about_handover(code: str, text: str) -> str:
    """An owner's reply to a message about a hand-over, as the command that it stands for."""
    if text.lower() == "/back":
        return f"/back {code}"
    return text if text.lower().startswith(("/reply ", "/back ")) else f"/reply {code} {text}"


def without_quote(messages: Sequence[Message]) -> list[Message]:
    return [each.model_copy(update={"reply_to_message": None, "quote": None}) for each in messages]


def is_readable(message: Message, *, hears_audio: bool) -> bool:
    return bool(message.text or message.rich_message or message.attachment or (hears_audio and message.recording))


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def _said(message: Message) -> str:
    """With what sets it apart from the message before it."""
    if origin := message.forward_origin:
        return f"[Forwarded from {' '.join(origin.name.split())}]\n{_quoted(message.words())}".strip() + "\n\n"
    return message.words() and message.words() + ("\n" if message.may_be_cut else "\n\n")


def text_of(bot: User, messages: Sequence[Message]) -> str:
    """Without the bot's name in front, and after what it replies to, which the agent may never have seen."""
    text = "".join(map(_said, messages))
    text = re.sub(rf"^(/\w+)?@{re.escape(bot.username)}\b(?(1)|[,:]?)", r"\1", text, flags=re.IGNORECASE).strip()
    first, answered = messages[0], messages[0].answered
    quoted = first.quote.text if first.quote else answered.words() if answered else ""
    if answered and answered.sender and answered.sender.id == bot.id and not first.quote:
        # The agent knows its latest answer. Of an older one, the start tells which is meant.
        quoted = "" if answered.message_id == first.message_id - 1 else clip(quoted, _QUOTED_CHARACTERS)
    return "\n\n".join(filter(None, [_quoted(quoted), text]))


def outside_text(bot: User, messages: Sequence[Message]) -> str:
    """Names what the text has from somebody else."""
    first, answered = messages[0], messages[0].answered
    if any(each and each.forward_origin for each in (answered, *messages)):
        return "a forwarded message"
    known = {bot.id, first.sender and first.sender.id}
    quotes_another = not (answered.sender and answered.sender.id in known) if answered else bool(first.quote)
    return "a quoted message" if quotes_another else ""


def attachments_of(messages: Sequence[Message], *, hears_audio: bool) -> list[File]:
    found = (
        each.attachment or (each.recording if hears_audio else None)
        for each in (messages[0].answered, *messages)
        if each
    )
    return list(filter(None, found))


async def download(client: Client, attachments: Sequence[File]) -> dict[str, bytes]:
    """Raises an InputError for the user."""
    files: dict[str, bytes] = {}
    for file in attachments:
        name = clip(file.file_name.replace("\\", "/").rpartition("/")[2].strip(), 200) or "file"
        check_attachment_sizes([(name, file.file_size)])
        files[unique_name(name, files)] = await _fetch(client, file, name)
    return files


async def _fetch(client: Client, file: File, name: str) -> bytes:
    for delay in islice(backoff(), _DOWNLOAD_TRIES):
        try:
            return await client.download(file.file_id, ATTACHMENT_BYTES)
        except RefusedError as error:
            if "too big" in str(error):
                raise InputError(Notice("telegram_file_too_large", name=name)) from None
            raise InputError(Notice("telegram_file_refused", name=name, cause=str(error))) from None
        except TelegramError as error:
            await asyncio.sleep(error.seconds if isinstance(error, FloodError) else delay)
    raise InputError(Notice("telegram_file_lost", name=name))
