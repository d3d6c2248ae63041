"""How announcements reach the server on SQLite: as rows that are stored with the change itself.

There is one server at most, and it stores none for its own changes.
"""

import asyncio
from collections.abc import Collection
from contextlib import suppress

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from deepnode.spec.errors import StorageError
from deepnode.storage.database import Call, Database
from deepnode.storage.tables import announcements

_LOOK_SECONDS = 0.25
_KEPT = 200

_ADD = insert(announcements)
_LAST = select(func.coalesce(func.max(announcements.c.position), 0))
_SINCE = select(announcements).where(announcements.c.position > bindparam("last")).order_by("position")


def store_announcement(connection: Connection, codes: Collection[str]) -> None:
    position = connection.execute(_ADD, {"codes": " ".join(codes)}).lastrowid
    if position % _KEPT == 0:
        connection.execute(delete(announcements).where(announcements.c.position <= position - _KEPT))


async def read_announcements(database: Database, call: Call) -> None:
    """Until it is cancelled. It takes one small statement for each look, however many wait."""
    last = None
    while last is None:
        try:
            (last,) = await call(database.first, _LAST)
        except StorageError:
            await asyncio.sleep(_LOOK_SECONDS)
    with database.changes.listening():
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            with suppress(StorageError):
                for position, codes in await call(database.rows, _SINCE, last=last):
                    if position > last + 1:  # Those in between were deleted unread.
                        database.changes.wake_all()
                    database.changes.hear(codes.split())
                    last = position
