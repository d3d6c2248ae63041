"""What channels hold of the users who are being erased: what they sent, what they are owed, and where they are."""

import json
from collections.abc import Collection
from typing import Any

from sqlalchemy import Table, delete, select, update

from deepnode.storage.conversations import rows_of_workflow
from deepnode.storage.database import Database
from deepnode.storage.files import delete_owned
from deepnode.storage.trigger_tables import (
    addresses,
    deliveries,
    inbox,
    outbox,
    questions,
    strangers_key,
    trigger_notes,
)

_AT_ONCE = 200


class ChannelTraces:
    """Blocking. Without a `user`, it is about all users of the workflow."""

    def __init__(self, database: Database, workflow_id: str, user: str | None) -> None:
        self._database = database
        self._workflow_id = workflow_id
        self._user = user

    def _own_rows(self, table: Table) -> list[Any]:
        return rows_of_workflow(self._database, table, self._workflow_id, self._user)

    def silence(self, run_ids: Collection[str]) -> None:
        """From here on, nothing is sent to them, not even that their runs have stopped."""
        with self._database.transaction():
            self._drop_messages(run_ids)
            # A question whose row had gone would be asked again.
            for some in _in_portions(run_ids):
                closing = update(questions).where(questions.c.run_id.in_(some))
                self._database.change(closing.values(outcome="Erased", reply=None))

    def erase(self, run_ids: Collection[str]) -> None:
        """Once their runs have stopped."""
        with self._database.transaction():
            self._drop_messages(run_ids)
            for some in _in_portions(run_ids):
                self._database.change(delete(questions).where(questions.c.run_id.in_(some)))
            for row in self._own_rows(addresses):
                self._drop_stranger(row.source, row.sender)
                self._database.change(
                    delete(addresses).filter_by(source=row.source, conversation_id=row.conversation_id)
                )

    def _drop_messages(self, run_ids: Collection[str]) -> None:
        database, owed = self._database, self._own_rows(deliveries)
        senders = {(row.source, row.sender) for row in (*self._own_rows(addresses), *owed)}
        for row in owed:
            database.change(delete(deliveries).filter_by(source=row.source, run_id=row.run_id))
        for source in {source for source, _ in senders}:
            for row in database.rows(select(inbox).where(inbox.c.source == source, inbox.c.queue.is_not(None))):
                if (source, json.loads(row.arrival)["sender"]) in senders:
                    # Its id stays, so that the service cannot deliver it again.
                    database.change(update(inbox).filter_by(source=source, id=row.id).values(queue=None, arrival=None))
        for row in database.rows(select(outbox.c.source, outbox.c.id, outbox.c.sender, outbox.c.run_id)):
            if row.run_id in run_ids or (row.source, row.sender) in senders:
                delete_owned(database, f"reply:{row.id}")
                database.change(delete(outbox).filter_by(source=row.source, id=row.id))

    def _drop_stranger(self, source: str, sender: str) -> None:
        """They may have been turned away before they were let in."""
        for note in self._database.rows(select(trigger_notes).filter_by(key=strangers_key(source))):
            others = [each for each in note.value if str(each["id"]) != sender]
            own = update(trigger_notes).filter_by(node_type=note.node_type, key=note.key)
            self._database.change(own.values(value=others))


def _in_portions(run_ids: Collection[str]) -> list[list[str]]:
    listed = list(run_ids)
    return [listed[start : start + _AT_ONCE] for start in range(0, len(listed), _AT_ONCE)]
