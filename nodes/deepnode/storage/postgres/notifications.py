"""How announcements reach the other processes on PostgreSQL, which passes them on when their transaction commits."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import psycopg

from deepnode.storage.changes import Changes
from deepnode.storage.postgres.server import Server

_CHANNEL = "deepnode"
_RETRY_SECONDS = 1
# A notification holds 8,000 bytes.
_CODES_AT_ONCE = 400


def notify_and_commit(connection: psycopg.Connection[Any], codes: Collection[str]) -> None:
    """In one round trip. Codes are hexadecimal, so they need no quoting."""
    listed = list(codes)
    payloads = (" ".join(listed[at : at + _CODES_AT_ONCE]) for at in range(0, len(listed), _CODES_AT_ONCE))
    statements = [*(f"NOTIFY {_CHANNEL}, '{payload}'" for payload in payloads), "COMMIT"]
    connection.execute("; ".join(statements).encode(), prepare=False)


async def listen(server: Server, changes: Changes) -> None:
    """Runs until cancelled."""
    while True:
        with suppress(psycopg.Error):
            async with await psycopg.AsyncConnection.connect(server.conninfo, autocommit=True) as connection:
                await connection.execute(f"SET idle_session_timeout = 0; LISTEN {_CHANNEL}")
                with changes.listening():
                    async for notification in connection.notifies():
                        changes.hear(notification.payload.split())
        await asyncio.sleep(_RETRY_SECONDS)
