"""Hears what other processes announce."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import psycopg

from deepnode.storage.postgres.server import Server

CHANNEL = "deepnode"
_RETRY_SECONDS = 1


async def listen(server: Server, hear: Callable[[str], None]) -> None:
    """Runs until cancelled. What is announced while it reconnects is missed, so readers also poll."""
    while True:
        with suppress(psycopg.Error):
            async with await psycopg.AsyncConnection.connect(server.conninfo, autocommit=True) as connection:
                await connection.execute(f"LISTEN {CHANNEL}")
                async for notification in connection.notifies():
                    hear(notification.payload)
        await asyncio.sleep(_RETRY_SECONDS)
