"""One bot: what it does with each update, and how it sends."""

from __future__ import annotations

import asyncio
import hashlib
import hmac
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from starlette.exceptions import HTTPException
from starlette.requests import Request

from deepnode import (
    CHAT_COMMANDS,
    Address,
    Arrival,
    Channel,
    Endpoint,
    InputError,
    Message,
    Notice,
    Progress,
    Recipient,
    Reply,
    Speaker,
    UndeliverableError,
)
from deepnode.channels.telegram import reading, replies, updates
from deepnode.channels.telegram.display import Display
from deepnode.channels.telegram.errors import MovedError, RefusedError, TelegramError
from deepnode.channels.telegram.notes import first_id, note_move
from deepnode.channels.telegram.pacing import Pace
from deepnode.channels.telegram.receiving import Receiver, save_updates
from deepnode.kit import cancel

if TYPE_CHECKING:
    from deepnode.channels.telegram.client import Client

_STOP_CHECK_SECONDS = 0.5


def _told(arrival: Arrival, notice: Notice) -> Reply:
    return Reply(to=arrival.to, text=notice.say(arrival.to.language))


@dataclass
class TelegramChannel(Channel):
    """It is started again only when one of its two fields changes."""

    endpoint: Endpoint
    public_url: str
    """Empty for a bot that polls."""

    max_file_bytes = 50 * 2**20
    how_to_use = Notice("telegram_how_to_use")

    def __post_init__(self) -> None:
        self._bot_id = int(self.endpoint.key.partition(":")[0])
        # Derived from the token, so that every server process knows it, and nothing more is stored.
        self._secret = hmac.new(self.endpoint.key.encode(), b"deepnode webhook", hashlib.sha256).hexdigest()
        self._displays = WeakKeyDictionary[Progress, Display]()

    @property
    def source(self) -> str:
        return f"telegram:{self._bot_id}"

    @property
    def has_webhook(self) -> bool:
        return bool(self.public_url)

    @property
    def owners(self) -> Mapping[str, Address]:
        return {owner: Address(chat=owner) for owner in self.context.config.owners if owner.isdigit()}

    def is_group(self, to: Address) -> bool:
        return to.chat.startswith("-")

    def recipient_of(self, speaker: Speaker) -> Recipient | None:
        user = re.fullmatch(r"telegram-([0-9]{1,18})", speaker.user)
        place = user and re.fullmatch(r"(-?[0-9]{1,18})(?:/([0-9]{1,9}))?", speaker.chat or user[1])
        if not (user and place):
            return None
        return Recipient(user[1], Address(chat=place[1], thread=place[2]))

    def continues(self, earlier: Arrival, later: Arrival) -> bool:
        first, second = updates.messages_in(earlier), updates.messages_in(later)
        return bool(first and second) and second[0].continues(first[-1])

    # Updates in

    async def connect(self) -> None:
        # aiogram takes seconds to import, and much memory.
        module = await asyncio.to_thread(import_module, "deepnode.channels.telegram.client")
        self._client: Client = await asyncio.to_thread(module.Client, self.endpoint)
        self._pace, self._receiver = Pace(), Receiver(self._client, self.context)
        self._me = await self._receiver.identify()

    async def listen(self) -> None:
        menu = asyncio.create_task(self._set_menu())
        try:
            if self.public_url:
                await self._receiver.keep_webhook(f"{self.public_url}/telegram/{self._bot_id}", self._secret)
            else:
                await self._receiver.poll()
        finally:
            await cancel(menu)

    async def _set_menu(self) -> None:
        with suppress(TelegramError):  # The commands work without their menu.
            await self._client.set_commands(CHAT_COMMANDS)

    async def close(self) -> None:
        if hasattr(self, "_client"):
            await self._client.close()

    async def receive(self, request: Request) -> None:
        given = request.headers.get("x-telegram-bot-api-secret-token", "")
        if not hmac.compare_digest(given.encode(), self._secret.encode()):
            raise HTTPException(403, "The secret is missing or wrong.")
        try:
            update = json.loads(await request.body())
        except (ValueError, RecursionError):
            raise InputError("The body is not JSON.") from None
        await save_updates(self.context, [update])

    async def handle(self, arrival: Arrival) -> Iterable[Message | Reply]:
        messages = updates.messages_in(arrival)
        if press := updates.Update.model_validate(arrival.body).callback_query:
            await self._take_press(press, arrival.to)
            return []
        if not (sender := messages[0].sender) or not reading.is_for(self._me, messages):
            return []
        if messages[0].sender_chat:
            return [_told(arrival, Notice("telegram_anonymous"))]
        chat = await first_id(self.context, messages[0].chat.id)
        speaker = Speaker(f"telegram-{sender.id}", f"{chat}/{arrival.to.thread}" if arrival.to.thread else str(chat))
        message = partial(Message, speaker=speaker, sender_name=sender.name, sender_handle=sender.username)
        command = reading.command_in(self._me, messages)
        # The server turns a stranger away whatever they sent, so nothing of theirs is downloaded.
        if command == "start" or not self.admits(Recipient(arrival.sender, arrival.to, sender.username)):
            return [message("/help")]
        code = reading.handover_answered(self._me, messages) if arrival.sender in self.owners else ""
        if command and command != "person":
            words_after = (messages[0].text or messages[0].caption).split(maxsplit=1)[1:]
            return [message(" ".join([f"/{command}", *words_after]))]
        if command or code or messages[0].command()[0] in ("reply", "back"):
            messages = reading.without_quote(messages)
        readable = [reading.is_readable(each, hears_audio=self.context.hears_audio) for each in messages]
        if not any(readable):
            return [_told(arrival, Notice("telegram_unsupported"))]
        text, files = reading.text_of(self._me, messages), await self._files(arrival, messages)
        if not text and not files:
            return [message("/help")]
        if code:
            text = reading.about_handover(code, text)
        remarks = [] if all(readable) else [_told(arrival, Notice("telegram_partly_unsupported"))]
        return [message(text, files=files, outside_text=reading.outside_text(self._me, messages)), *remarks]

    async def _take_press(self, press: updates.Press, to: Address) -> None:
        decision, _, question = press.data.partition(":")
        told = await self.context.decide(question, str(press.sender.id), decision, to.language)
        with suppress(TelegramError):  # After a restart, it is too late to answer.
            await self._client.answer_press(press.id, told)

    async def _files(self, arrival: Arrival, messages: Sequence[updates.Message]) -> dict[str, bytes]:
        """A /stop does not wait for a slow download."""
        if not (attachments := reading.attachments_of(messages, hears_audio=self.context.hears_audio)):
            return {}
        fetching = asyncio.create_task(reading.download(self._client, attachments))
        try:
            while not (await asyncio.wait([fetching], timeout=_STOP_CHECK_SECONDS))[0]:
                behind = await self.context.behind(arrival)
                if any(reading.command_in(self._me, updates.messages_in(each)) == "stop" for each in behind):
                    raise InputError(Notice("telegram_download_stopped"))
            return fetching.result()
        finally:
            await cancel(fetching)

    # Replies out

    def prepare(self, reply: Reply) -> Iterable[Reply]:
        return replies.prepare(reply)

    def pace(self, reply: Reply) -> AbstractAsyncContextManager[None]:
        return self._pace.slot(int(reply.to.chat), is_message=reply.kind != "removal")

    async def send(self, reply: Reply) -> str | None:
        try:
            return await replies.send(self._client, reply)
        except RefusedError as refusal:
            if isinstance(refusal, MovedError):
                await note_move(self.context, int(reply.to.chat), refusal.chat_id)
            raise UndeliverableError(str(refusal), replies.in_place_of(reply, refusal)) from None

    async def show_progress(self, progress: Progress) -> None:
        await self._displays.setdefault(progress, Display(self._client, self._pace)).refresh(progress)
