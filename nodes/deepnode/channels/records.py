"""One channel's rows. Blocking; async code uses `Storage.call`.

Work moves from the inbox to the deliveries to the outbox. Each move is one transaction, which does nothing if
the move has been made before, so a crash at any point neither loses nor repeats it.
"""

import hashlib
import json
import time
import uuid
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from pydantic import Field, InstanceOf
from sqlalchemy import ColumnElement, Table, and_, delete, func, select, update

from deepnode.languages.notices import Notice
from deepnode.plumbing.content import Content
from deepnode.plumbing.text import well_formed
from deepnode.spec.channels import Address, Arrival, Recipient, Reply
from deepnode.storage.contents import stored_copy
from deepnode.storage.database import Database
from deepnode.storage.files import TableFiles
from deepnode.storage.trigger_tables import addresses, deliveries, inbox, outbox, questions

_LOOK_AHEAD = 50
# Room between two replies, for the parts that one may be replaced by.
_SPACING = 1000


@dataclass(frozen=True)
class Delivery:
    """A run that owes its sender an answer."""

    run_id: str
    conversation_id: str
    sender: str
    to: Address
    progress_id: str | None = None


class StoredFileReply(Reply, frozen=True):
    stored: InstanceOf[Content] = Field(exclude=True)


def queue_of(arrival: Arrival) -> str:
    return json.dumps([arrival.to.chat, arrival.to.thread, arrival.sender])


def question_key(*parts: str) -> str:
    return hashlib.sha256("/".join(parts).encode()).hexdigest()[:24]


def _stored(model: Arrival | Reply | Address) -> str:
    return json.dumps(well_formed(model.model_dump()))


