"""Hand-overs, as a channel's owners get them, answer them and give them back.

All that they are sent about one begins with its code, so a channel can tell which one an owner replies to.
"""

import re
import time
from collections.abc import Collection, Iterator

from deepnode.channels.answers import attachment_reply
from deepnode.channels.records import question_key
from deepnode.channels.station import Station
from deepnode.conversations import owners_words
from deepnode.conversations.handovers import reply_as_person
from deepnode.plumbing.content import Files
from deepnode.runs.handovers import PersonsReply
from deepnode.runs.history.objects import Run
from deepnode.runs.record import RunRecord
from deepnode.spec.channels import Address, Part, Reply
from deepnode.spec.errors import InputError
from deepnode.spec.handover import OWNER
from deepnode.spec.identity import Speaker
from deepnode.spec.triggers import Message

_COMMAND = re.compile(r"/(reply|back)(?:\s+#?(\w+))?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)
_EARLIER_TURNS = 4
# The note that something has been passed on is not kept for ever.
_NEWS_SECONDS = 7 * 24 * 3600


def code_of(handover_id: str) -> str:
    return f"h{handover_id[:8]}"


def name_of(message: Message) -> str:
    """Without their user name, which a customer need not learn."""
    name = (
        message.sender_name.removesuffix(f"@{message.sender_handle}") if message.sender_handle else message.sender_name
    )
    return name.strip() or OWNER


class OwnersHandovers:
    def __init__(self, station: Station) -> None:
        self._station = station
        self._call = station.call
        self._runs = station.runs

    async def tell(self, handover: Run, key_start: str, told: Collection[str]) -> None:
        """Sends each owner what they do not have yet. `told` has the keys of what they do."""
        station, records = self._station, self._runs.records
        said = await self._call(records.said_during, handover.run_id)
        for owner, to in station.channel.owners.items():
            if (key := key_start + question_key(handover.run_id, owner)) not in told:
                opening = await station.prepared(await self._opening(handover, to, key))
                await self._call(station.records.ask, handover.run_id, "", owner, key, opening)
            for each in (each for each in said if each.created_at > time.time() - _NEWS_SECONDS):
                if (key := question_key(each.id, owner)) not in told:
                    passed_on = await station.prepared(self._passed_on(handover, each, to))
                    await self._call(station.records.tell, handover.run_id, [key], passed_on)
            station.replies.wake(to.chat)

    async def _opening(self, handover: Run, to: Address, key: str) -> list[Reply]:
        conversation_id = self._station.conversation_for(Speaker(handover.user, handover.chat))
        earlier = await self._call(self._runs.history.turns, conversation_id, _EARLIER_TURNS, handover.run_id)
        text = owners_words.handover(code_of(handover.run_id), handover, earlier)
        return [
            Reply(to=to, kind="choice", text=text, parts=(Part(text),), options=(owners_words.GIVE_BACK,), question=key)
        ]

    def _passed_on(self, handover: Run, said: RunRecord, to: Address) -> Iterator[Reply]:
        """Blocking. A reply comes too, so that its author knows that it was sent, and no other owner answers again."""
        code, run = code_of(handover.run_id), self._runs.history.of(said)
        if run.kind == "reply":
            yield Reply(to=to, text=owners_words.replied(code, run))
            return
        yield from (Reply(to=to, text=text) for text in owners_words.written_meanwhile(code, run))
        for name, content in self._runs.records.attachments(said.id).data.items():
            yield attachment_reply(to, f"{code}-{name}", content, self._station.channel)

    async def obey(self, message: Message, key: str) -> str | None:
        """For an owner's message. None unless it is `/reply` or `/back`. Otherwise, what to tell them."""
        if not (found := _COMMAND.fullmatch(message.text.strip())):
            return None
        station, code = self._station, (found[2] or "").lower()
        standing = await self._call(self._runs.records.standing_handovers, station.workflow_id)
        if (handover := next((each for each in standing if code_of(each.id) == code), None)) is None:
            raise InputError(owners_words.no_such_handover([code_of(each.id) for each in standing]))
        if found[1].lower() == "back":
            await self._runs.give_back(handover.conversation_id, name_of(message))
            return owners_words.GIVEN_BACK
        reply = PersonsReply(name_of(message), found[3] or "", Files(message.files), station.runner.run_key(key))
        await reply_as_person(self._runs, station.workflow_id, handover.speaker, reply)
        return ""
