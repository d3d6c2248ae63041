"""The embedded backend: SQLite files and file locks in the data directory."""

import json
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint, CheckpointMetadata
from langgraph.checkpoint.sqlite import SqliteSaver
from sqlalchemy import Connection, Table, create_engine
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.exc import DBAPIError
from sqlalchemy.pool import QueuePool

from deepnode.plumbing.failures import Explaining
from deepnode.spec.errors import DamagedStorageError, StorageError
from deepnode.storage.announcements import read_announcements, store_announcement
from deepnode.storage.backend import Backend
from deepnode.storage.database import Call, Database, driver_of
from deepnode.storage.locks import FileLocks
from deepnode.storage.prepared import PreparingDatabase

DATABASE_FILE = "deepnode.db"
_BUSY_SECONDS = 30
_EMPTYING_MILLISECONDS = 100
_LARGEST_REWRITTEN = 64 * 1024 * 1024
_BYTES_IN_USE = (
    "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
)
_LATEST = "SELECT max(checkpoint_id), metadata FROM checkpoints WHERE thread_id = ? AND checkpoint_ns = ''"


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, check_same_thread=False, isolation_level=None)
    connection.execute("PRAGMA journal_mode=WAL")
    # Otherwise what is deleted stays readable in the file. Only some builds have this on by default.
    connection.execute("PRAGMA secure_delete=ON")
    return connection


def _explain(path: Path, error: BaseException) -> StorageError | None:
    if not isinstance(error, DBAPIError | sqlite3.Error | OSError):
        return None
    cause = error.orig if isinstance(error, DBAPIError) else error
    if getattr(cause, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_CORRUPT:
        return DamagedStorageError(
            f"{path} is damaged: {cause}. Restore it from a backup, or repair it with sqlite3's .recover."
        )
    return StorageError(
        f"Cannot use {path}: {cause}. Check its permissions and the free disk space, "
        "or set DEEPNODE_HOME to another folder."
    )


def explaining_failures(path: Path) -> AbstractContextManager[None]:
    return Explaining(partial(_explain, path), None)


class _SqliteDatabase(PreparingDatabase):
    # A transaction that began by reading could not wait for its turn to write.
    _BEGIN = "BEGIN IMMEDIATE"

    def __init__(self, path: Path) -> None:
        pool: dict[str, Any] = {"poolclass": QueuePool, "pool_size": 10, "max_overflow": -1, "pool_use_lifo": True}
        super().__init__(
            create_engine("sqlite://", creator=lambda: _connect(path), isolation_level="AUTOCOMMIT", **pool)
        )
        self._path = path
        self._writing = threading.Lock()
        self.name = str(path)

    def _explain(self, error: BaseException) -> BaseException | None:
        return _explain(self._path, error)

    def _insert(self, table: Table) -> Any:
        return insert(table)

    def _tell_others(self, connection: Connection, codes: Collection[str]) -> None:
        if not self.changes.is_listening:
            store_announcement(connection, codes)

    async def listen(self, call: Call) -> None:
        await read_announcements(self, call)

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """SQLite's own way to wait is to sleep and try again, which a busy writer wins for ever."""
        if not self._writing.acquire(timeout=_BUSY_SECONDS):
            raise sqlite3.OperationalError("database is locked")
        try:
            yield
        finally:
            self._writing.release()

    def unhurried_reading(self) -> AbstractContextManager[object]:
        return nullcontext()

    def scrub(self) -> None:
        """The log still holds what was deleted. So, now and then, does a page that a row was once moved out of.

        Only rewriting the file clears such pages. All writers wait for that, so a large file is left as it is.
        """
        with explaining_failures(self._path), closing(_connect(self._path)) as connection:
            if connection.execute(_BYTES_IN_USE).fetchone()[0] <= _LARGEST_REWRITTEN:
                with self._turn_to_write():
                    connection.execute("VACUUM")
            # Writers wait while the log is emptied, so that must not wait long for a reader.
            connection.execute(f"PRAGMA busy_timeout = {_EMPTYING_MILLISECONDS}")
            deadline = time.monotonic() + _BUSY_SECONDS
            while not self._empty_log(connection):
                if time.monotonic() > deadline:
                    raise StorageError(
                        f"It is erased, but copies are still in {self._path}-wal, which another program is reading. "
                        "Try again."
                    )
                time.sleep(2 * _EMPTYING_MILLISECONDS / 1000)

    def _empty_log(self, connection: sqlite3.Connection) -> bool:
        connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        with self._turn_to_write():
            is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not is_busy


class _JoiningSaver(SqliteSaver):
    """Uses the calling thread's connection, where the library's own commits each write by itself."""

    def __init__(self, path: Path, database: Database) -> None:
        with explaining_failures(path):
            super().__init__(_connect(path))
            self.setup()
        self._database = database

    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        with (
            self._database.transaction() if transaction else self._database.connection() as connection,
            closing(driver_of(connection).cursor()) as cursor,
        ):
            yield cursor


class CheckpointFile:
    """Conversations in a file of their own, which may be a host's."""

    def __init__(self, path: Path) -> None:
        self._database = _SqliteDatabase(path)
        self.saver = _JoiningSaver(path, self._database)

    def replace(self, thread: RunnableConfig, checkpoint: Checkpoint, metadata: CheckpointMetadata) -> None:
        with self.saver.cursor(transaction=False) as cursor:
            latest, written_by = cursor.execute(_LATEST, (thread["configurable"]["thread_id"],)).fetchone()
        # Reusing the id replaces the row. What a host's own agent wrote is left as it is.
        if latest and "deepnode_format" in json.loads(written_by or "{}"):
            checkpoint["id"] = latest
        self.saver.put(thread, checkpoint, metadata, checkpoint["channel_versions"])

    def scrub(self) -> None:
        self._database.scrub()

    def close(self) -> None:
        self.saver.conn.close()
        self._database.close()


def open_sqlite(home: Path, checkpoints: Path | None) -> Backend:
    path, locks = home / DATABASE_FILE, FileLocks(home / "locks")
    with locks.take("setup"):
        database = _SqliteDatabase(path)
        database.migrate()
        saver = _JoiningSaver(path, database)
        conversations = CheckpointFile(checkpoints or home / "checkpoints.db")

    def scrub() -> None:
        database.scrub()
        conversations.scrub()

    return Backend(database, locks, saver, conversations, closing=(saver.conn,), scrub=scrub)
