"""Sends the stored letters: chats side by side, each in order. A letter stays until Telegram has taken it."""

import asyncio
import logging
from functools import partial

from deepnode.spec.errors import StorageError
from deepnode.storage.storage import Storage
from deepnode.telegram.client import Client, FloodError, MovedError, RefusedError, TelegramError
from deepnode.telegram.letters import Letter, Place, letters
from deepnode.telegram.pacing import Pace
from deepnode.telegram.records import Records
from deepnode.telegram.tasks import Lanes, backoff, cancel

logger = logging.getLogger("deepnode")

_CLOSING_SECONDS = 5
_BUTTONS = (("Approve", "approve"), ("Reject", "reject"))


class Outbox:
    def __init__(self, client: Client, storage: Storage, records: Records) -> None:
        self._client = client
        self._call = storage.call
        self._call_first = storage.call_first
        self._records = records
        self._in_flight: set[asyncio.Task[None]] = set()
        self.pace = Pace()
        self.lanes = Lanes(self._send_next)

    async def close(self) -> None:
        """Lets what is on its way arrive and be noted, or it would be sent again."""
        await self.lanes.close()
        if self._in_flight:
            await asyncio.wait(self._in_flight, timeout=_CLOSING_SECONDS)
        await cancel(*self._in_flight)

    def has_room(self, chat: int) -> bool:
        return chat not in self.lanes and self.pace.has_room(chat)

    async def _send_next(self, chat: int, _woken: asyncio.Event) -> bool:
        if (found := await self._call(self._records.first_letter, chat)) is None:
            return False
        letter_id, letter = found
        for delay in backoff():
            try:
                async with self.pace.slot(letter.place.chat, is_message=letter.kind != "deletion"):
                    sending = asyncio.create_task(self._send(letter_id, letter))
                    self._in_flight.add(sending)
                    sending.add_done_callback(self._in_flight.discard)
                    await asyncio.shield(sending)
                break
            except FloodError:
                continue
            except RefusedError as refusal:
                if isinstance(refusal, MovedError):
                    await self._call(self._records.note_move, letter.place.chat, refusal.chat_id)
                await self._call(self._records.replace_letter, letter_id, _in_place_of(letter, refusal))
                break
            except TelegramError:
                await asyncio.sleep(delay)
        return True

    async def _send(self, letter_id: str, letter: Letter) -> None:
        client, place, sent = self._client, letter.place, None
        match letter.kind:
            case "text":
                await client.send(place, letter.body)
            case "document":
                await client.send_document(letter)
            case "question":
                buttons = [(label, f"{decision}:{letter.question}") for label, decision in _BUTTONS]
                sent = await client.send(place, letter.body, buttons)
            case "outcome":
                asked = await self._call(self._records.question, letter.question)
                if asked and asked.message_id:
                    await client.edit(place.chat, asked.message_id, letter.body)
            case "deletion":
                await client.delete(place.chat, letter.message_id or 0)
        for delay in backoff():
            try:
                # Until this is stored, a crash has the letter sent again.
                return await self._call_first(partial(self._records.mark_sent, letter_id, letter, sent))
            except StorageError as error:
                # It has arrived, so only this is tried again.
                logger.warning("%s", error)
                await asyncio.sleep(delay)
        return None


def _in_place_of(letter: Letter, refusal: RefusedError) -> list[Letter]:
    """Something plainer that Telegram may take, down to nothing."""
    place, cause = letter.place, str(refusal).lower()
    if letter.kind in ("outcome", "deletion"):
        return []
    if isinstance(refusal, MovedError):
        return [letter.model_copy(update={"place": Place(chat=refusal.chat_id)})]
    if place.topic and ("thread" in cause or "topic" in cause):
        return [letter.model_copy(update={"place": Place(chat=place.chat)})]
    if not cause.startswith("forbidden"):
        if letter.kind == "document":
            return letters(place, f"Telegram did not take the file {letter.file_name}. {refusal}")
        if letter.body.entities or place.reply_to:
            plain = letters(Place(chat=place.chat, topic=place.topic), letter.body.spelled_out())
            return [each.model_copy(update={"kind": letter.kind, "question": letter.question}) for each in plain]
    logger.warning("Telegram refused a reply to the chat %s, which stays in the run history. %s", place.chat, refusal)
    return []
