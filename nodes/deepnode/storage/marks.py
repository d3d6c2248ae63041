"""Counts under keys that say nothing of whom or what they are about. Blocking."""

import hashlib
import json
import time
from collections.abc import Collection

from sqlalchemy import delete, select, update

from deepnode.storage.database import Database
from deepnode.storage.mark_table import marks


def mark_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


class Marks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, keys: Collection[str]) -> None:
        # In order, so that two transactions cannot wait for each other.
        rows = [{"key": key, "count": 1, "expires_at": None} for key in sorted(keys)]
        self._database.change_each(self._database.insert_if_absent(marks), rows)

    def remove(self, key: str) -> None:
        self._database.change(delete(marks).where(marks.c.key == key))

    def has_any(self, keys: Collection[str]) -> bool:
        return self._database.first(select(marks.c.key).where(marks.c.key.in_(keys)).limit(1)) is not None

    def take(self, key: str, most: int, seconds: float) -> bool:
        """Counts one more, unless there are `most` already. The count starts again `seconds` after its first."""
        now = time.time()
        self._database.change(delete(marks).where(marks.c.expires_at < now))
        with self._database.transaction():
            self._database.put(marks, {"key": key, "count": 0, "expires_at": now + seconds}, replace=False)
            raised = update(marks).where(marks.c.key == key, marks.c.count < most).values(count=marks.c.count + 1)
            return self._database.change(raised) > 0
