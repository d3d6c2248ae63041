"""Opens the database, with LangGraph's saver on the same connections."""

import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint, CheckpointMetadata
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg_pool import ConnectionPool
from sqlalchemy import Connection, Table, create_engine, event, text
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import DisconnectionError

from deepnode.storage.backend import Backend
from deepnode.storage.database import Call, Database, driver_of
from deepnode.storage.postgres.locks import AdvisoryLocks
from deepnode.storage.postgres.notifications import listen, notify_and_commit
from deepnode.storage.postgres.server import ANSWER_SECONDS, DEADLINES, Server, is_open
from deepnode.storage.sqlite import CheckpointFile

# One for each of the storage's threads, and two for large files.
_CONNECTIONS = 10


def _refuse_if_closed(connection: Any, *_: object) -> None:
    if not is_open(connection):
        raise DisconnectionError


class PostgresDatabase(Database):
    def __init__(self, server: Server) -> None:
        engine = create_engine(
            "postgresql+psycopg://",
            creator=server.connect,
            isolation_level="AUTOCOMMIT",
            pool_size=_CONNECTIONS,
            max_overflow=0,
            pool_timeout=ANSWER_SECONDS,
            pool_use_lifo=True,
            use_native_hstore=False,
        )
        event.listen(engine, "checkout", _refuse_if_closed)
        super().__init__(engine)
        self.server = server
        self.name = server.name

    def _explain(self, error: BaseException) -> BaseException | None:
        return self.server.explain(error)

    def _insert(self, table: Table) -> Any:
        return insert(table)

    def _is_open(self, connection: Connection) -> bool:
        return is_open(driver_of(connection))

    @contextmanager
    def unhurried(self) -> Iterator[None]:
        with self.transaction() as connection:
            driver = driver_of(connection)
            driver.execute("; ".join(f"SET LOCAL {name} = 0" for name in DEADLINES))
            driver.answer_seconds = float("inf")
            try:
                yield
            finally:
                driver.answer_seconds = ANSWER_SECONDS

    def _tell_others(self, connection: Connection, codes: Collection[str]) -> None:
        notify_and_commit(driver_of(connection), codes)

    async def listen(self, call: Call) -> None:
        await listen(self.server, self.changes)

    def take_turns(self, name: str) -> None:
        self.rows(text("SELECT pg_advisory_xact_lock(1, :key)"), key=zlib.crc32(name.encode()) // 2)

    def exclude_writers(self, table: Table) -> None:
        self.change(text(f"LOCK TABLE {table.name} IN EXCLUSIVE MODE"))


class BorrowedConnections(ConnectionPool[Any]):
    """Libraries take a pool. This one lends the calling thread's connection, with its transaction."""

    def __init__(self, database: Database) -> None:
        super().__init__(open=False)
        self._database = database

    @contextmanager
    def connection(self, timeout: float | None = None) -> Iterator[Any]:
        with self._database.connection() as connection:
            yield driver_of(connection)


class _Conversations:
    def __init__(self, database: Database, saver: PostgresSaver) -> None:
        self._database = database
        self.saver = saver

    def replace(self, thread: RunnableConfig, checkpoint: Checkpoint, metadata: CheckpointMetadata) -> None:
        with self._database.transaction():
            self.saver.delete_thread(thread["configurable"]["thread_id"])
            self.saver.put(thread, checkpoint, metadata, checkpoint["channel_versions"])

    def close(self) -> None:
        pass


def open_postgres(url: str, checkpoints: Path | None) -> Backend:
    server = Server(url)
    server.require_own_sessions()
    database, locks = PostgresDatabase(server), AdvisoryLocks(server)
    saver = PostgresSaver(BorrowedConnections(database))
    # It guards a connection that threads share. Ours share none, and must not wait for one another.
    saver.lock = cast(Any, nullcontext())
    with locks.take("setup"):
        database.migrate()
        saver.setup()
    conversations = CheckpointFile(checkpoints) if checkpoints else _Conversations(database, saver)
    return Backend(database, locks, saver, conversations)
