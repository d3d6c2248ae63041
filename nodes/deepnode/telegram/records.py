"""One bot's rows. Blocking; async code uses `Storage.call`.

Work moves from the inbox to the turns to the outbox. Each move is one transaction, which does nothing if
the move has been made before, so a crash at any point neither loses nor repeats it.
"""

import json
import time
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import ColumnElement, Connection, Table, and_, delete, func, insert, select, update

from deepnode.spec.text import well_formed
from deepnode.storage import telegram_tables as tables
from deepnode.storage.database import Database
from deepnode.storage.telegram_tables import inbox, moved_chats, outbox, questions, turns
from deepnode.telegram.letters import Letter, Place
from deepnode.telegram.updates import Arrival, Update, User

State = Literal["off", "connecting", "online", "problem"]

_DAY = 24 * 3600
# Telegram repeats an update for a day at most.
_REPEAT_SECONDS = 2 * _DAY
_KEPT_SECONDS = 30 * _DAY
_STRANGERS = 20
_STRANGER_QUIET_SECONDS = 10
_LOOK_AHEAD = 50
# Room between two letters, for the parts that one may be replaced by.
_SPACING = 1000


class Stranger(BaseModel):
    id: int
    name: str
    username: str = Field(description="Without the @; empty if they have none.")
    at: float = Field(description="When they last wrote, in seconds since 1970.")


@dataclass(frozen=True)
class Turn:
    run_id: str
    conversation_id: str
    user_id: int
    place: Place
    progress_id: int | None = None


def known_bots(database: Database) -> dict[int, Any]:
    """The last one to report first."""
    return {row.bot_id: row for row in database.rows(select(tables.bots).order_by(tables.bots.c.at.desc()))}


def drop_old_rows(database: Database) -> None:
    """Of every bot, also of one that is never switched on again. A turn stays while its bot is in use."""
    now = time.time()
    in_use = select(tables.bots.c.bot_id)
    database.change(
        delete(inbox).where(inbox.c.lane.is_(None), inbox.c.at < now - _REPEAT_SECONDS),
        delete(questions).where(questions.c.outcome.is_not(None), questions.c.at < now - _KEPT_SECONDS),
        *(delete(table).where(table.c.at < now - _KEPT_SECONDS) for table in (tables.bots, tables.strangers)),
        *(delete(table).where(table.c.bot_id.not_in(in_use)) for table in (inbox, turns, questions, outbox)),
    )