class Records:
    def __init__(self, database: Database, source: str) -> None:
        self._database = database
        self._source = source

    def _own(self, table: Table, **equal: object) -> ColumnElement[bool]:
        return and_(table.c.source == self._source, *(table.c[name] == value for name, value in equal.items()))

    def _add(self, table: Table, **columns: object) -> bool:
        """False if it was there already."""
        return self._database.put(table, {"source": self._source, "at": time.time(), **columns}, replace=False)

    def _change(self, table: Table, which: ColumnElement[bool], **columns: object) -> bool:
        return bool(self._database.change(update(table).where(which).values(columns)))

    def _remove(self, table: Table, **equal: object) -> bool:
        return bool(self._database.change(delete(table).where(self._own(table, **equal))))

    def _in_order(self, table: Table, count: int, **queue: object) -> Sequence[Any]:
        query = select(table).where(self._own(table, **queue)).order_by(table.c.position, *table.primary_key)
        return self._database.rows(query.limit(count))

    def _distinct(self, table: Table, name: str) -> list[str]:
        query = select(table.c[name]).where(self._own(table), table.c[name].is_not(None)).distinct()
        return [row[0] for row in self._database.rows(query)]

    def _next_position(self, table: Table, **queue: object) -> int:
        """By the clock, so that two writers do not interleave, but never before the last, as clocks go back."""
        last = self._database.first(select(func.max(table.c.position)).where(self._own(table, **queue)))[0]
        return max(time.time_ns(), int(last or 0) + _SPACING)

    # The inbox

    def save(self, arrivals: Sequence[Arrival]) -> None:
        with self._database.transaction():
            for arrival in arrivals:
                queue = queue_of(arrival)
                position = self._next_position(inbox, queue=queue) if arrival.position is None else arrival.position
                self._add(inbox, id=well_formed(arrival.id), queue=queue, position=position, arrival=_stored(arrival))

    def queues(self) -> list[str]:
        return self._distinct(inbox, "queue")

    def arrivals(self, queue: str) -> list[Arrival]:
        return [Arrival(**json.loads(row.arrival)) for row in self._in_order(inbox, _LOOK_AHEAD, queue=queue)]

    def _pending(self, arrival: Arrival) -> ColumnElement[bool]:
        return self._own(inbox, id=arrival.id) & inbox.c.queue.is_not(None)

    def is_pending(self, arrival: Arrival) -> bool:
        return self._database.first(select(inbox.c.id).where(self._pending(arrival))) is not None

    def join(self, first: Arrival, *later: Arrival) -> None:
        """For good: a part that came later would be lost in a run that has already been accepted."""
        whole = first.model_copy(
            update={"group": "", "may_go_on": False, "later_parts": tuple(part.body for part in later)}
        )
        with self._database.transaction():
            self._change(inbox, self._pending(first), arrival=_stored(whole))
            for part in later:
                self.finish(part)

    def finish(self, arrival: Arrival, replies: Sequence[Reply] = (), owed: Sequence[Delivery] = ()) -> None:
        with self._database.transaction():
            if not self._change(inbox, self._pending(arrival), queue=None, arrival=None):
                return
            self.post(replies, sender=arrival.sender)
            for each in owed:
                self.owe(each)

    def remember(self, conversation_id: str, recipient: Recipient) -> None:
        known = {"sender": recipient.sender, "handle": well_formed(recipient.handle), "is_guest": recipient.is_guest}
        place = {"source": self._source, "conversation_id": conversation_id, "address": _stored(recipient.to)}
        self._database.put(addresses, {**place, **known, "at": time.time()})

    def recipient(self, conversation_id: str) -> tuple[float, Recipient] | None:
        row = self._database.first(select(addresses).where(self._own(addresses, conversation_id=conversation_id)))
        return row and (row.at, Recipient(row.sender, Address(**json.loads(row.address)), row.handle, row.is_guest))

    # The deliveries, and their questions

    def owe(self, delivery: Delivery) -> None:
        place = {
            "conversation_id": delivery.conversation_id,
            "sender": delivery.sender,
            "address": _stored(delivery.to),
        }
        position = self._next_position(deliveries, conversation_id=delivery.conversation_id)
        self._add(deliveries, run_id=delivery.run_id, position=position, **place)

    def conversations(self) -> list[str]:
        return self._distinct(deliveries, "conversation_id")

    def deliveries_in(self, conversation_id: str) -> list[Delivery]:
        query = select(deliveries).where(self._own(deliveries, conversation_id=conversation_id))
        return [
            Delivery(row.run_id, conversation_id, row.sender, Address(**json.loads(row.address)), row.progress_id)
            for row in self._database.rows(query.order_by(deliveries.c.position))
        ]

    def set_progress_id(self, delivery: Delivery, message_id: str | None) -> None:
        self._change(deliveries, self._own(deliveries, run_id=delivery.run_id), progress_id=message_id)

    def end_delivery(self, delivery: Delivery, replies: Sequence[Reply]) -> None:
        with self._database.transaction():
            if self._remove(deliveries, run_id=delivery.run_id):
                self.post(replies, sender=delivery.sender, run_id=delivery.run_id)

    def questions_of(self, run_id: str) -> Sequence[Any]:
        return self._database.rows(select(questions).where(self._own(questions, run_id=run_id)).order_by("at"))

    def question(self, key: str) -> Any:
        return self._database.first(select(questions).where(self._own(questions, key=key)))

    def runs_with_open_questions(self, key_start: str) -> list[str]:
        is_open = self._own(questions) & questions.c.outcome.is_(None) & questions.c.key.startswith(key_start)
        return [row.run_id for row in self._database.rows(select(questions.c.run_id).where(is_open))]

    def tell(self, run_id: str, keys: Sequence[str], replies: Sequence[Reply]) -> None:
        """Posts them unless one of the keys has been used. Nobody can decide anything by such a key."""
        about = {"run_id": run_id, "approval_id": "", "sender": "", "outcome": "Told"}
        with self._database.transaction() if keys else nullcontext():
            if all([self._add(questions, key=key, **about) for key in keys]):  # noqa: C419  (each has to be added)
                self.post(replies, run_id=run_id)

    def ask(self, run_id: str, approval_id: str, sender: str, key: str, replies: Sequence[Reply]) -> None:
        """The last reply is the question itself."""
        about = {"run_id": run_id, "approval_id": approval_id, "sender": sender}
        with self._database.transaction():
            if self._add(questions, key=key, reply=_stored(replies[-1]), **about):
                self.post(replies, run_id=run_id)

    def settle(self, question: Any, outcome: Notice) -> Reply:
        asked = Reply(**json.loads(question.reply))
        told = asked.model_copy(update={"kind": "outcome", "outcome": outcome.say(asked.to.language)})
        is_open = self._own(questions, key=question.key) & questions.c.outcome.is_(None)
        with self._database.transaction():
            if self._change(questions, is_open, outcome=told.outcome, reply=None, at=time.time()):
                self.post([told], run_id=question.run_id)
        return told

    # The outbox

    def post(self, replies: Sequence[Reply], *, sender: str | None = None, run_id: str | None = None) -> None:
        for reply in replies:
            position = self._next_position(outbox, chat=reply.to.chat)
            self._insert(reply, chat=reply.to.chat, position=position, sender=sender, run_id=run_id)

    def _insert(self, reply: Reply, **columns: object) -> None:
        reply_id = uuid.uuid4().hex
        self._add(outbox, id=reply_id, reply=_stored(reply), **columns)
        if content := reply.stored if isinstance(reply, StoredFileReply) else reply.content:
            self._files(reply_id).write("/", content)

    def _files(self, reply_id: str) -> TableFiles:
        """A reply has its own claim on its file, which so outlasts the run."""
        return TableFiles(self._database, f"reply:{reply_id}")

    def _remove_reply(self, reply_id: str) -> bool:
        self._files(reply_id).delete("/")
        return self._remove(outbox, id=reply_id)

    def unloaded(self, reply: Reply) -> Reply:
        """If its bytes are stored already, it refers to them, so that many large files need little memory."""
        stored = stored_copy(self._database, Content.of(reply.content)) if reply.content else None
        return StoredFileReply(**dict(reply) | {"content": b""}, stored=stored) if stored else reply

    def chats(self) -> list[str]:
        return self._distinct(outbox, "chat")

    def first_reply(self, chat: str) -> tuple[str, Reply] | None:
        for row in self._in_order(outbox, 1, chat=chat):
            fields = json.loads(row.reply) | {"content": self._files(row.id).all().get("/", b"")}
            if fields["kind"] == "outcome" and (asked := self.question(fields["question"])):
                fields["message_id"] = asked.message_id
            return row.id, Reply(**fields)
        return None

    def is_unsent(self, reply_id: str) -> bool:
        return self._database.first(select(outbox.c.id).where(self._own(outbox, id=reply_id))) is not None

    def mark_sent(self, reply_id: str, reply: Reply, message_id: str | None) -> None:
        with self._database.transaction():
            self._remove_reply(reply_id)
            if reply.kind in ("question", "choice"):
                self._change(questions, self._own(questions, key=reply.question), message_id=message_id)

    def replace_reply(self, reply_id: str, replies: Sequence[Reply]) -> None:
        with self._database.transaction():
            row = self._database.first(select(outbox).where(self._own(outbox, id=reply_id)))
            if row and self._remove_reply(reply_id):
                for index, reply in enumerate(replies):
                    self._insert(
                        reply, chat=row.chat, position=row.position + index, sender=row.sender, run_id=row.run_id
                    )
