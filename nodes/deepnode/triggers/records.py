"""The stored state and notes of triggers. Blocking; async code uses `Storage.call`."""

import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, select, update

from deepnode.storage.database import Database
from deepnode.storage.files import delete_owned
from deepnode.storage.trigger_tables import addresses, deliveries, inbox, outbox, questions, trigger_notes, triggers

DAY = 24 * 3600
# Services repeat a delivery for a day at most.
_REPEAT_SECONDS = 2 * DAY
_KEPT_SECONDS = 30 * DAY


def reported(database: Database) -> Sequence[Any]:
    """Each source's state, the last one to report first."""
    return database.rows(select(triggers).order_by(triggers.c.at.desc()))


def report(database: Database, **columns: object) -> None:
    database.put(triggers, {**columns, "at": time.time()})


def note(database: Database, node_type: str, key: str) -> Any:
    row = database.first(select(trigger_notes).filter_by(node_type=node_type, key=key))
    return row.value if row and (row.expires_at is None or row.expires_at > time.time()) else None


def set_note(database: Database, node_type: str, key: str, value: Any, days: float | None) -> None:
    expires_at = None if days is None else time.time() + days * DAY
    database.put(trigger_notes, {"node_type": node_type, "key": key, "value": value, "expires_at": expires_at})


def drop_old_rows(database: Database, source_in_use: str) -> None:
    """Also those of a source that is never switched on again. Unsent replies stay while their source is in use."""
    now, known = time.time(), select(triggers.c.source)
    database.change(
        update(triggers).filter_by(source=source_in_use).values(at=now),
        delete(triggers).where(triggers.c.at < now - _KEPT_SECONDS),
        delete(trigger_notes).where(trigger_notes.c.expires_at < now),
        delete(inbox).where(inbox.c.queue.is_(None), inbox.c.at < now - _REPEAT_SECONDS),
        delete(questions).where(questions.c.outcome.is_not(None), questions.c.at < now - _KEPT_SECONDS),
        *(delete(table).where(table.c.source.not_in(known)) for table in (inbox, deliveries, questions, addresses)),
    )
    for reply in database.rows(select(outbox.c.id).where(outbox.c.source.not_in(known))):
        with database.transaction():
            delete_owned(database, f"reply:{reply.id}")
            database.change(delete(outbox).filter_by(id=reply.id))
