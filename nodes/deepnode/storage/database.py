"""Opens the SQLite database and brings it to the current format."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Executable, Table, create_engine, inspect, text
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.exc import DBAPIError
from sqlalchemy.pool import QueuePool

from deepnode.spec.errors import StorageError

FORMAT = max(int(file.name[1:].partition("_")[0]) for file in Path(__file__).parent.glob("migrations/versions/v*"))
_BUSY_SECONDS = 30


def connect(path: Path, *, autocommit: bool = False) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, check_same_thread=False)
    connection.execute("PRAGMA journal_mode=WAL")
    if autocommit:
        connection.isolation_level = None
    return connection


@contextmanager
def explaining_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except (DBAPIError, sqlite3.Error, OSError) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        raise StorageError(
            f"Cannot use {path}: {cause}. Check its permissions and the free disk space, "
            "or set DEEPNODE_HOME to another folder."
        ) from error


class Database:
    """Blocking and thread-safe. Async code calls it through `Storage.call`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._engine = create_engine("sqlite://", creator=lambda: connect(path), poolclass=QueuePool, max_overflow=-1)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with explaining_failures(self.path), self._engine.begin() as connection:
            yield connection

    def rows(self, query: Executable) -> Sequence[Any]:
        with self.transaction() as connection:
            return connection.execute(query).all()

    def first(self, query: Executable) -> Any:
        return next(iter(self.rows(query)), None)

    def change(self, *statements: Executable) -> int:
        """Runs the statements as one transaction and counts the rows changed."""
        with self.transaction() as connection:
            return sum(connection.execute(statement).rowcount for statement in statements)

    def put(self, table: Table, row: Mapping[str, Any], *, replace: bool = True) -> bool:
        """Inserts a row. One with the same key is replaced, or kept; False means that it was kept."""
        statement = self.insert_if_absent(table)
        if replace:
            upsert = insert(table)
            updates = {name: upsert.excluded[name] for name in row if name not in table.primary_key}
            statement = upsert.on_conflict_do_update(index_elements=table.primary_key, set_=updates)
        with self.transaction() as connection:
            return connection.execute(statement, dict(row)).rowcount > 0

    def insert_if_absent(self, table: Table) -> Executable:
        return insert(table).on_conflict_do_nothing()

    def migrate(self) -> None:
        with self.transaction() as connection:
            found = None
            if inspect(connection).has_table("alembic_version"):
                found = connection.scalar(text("SELECT version_num FROM alembic_version"))
            if found == str(FORMAT):
                return
            if found and int(found) > FORMAT:
                raise StorageError(
                    f"{self.path} has format {found}, and this deepnode reads up to {FORMAT}. Upgrade deepnode."
                )
            _upgrade(connection)

    def close(self) -> None:
        self._engine.dispose()


def _upgrade(connection: Connection) -> None:
    # Alembic is slow to import, and is needed once per format.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "deepnode.storage:migrations")
    # Python's driver would otherwise commit each CREATE TABLE, and a crash would leave half a schema.
    connection.exec_driver_sql("BEGIN IMMEDIATE")
    command.upgrade(config, "head")
