"""Which runs have yet to reach their channel or their client. Blocking. None of this is a run's state."""

import time
from collections.abc import Callable, Collection
from typing import Any

from sqlalchemy import bindparam, case, select, update

from deepnode.runs.record import RunRecord
from deepnode.spec.triggers import Message
from deepnode.storage.database import Database
from deepnode.storage.run_table import runs

_OWED = (
    select(runs)
    .where(runs.c.deliver_at > 0, runs.c.deliver_at <= bindparam("now"))
    .order_by(runs.c.deliver_at)
    .limit(100)
)
_OF_HANDOVERS = select(runs.c.id).where(
    runs.c.conversation_id == bindparam("conversation"), runs.c.deliver_at > 0, runs.c.kind.in_(["reply", "notice"])
)
_PUT_OFF = select(runs.c.id, runs.c.workflow_id).where(runs.c.deliver_at > bindparam("now"))
_SENT_TO_CLIENT = select(runs.c.sent_to_client).where(runs.c.id == bindparam("run")).with_for_update()
_AT_ONCE = 200


class OwedReplies:
    def __init__(self, database: Database) -> None:
        self._database = database

    def for_channels(self) -> list[RunRecord]:
        """Some of those that are due."""
        return list(map(RunRecord.of, self._database.rows(_OWED, now=time.time())))

    def of_handovers(self, conversation_id: str) -> list[str]:
        """The ids of its people's replies and its notices that no channel has taken yet."""
        return [row.id for row in self._database.rows(_OF_HANDOVERS, conversation=conversation_id)]

    def owe_to_channel(self, run_id: str) -> None:
        """Unless it came from a channel, which follows it already."""
        is_unfollowed = (runs.c.id == run_id, runs.c.trigger == Message.trigger, runs.c.deliver_at.is_(None))
        self._database.change(update(runs).where(*is_unfollowed).values(deliver_at=time.time()))

    def put_off(self, run_id: str, until: float) -> bool:
        is_owed = (runs.c.id == run_id) & (runs.c.deliver_at > 0)
        return bool(self._database.change(update(runs).where(is_owed).values(deliver_at=until)))

    def make_due(self, workflow_ids: Collection[str]) -> None:
        """Those that were put off are looked at again, in the order of their runs."""
        now = time.time()
        put_off = [row.id for row in self._database.rows(_PUT_OFF, now=now) if row.workflow_id in workflow_ids]
        for start in range(0, len(put_off), _AT_ONCE):
            some = update(runs).where(runs.c.id.in_(put_off[start : start + _AT_ONCE]), runs.c.deliver_at > 0)
            self._database.change(some.values(deliver_at=case((runs.c.created_at < now, runs.c.created_at), else_=now)))

    def settle(self, run_id: str) -> bool:
        """False if another server has."""
        return self.put_off(run_id, 0)

    def cancel(self, workflow_id: str, user: str | None) -> None:
        """Without a `user`, it is for all of them."""
        owed = update(runs).where(runs.c.deliver_at > 0, runs.c.workflow_id == workflow_id).values(deliver_at=0)
        self._database.change(owed.where(runs.c.user_id == user) if user else owed)

    def sent_to_client(self, run_id: str, workflow_id: str, user: str) -> dict[str, Any] | None:
        """None unless that user has this run in that workflow."""
        query = select(runs.c.sent_to_client).filter_by(id=run_id, workflow_id=workflow_id, user_id=user)
        row = self._database.first(query)
        return None if row is None else dict(row.sent_to_client)

    def note_sent_to_client(self, run_id: str, news: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        """`news` gets the note as it is now, and gives the entries that change. Requests that overlap share a note."""
        with self._database.transaction():
            if row := self._database.first(_SENT_TO_CLIENT, run=run_id):
                sent = {**row.sent_to_client, **news(row.sent_to_client)}
                self._database.change(update(runs).filter_by(id=run_id).values(sent_to_client=sent))
