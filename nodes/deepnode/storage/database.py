"""Statements and transactions, the same on SQLite and PostgreSQL."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, Executable, Table, inspect, text

from deepnode.plumbing.failures import Explaining
from deepnode.spec.errors import StorageError
from deepnode.storage import case_tables, mark_table, recall_table, run_table, tables, trigger_tables, zone_table  # noqa: F401  (they register)
from deepnode.storage.changes import Changes, code_of
from deepnode.storage.locks import locks_relied_on, require_locks

FORMAT = max(int(file.name[1:].partition("_")[0]) for file in Path(__file__).parent.glob("migrations/versions/v*"))

Values = Mapping[str, Any]
Call = Callable[..., Awaitable[Any]]
"""Runs blocking work off the event loop, as `Storage.call` does."""


class _ThreadState(threading.local):
    connection: Connection | None = None
    keeps_connection = False
    after_commit: list[Callable[[], object]] | None = None
    """None outside a transaction."""
    announced: set[str]


class Database(ABC):
    """Blocking and thread-safe. Async code calls it through `Storage.call`.

    A change commits by itself, unless its thread is inside `transaction`. Building a statement costs several times
    as much as running it, so those that every run needs are built once, with bound parameters.
    """

    name: str
    """How a message refers to it."""
    _BEGIN = "BEGIN"

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._thread = _ThreadState()
        self.changes = Changes()
        self._kept: dict[int, Connection] = {}
        self._inserts: dict[tuple[Table, tuple[str, ...]], Executable] = {}

    @abstractmethod
    def _explain(self, error: BaseException) -> BaseException | None:
        """Turns the driver's errors into ours."""

    @abstractmethod
    def _insert(self, table: Table) -> Any: ...

    @abstractmethod
    def _tell_others(self, connection: Connection, codes: Collection[str]) -> None:
        """A transaction's last step, which may commit it. The other processes are told only if it is stored."""

    @abstractmethod
    async def listen(self, call: Call) -> None:
        """Passes on to `changes` what other processes announce, until it is cancelled."""

    def _read(self, connection: Connection, query: Executable, values: Values) -> Sequence[Any]:
        return connection.execute(query, values).all()

    def _write(self, connection: Connection, statement: Executable, rows: Sequence[Values]) -> int:
        return connection.execute(statement, rows).rowcount

    def _is_open(self, connection: Connection) -> bool:
        return True

    def _turn_to_write(self) -> AbstractContextManager[object]:
        return nullcontext()

    def unhurried(self) -> AbstractContextManager[object]:
        """A transaction without deadlines, for work that grows with the database."""
        return self.transaction()

    def unhurried_reading(self) -> AbstractContextManager[object]:
        """For queries that grow with the database. They have no deadline, and hold up no writer."""
        return self.unhurried()

    def exclude_writers(self, table: Table) -> None:  # noqa: B027
        """Until this transaction ends. SQLite's transactions always do."""

    def take_turns(self, name: str) -> None:  # noqa: B027
        """Until this transaction ends, no other gets past this call with the same name. SQLite's never overlap."""

    def announce(self, *topics: str) -> None:
        """Inside a transaction. Once that is stored, whoever watches one of them in any process is woken."""
        assert self.is_in_transaction
        self._thread.announced.update(map(code_of, topics))

    def keep_connection(self) -> None:
        """For a thread that does little else, so that it need not borrow one each time."""
        self._thread.keeps_connection = True

    def connection(self) -> AbstractContextManager[Connection]:
        in_use = self._thread.connection
        return Explaining(self._explain, in_use) if in_use else self._taken_connection()

    @contextmanager
    def _taken_connection(self) -> Iterator[Connection]:
        thread = self._thread
        with Explaining(self._explain, None):
            thread.connection = connection = (
                self._kept_connection() if thread.keeps_connection else self._engine.connect()
            )
            try:
                yield connection
            finally:
                thread.connection = None
                if not thread.keeps_connection:
                    connection.close()

    def _kept_connection(self) -> Connection:
        kept = self._kept.get(thread_id := threading.get_ident())
        if kept and (kept.invalidated or not self._is_open(kept)):
            self._kept.pop(thread_id).invalidate()
            kept.close()
        if thread_id not in self._kept:
            self._kept[thread_id] = self._engine.connect()
        return self._kept[thread_id]

    @property
    def is_in_transaction(self) -> bool:
        return self._thread.after_commit is not None

    def transaction(self) -> AbstractContextManager[Connection]:
        """All that this thread writes inside is stored together, or not at all. An inner one joins the outer."""
        return self.connection() if self.is_in_transaction else self._new_transaction()

    @contextmanager
    def _new_transaction(self) -> Iterator[Connection]:
        thread = self._thread
        follow_ups: list[Callable[[], object]] = []
        announced: set[str] = set()
        with self.connection() as connection, self._turn_to_write():
            driver = driver_of(connection)
            driver.execute(self._BEGIN)
            thread.after_commit, thread.announced = follow_ups, announced
            try:
                yield connection
                require_locks(locks_relied_on())
                if announced:
                    self._tell_others(connection, announced)
                driver.commit()
            except BaseException:
                with suppress(Exception):
                    driver.rollback()
                raise
            finally:
                thread.after_commit = None
        for follow_up in follow_ups:
            follow_up()
        self.changes.hear(announced)

    def after_commit(self, follow_up: Callable[[], object]) -> None:
        """Inside a transaction: it is called if that is stored."""
        assert self._thread.after_commit is not None
        self._thread.after_commit.append(follow_up)

    def rows(self, query: Executable, /, **values: Any) -> Sequence[Any]:
        with self.connection() as connection:
            return self._read(connection, query, values)

    def first(self, query: Executable, /, **values: Any) -> Any:
        return next(iter(self.rows(query, **values)), None)

    def change(self, /, *statements: Executable, **values: Any) -> int:
        """Runs the statements as one transaction and counts the rows changed."""
        with self.transaction() as connection:
            return sum(self._write(connection, statement, [values]) for statement in statements)

    def change_each(self, statement: Executable, rows: Sequence[Values]) -> None:
        """Runs it once for each row of values, as one transaction. All rows have the same keys."""
        if rows:
            with self.transaction() as connection:
                self._write(connection, statement, rows)

    def put(self, table: Table, row: Values, *, replace: bool = True) -> bool:
        """Inserts a row. One with the same key is replaced, or kept; False means that it was kept."""
        with self.transaction() as connection:
            return self._write(connection, self._upsert(table, tuple(row) if replace else ()), [dict(row)]) > 0

    def insert_if_absent(self, table: Table) -> Executable:
        return self._upsert(table, ())

    def _upsert(self, table: Table, replaced: tuple[str, ...]) -> Executable:
        if (table, replaced) not in self._inserts:
            insert = self._insert(table).inline().execution_options(preserve_rowcount=True)
            updates = {name: insert.excluded[name] for name in replaced if name not in table.primary_key}
            self._inserts[table, replaced] = (
                insert.on_conflict_do_update(index_elements=table.primary_key, set_=updates)
                if updates
                else insert.on_conflict_do_nothing()
            )
        return self._inserts[table, replaced]

    def migrate(self) -> None:
        with self.connection() as connection:
            has_format = inspect(connection).has_table("alembic_version")
            found = connection.scalar(text("SELECT version_num FROM alembic_version")) if has_format else None
        if found and not (found.isdigit() and len(found) < 5):
            raise StorageError(f"Cannot use {self.name}: it holds another program's tables. Choose an empty one.")
        if int(found or 0) > FORMAT:
            raise StorageError(
                f"Cannot use {self.name}: it has format {found}, and this deepnode reads up to {FORMAT}. "
                "Upgrade deepnode."
            )
        if int(found or 0) < FORMAT:
            with self.unhurried(), self.connection() as connection:
                (upgrade if has_format else _create)(connection)

    def close(self) -> None:
        """The threads that keep a connection have ended by now."""
        while self._kept:
            self._kept.popitem()[1].close()
        self._engine.dispose()


def driver_of(connection: Connection) -> Any:
    """The sqlite3 or psycopg connection underneath."""
    return connection.connection.driver_connection


def _create(connection: Connection) -> None:
    """A new database gets today's tables at once. A test holds them equal to what the migrations build."""
    tables.metadata.create_all(connection, checkfirst=False)
    connection.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"))
    connection.execute(text("INSERT INTO alembic_version VALUES (:format)"), {"format": str(FORMAT)})


def upgrade(connection: Connection) -> None:
    # Alembic is slow to import, and is needed once per format.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "deepnode.storage:migrations")
    command.upgrade(config, "head")
