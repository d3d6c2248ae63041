"""The time zones that a workflow's users have of their own. Blocking."""

from typing import Any

from sqlalchemy import bindparam, delete, select, update

from deepnode.storage.database import Database
from deepnode.storage.zone_table import user_zones

_REPORTED = select(user_zones.c.reported).where(
    user_zones.c.workflow_id == bindparam("workflow"), user_zones.c.user_id == bindparam("user")
)


class UserZones:
    def __init__(self, database: Database, workflow_id: str) -> None:
        self._database = database
        self._workflow_id = workflow_id

    def has(self, user: str) -> bool:
        return self._row(user) is not None

    def report(self, user: str, timezone: str) -> None:
        """From their browser, with each message. One that they chose stands until the browser's zone changes."""
        if self._reported(user) != timezone:
            self._put(user, timezone, timezone)

    def choose(self, user: str, timezone: str) -> None:
        with self._database.transaction():
            self._put(user, timezone, self._reported(user))

    def forget(self, user: str | None = None) -> None:
        """Without a `user`, it is all of them."""
        own = delete(user_zones).filter_by(workflow_id=self._workflow_id)
        self._database.change(own.filter_by(user_id=user) if user else own)

    def move(self, new_id: str) -> None:
        self._database.change(update(user_zones).filter_by(workflow_id=self._workflow_id).values(workflow_id=new_id))

    def _reported(self, user: str) -> str:
        return str(row.reported) if (row := self._row(user)) else ""

    def _row(self, user: str) -> Any:
        return self._database.first(_REPORTED, workflow=self._workflow_id, user=user)

    def _put(self, user: str, timezone: str, reported: str) -> None:
        row = {"workflow_id": self._workflow_id, "user_id": user, "timezone": timezone, "reported": reported}
        self._database.put(user_zones, row)