class Records:
    def __init__(self, database: Database, bot_id: int) -> None:
        self._database = database
        self._bot_id = bot_id

    def _own(self, table: Table, **equal: object) -> ColumnElement[bool]:
        return and_(table.c.bot_id == self._bot_id, *(table.c[name] == value for name, value in equal.items()))

    def _row(self, **columns: object) -> dict[str, object]:
        return {"bot_id": self._bot_id, "at": time.time(), **columns}

    def _distinct(self, table: Table, name: str) -> list[Any]:
        query = select(table.c[name]).where(self._own(table), table.c[name].is_not(None)).distinct()
        return [row[0] for row in self._database.rows(query)]

    def _next_position(self, connection: Connection, table: Table, **queue: object) -> int:
        """By the clock, so that two writers do not interleave, but never before the last, as clocks go back."""
        last = connection.scalar(select(func.max(table.c.position)).where(self._own(table, **queue)))
        return max(time.time_ns(), int(last or 0) + _SPACING)

    # The bot

    def report(self, workflow_id: str, state: State, detail: str = "", **more: str) -> None:
        self._database.put(tables.bots, self._row(workflow_id=workflow_id, state=state, detail=detail, **more))

    def mark_in_use(self) -> None:
        self._database.change(update(tables.bots).where(self._own(tables.bots)).values(at=time.time()))

    def strangers(self) -> list[Stranger]:
        query = select(tables.strangers).where(self._own(tables.strangers)).order_by(tables.strangers.c.at.desc())
        return [Stranger(id=r.user_id, name=r.name, username=r.username, at=r.at) for r in self._database.rows(query)]

    def turn_away(self, arrival: Arrival, user: User, letters: Sequence[Letter]) -> None:
        """A burst of messages gets one reply, so that a stranger cannot fill the outbox."""
        known, table = self.strangers(), tables.strangers
        if any(each.id == user.id and time.time() - each.at < _STRANGER_QUIET_SECONDS for each in known):
            return self.finish(arrival)
        dropped = [user.id, *[each.id for each in known if each.id != user.id][_STRANGERS - 1 :]]
        name = f"{user.first_name} {user.last_name}".strip()
        with self._database.transaction() as connection:
            if self._finish(connection, arrival.update_id):
                connection.execute(delete(table).where(self._own(table), table.c.user_id.in_(dropped)))
                row = self._row(user_id=user.id, name=name, username=user.username)
                connection.execute(self._database.insert_if_absent(table), row)
                self._post(connection, letters)
        return None

    def note_move(self, old_id: int, new_id: int) -> None:
        self._database.put(moved_chats, {"chat_id": new_id, "first_id": self.first_id(old_id)}, replace=False)

    def first_id(self, chat_id: int) -> int:
        row = self._database.first(select(moved_chats).where(moved_chats.c.chat_id == chat_id))
        return int(row.first_id) if row else chat_id

    # The inbox

    def save(self, received: Iterable[Any]) -> None:
        """Leaves out repeats, and what is neither a message nor a press."""
        rows = []
        for given in map(well_formed, received):
            try:
                parsed = Update.model_validate(given)
            except ValidationError:
                continue
            if parsed.moved:
                self.note_move(*parsed.moved)
            elif parsed.lane:
                body = json.dumps([given])
                rows.append(self._row(update_id=parsed.update_id, lane=parsed.lane, body=body, is_whole=False))
        if rows:
            with self._database.transaction() as connection:
                connection.execute(self._database.insert_if_absent(inbox), rows)

    def lanes(self) -> list[str]:
        return self._distinct(inbox, "lane")

    def arrivals(self, lane: str) -> list[Arrival]:
        query = select(inbox).where(self._own(inbox, lane=lane)).order_by(inbox.c.update_id).limit(_LOOK_AHEAD)
        return [
            Arrival(row.update_id, [Update.model_validate(each) for each in json.loads(row.body)], row.is_whole)
            for row in self._database.rows(query)
        ]

    def join_album(self, parts: Sequence[Arrival]) -> None:
        """For good: a part that came later would be lost in a run that has already been accepted."""
        updates = [each.model_dump(mode="json", by_alias=True) for part in parts for each in part.updates]
        first = self._own(inbox, update_id=parts[0].update_id, is_whole=False)
        with self._database.transaction() as connection:
            if connection.execute(update(inbox).where(first).values(body=json.dumps(updates), is_whole=True)).rowcount:
                for part in parts[1:]:
                    self._finish(connection, part.update_id)

    def finish(self, arrival: Arrival, letters: Sequence[Letter] = (), turn: Turn | None = None) -> None:
        with self._database.transaction() as connection:
            if not self._finish(connection, arrival.update_id):
                return
            self._post(connection, letters)
            if turn:
                position = self._next_position(connection, turns, conversation_id=turn.conversation_id)
                row = self._row(**{**vars(turn), "place": turn.place.model_dump_json()}, position=position)
                connection.execute(self._database.insert_if_absent(turns), row)

    def _finish(self, connection: Connection, update_id: int) -> bool:
        pending = self._own(inbox, update_id=update_id) & inbox.c.lane.is_not(None)
        return bool(connection.execute(update(inbox).where(pending).values(lane=None, body=None)).rowcount)

    # The turns, and their questions

    def conversations(self) -> list[str]:
        return self._distinct(turns, "conversation_id")

    def first_turn(self, conversation_id: str) -> Turn | None:
        query = select(turns).where(self._own(turns, conversation_id=conversation_id)).order_by(turns.c.position)
        if (row := self._database.first(query.limit(1))) is None:
            return None
        return Turn(row.run_id, conversation_id, row.user_id, Place.model_validate_json(row.place), row.progress_id)

    def set_progress_id(self, turn: Turn, message_id: int) -> None:
        self._database.change(update(turns).where(self._own(turns, run_id=turn.run_id)).values(progress_id=message_id))

    def end_turn(self, turn: Turn, letters: Sequence[Letter]) -> None:
        with self._database.transaction() as connection:
            if connection.execute(delete(turns).where(self._own(turns, run_id=turn.run_id))).rowcount:
                self._post(connection, letters)

    def questions_of(self, run_id: str) -> Sequence[Any]:
        return self._database.rows(select(questions).where(self._own(questions, run_id=run_id)).order_by("at"))

    def question(self, key: str) -> Any:
        return self._database.first(select(questions).where(self._own(questions, key=key)))

    def ask(self, turn: Turn, approval_id: str, letters: Sequence[Letter]) -> None:
        """The last letter has the buttons."""
        asking = letters[-1]
        row = self._row(key=asking.question, run_id=turn.run_id, approval_id=approval_id, user_id=turn.user_id)
        with self._database.transaction() as connection:
            if connection.scalar(select(questions.c.key).where(self._own(questions, key=asking.question))) is None:
                connection.execute(insert(questions), {**row, "letter": asking.model_dump_json()})
                self._post(connection, letters)

    def settle(self, question: Any, outcome: str) -> None:
        """Has the question's buttons replaced by its outcome."""
        asked = Letter.model_validate_json(question.letter)
        edit = asked.model_copy(update={"kind": "outcome", "body": asked.body.plus("\n").plus(outcome, "bold")})
        is_open = self._own(questions, key=question.key) & questions.c.outcome.is_(None)
        with self._database.transaction() as connection:
            closing = update(questions).where(is_open).values(outcome=outcome, letter=None, at=time.time())
            if connection.execute(closing).rowcount:
                self._post(connection, [edit])

    # The outbox

    def _post(self, connection: Connection, letters: Sequence[Letter]) -> None:
        if letters:
            chat_id = letters[0].place.chat
            self._insert(
                connection, letters, chat_id, self._next_position(connection, outbox, chat_id=chat_id), _SPACING
            )

    def _insert(self, connection: Connection, letters: Sequence[Letter], chat_id: int, first: int, step: int) -> None:
        for index, letter in enumerate(letters):
            stored = {"letter": letter.model_dump_json(), "content": letter.content}
            row = self._row(id=uuid.uuid4().hex, chat_id=chat_id, position=first + index * step, **stored)
            connection.execute(insert(outbox), row)

    def chats(self) -> list[int]:
        return self._distinct(outbox, "chat_id")

    def first_letter(self, chat_id: int) -> tuple[str, Letter] | None:
        query = select(outbox).where(self._own(outbox, chat_id=chat_id)).order_by(outbox.c.position, outbox.c.id)
        if (row := self._database.first(query.limit(1))) is None:
            return None
        return row.id, Letter.model_validate({**json.loads(row.letter), "content": bytes(row.content)})

    def mark_sent(self, letter_id: str, letter: Letter, message_id: int | None) -> None:
        statements: list[Any] = [delete(outbox).where(self._own(outbox, id=letter_id))]
        if letter.kind == "question":
            asked = self._own(questions, key=letter.question)
            statements.append(update(questions).where(asked).values(message_id=message_id))
        self._database.change(*statements)

    def replace_letter(self, letter_id: str, letters: Sequence[Letter]) -> None:
        own = self._own(outbox, id=letter_id)
        with self._database.transaction() as connection:
            row = connection.execute(select(outbox.c.chat_id, outbox.c.position).where(own)).first()
            if row and connection.execute(delete(outbox).where(own)).rowcount:
                self._insert(connection, letters, row.chat_id, row.position, 1)
