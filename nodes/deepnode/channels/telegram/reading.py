"""Reads a message or an album: whether it is for the bot, and what the agent is given."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from deepnode import InputError
from deepnode.channels.telegram.commands import KNOWN
from deepnode.channels.telegram.errors import FloodError, RefusedError, TelegramError
from deepnode.channels.telegram.updates import File, Message, User
from deepnode.kit import ATTACHMENT_BYTES, backoff, check_attachment_sizes, clip, unique_name

if TYPE_CHECKING:
    from deepnode.channels.telegram.client import Client

_DOWNLOAD_TRIES = 10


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
    return command in KNOWN or bool(answered and answered.id == bot.id) or any(each.mentions(bot) for each in messages)


def command_in(bot: User, messages: Sequence[Message]) -> str:
    """Empty unless it is one of the bot's own. Any other text that starts with a slash goes to the agent."""
    command = messages[0].command()[0] if messages else ""
    return command if command in KNOWN and is_for(bot, messages) else ""


def is_readable(message: Message) -> bool:
    return bool(message.text or message.attachment)


def text_of(bot: User, messages: Sequence[Message]) -> str:
    """Without the bot's name in front, and after what it replies to, which the agent may never have seen."""
    text = "\n\n".join(filter(None, (message.words() for message in messages)))
    text = re.sub(rf"^(/\w+)?@{re.escape(bot.username)}\b(?(1)|[,:]?)", r"\1", text, flags=re.IGNORECASE).strip()
    first, answered = messages[0], messages[0].answered
    quoted = first.quote.text if first.quote else answered.words() if answered else ""
    if answered and answered.sender and answered.sender.id == bot.id and not first.quote:
        quoted = ""
    return "\n\n".join(filter(None, ["\n".join(f"> {line}" for line in quoted.splitlines()), text]))


def attachments_of(messages: Sequence[Message]) -> list[File]:
    return [file for message in (messages[0].answered, *messages) if message and (file := message.attachment)]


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
                raise InputError(
                    f"{name} is larger than the 20 MB that Telegram gives a bot. Send a smaller file."
                ) from None
            raise InputError(f"I could not fetch {name}. {error}") from None
        except TelegramError as error:
            await asyncio.sleep(error.seconds if isinstance(error, FloodError) else delay)
    raise InputError(f"I could not fetch {name} from Telegram. Please send it again.")
