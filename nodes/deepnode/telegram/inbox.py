"""Works off the saved updates: each person's in order, and different people's side by side."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress

from deepnode.catalog.trigger_telegram import SPEC
from deepnode.spec.errors import ConfigError, InputError, StorageError
from deepnode.spec.identity import Speaker
from deepnode.spec.secrets import redact
from deepnode.telegram import commands, reading
from deepnode.telegram.context import Context
from deepnode.telegram.letters import Text, letters
from deepnode.telegram.questions import take_press
from deepnode.telegram.records import Turn
from deepnode.telegram.tasks import Lanes, cancel, nap
from deepnode.telegram.turns import Turns
from deepnode.telegram.updates import Arrival, Message, User
from deepnode.workflow import runner

logger = logging.getLogger("deepnode")

# How soon an update is noticed that another process saved.
_SWEEP_SECONDS = 0.5
# Nothing marks an album's last part, so it is whole once no more has come for this long.
_ALBUM_SECONDS = 1.5
# A webhook's updates can overtake one another.
_REORDER_SECONDS = 0.25

_UNSUPPORTED = "Sorry, I can only read text, photos and documents. Could you send it as one of those?"
_PARTLY_UNSUPPORTED = "I can only read photos and documents, so I have left out the rest of that album."
_ANONYMOUS = "Sorry, I cannot tell who you are. Please write as yourself, not as the group or a channel."
_OUT_OF_ORDER = "Sorry, I cannot answer just now: my workflow needs fixing. Please send that again later."
_FAILED = "Sorry, something went wrong with that message. Please send it again."


class Inbox:
    def __init__(self, context: Context, turns: Turns) -> None:
        self._context = context
        self._call = context.storage.call
        self._records = context.records
        self._turns = turns
        self.lanes = Lanes(self._take_next)

    async def watch(self) -> None:
        post = self._context.post
        while True:
            with suppress(StorageError):
                for lane in await self._call(self._records.lanes):
                    self.lanes.wake(lane)
            await nap(post.arrived, _SWEEP_SECONDS if post.binding.connection.webhook_url else 10 * _SWEEP_SECONDS)

    async def _take_next(self, lane: str, _woken: asyncio.Event) -> bool:
        arrivals = await self._call(self._records.arrivals, lane)
        if len(arrivals) == 1 and self._context.post.binding.connection.webhook_url:
            await asyncio.sleep(_REORDER_SECONDS)
            arrivals = await self._call(self._records.arrivals, lane)
        if not arrivals:
            return False
        first = arrivals[0]
        if first.album:
            await self._gather_album(lane, first.album)
        elif press := first.updates[0].callback_query:
            if conversation_id := await take_press(self._context, press):
                self._turns.lanes.wake(conversation_id)
            await self._call(self._records.finish, first)
        elif (sender := first.messages[0].sender) and reading.is_for(self._context.me, first.messages):
            await self._answer(lane, first, sender)
        else:
            await self._call(self._records.finish, first)
        return True

    async def _gather_album(self, lane: str, album: str) -> None:
        parts: list[Arrival] = []
        while True:
            found = [each for each in await self._call(self._records.arrivals, lane) if each.album == album]
            if len(found) == len(parts):
                break
            parts = found
            await asyncio.sleep(_ALBUM_SECONDS)
        if parts:
            await self._call(self._records.join_album, parts)

    async def _answer(self, lane: str, arrival: Arrival, sender: User) -> None:
        first, binding, turn = arrival.messages[0], self._context.post.binding, None
        if first.sender_chat:
            await self._call(self._records.finish, arrival, letters(first.place, _ANONYMOUS))
        elif not binding.config.admits(sender.id, sender.username):
            told = Text(text="This bot is private. Your id is ").plus(str(sender.id), "code")
            told = told.plus(". Ask its owner to let you in, and then write again.")
            await self._call(self._records.turn_away, arrival, sender, letters(first.place, told))
        else:
            speaker = await self._speaker(first, sender)
            conversation_id = speaker.conversation_id(binding.workflow_id)
            reply, run_id = await self._outcome(lane, arrival.messages, speaker)
            turn = Turn(run_id, conversation_id, sender.id, first.place) if run_id else None
            await self._call(self._records.finish, arrival, letters(first.place, redact(reply)), turn)
            self._turns.lanes.wake(conversation_id)
        self._context.outbox.lanes.wake(first.chat.id)

    async def _speaker(self, message: Message, sender: User) -> Speaker:
        chat = message.chat.id if message.is_private else await self._call(self._records.first_id, message.chat.id)
        topic = message.place.topic
        return Speaker(f"telegram-{sender.id}", f"{chat}/{topic}" if topic else str(chat))

    async def _outcome(self, lane: str, messages: Sequence[Message], speaker: Speaker) -> tuple[str, str | None]:
        """What to say at once, and the run that was started. Either may be empty."""
        try:
            if command := reading.command_in(self._context.me, messages):
                return await commands.obey(self._context, command, speaker), None
            return await self._start_run(lane, messages, speaker)
        except StorageError:
            raise
        except ConfigError as error:
            logger.warning(
                "The workflow '%s' cannot run. %s", self._context.post.binding.workflow_id, redact(str(error))
            )
            return _OUT_OF_ORDER, None
        except InputError as error:
            return str(error), None
        except Exception as error:
            # Trying it again for ever would hold up all that this person sends.
            logger.warning("A Telegram message failed. %s", redact(f"{type(error).__name__}: {error}"))
            return _FAILED, None

    async def _start_run(self, lane: str, messages: Sequence[Message], speaker: Speaker) -> tuple[str, str | None]:
        context, binding = self._context, self._context.post.binding
        readable = list(map(reading.is_readable, messages))
        if not any(readable):
            return _UNSUPPORTED, None
        remark = "" if all(readable) else _PARTLY_UNSUPPORTED
        key = f"telegram:{context.me.id}:{messages[0].chat.id}:{messages[0].message_id}"
        if run_id := await self._call(context.dispatcher.runs.records.with_key, binding.workflow_id, key):
            return remark, run_id  # It was accepted just before a crash.
        if binding.workflow is None:
            return _OUT_OF_ORDER, None
        text, files = reading.text_of(context.me, messages), await self._files(lane, messages)
        if not text and not files:
            return commands.introduction(context), None
        message = runner.Message(text, speaker, files, SPEC.type)
        return remark, await context.dispatcher.submit(binding.workflow, context.storage.home, message, key)

    async def _files(self, lane: str, messages: Sequence[Message]) -> dict[str, bytes]:
        """A /stop does not wait for a slow download."""
        if not (attachments := reading.attachments_of(messages)):
            return {}
        fetching = asyncio.create_task(reading.download(self._context.client, attachments))
        try:
            while not (await asyncio.wait([fetching], timeout=_SWEEP_SECONDS))[0]:
                behind = await self._call(self._records.arrivals, lane)
                if any(reading.command_in(self._context.me, each.messages) == "stop" for each in behind):
                    raise InputError("Stopped because you asked, before the file had arrived.")
            return fetching.result()
        finally:
            await cancel(fetching)
