"""Statements that SQLAlchemy compiles once, and that then run straight on SQLite's driver.

SQLAlchemy's work around a statement costs several times as much as SQLite's work on it.
"""

import sqlite3
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Dialect, Engine, Executable, Select, UpdateBase
from sqlalchemy.sql.compiler import SQLCompiler

from deepnode.storage.database import Database, Values, driver_of

_Conversions = list[tuple[int, Callable[[Any], Any]]]


def _by_place(conversions: Sequence[Callable[[Any], Any] | None]) -> _Conversions:
    return [(place, convert) for place, convert in enumerate(conversions) if convert]


def _converted(values: list[Any], conversions: _Conversions) -> list[Any]:
    for place, convert in conversions:
        values[place] = convert(values[place])
    return values


class _Prepared:
    """It takes and gives the same values as SQLAlchemy does, and its rows are named tuples."""

    def __init__(self, compiled: SQLCompiler, columns: Mapping[Any, Any]) -> None:
        dialect = compiled.dialect
        self._sql = compiled.string
        self._names = compiled.positiontup or []
        binds = {name: compiled.binds[name] for name in self._names}
        self._built_in = {name: bind.effective_value for name, bind in binds.items() if not bind.required}
        self._writing = _by_place(
            [binds[name].type.dialect_impl(dialect).bind_processor(dialect) for name in self._names]
        )
        self._reading = _by_place(
            [column.type.dialect_impl(dialect).result_processor(dialect, None) for column in columns.values()]
        )
        self._row: Any = namedtuple("Row", list(columns), rename=True)  # type: ignore[misc]

    def _parameters(self, values: Values) -> list[Any]:
        known = {**self._built_in, **values}
        return _converted([known[name] for name in self._names], self._writing)

    def read(self, driver: sqlite3.Connection, values: Values) -> list[Any]:
        found = driver.execute(self._sql, self._parameters(values)).fetchall()
        return [self._row._make(_converted(list(row), self._reading)) for row in found]

    def write(self, driver: sqlite3.Connection, rows: Sequence[Values]) -> int:
        return driver.executemany(self._sql, list(map(self._parameters, rows))).rowcount


def _prepare(statement: Executable, names: Sequence[str], dialect: Dialect) -> _Prepared | None:
    """For values with these names. None where SQLAlchemy has to finish it each time, as with an `IN` list."""
    if not isinstance(statement, Select | UpdateBase):
        return None
    compiled = statement.compile(dialect=dialect, column_keys=list(names))
    assert isinstance(compiled, SQLCompiler)
    has_late_parts = compiled.post_compile_params or compiled.literal_execute_params or compiled.prefetch
    if has_late_parts or compiled.effective_returning:
        return None
    return _Prepared(compiled, dict(statement.selected_columns.items()) if isinstance(statement, Select) else {})


class PreparingDatabase(Database):
    """Prepares each statement that is given values. One that is built anew for each call is compiled each time."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._prepared: WeakKeyDictionary[Executable, dict[tuple[str, ...], _Prepared | None]] = WeakKeyDictionary()

    def _prepared_for(self, statement: Executable, values: Values) -> _Prepared | None:
        if not values:
            return None
        by_names, names = self._prepared.setdefault(statement, {}), tuple(values)
        if names not in by_names:
            by_names[names] = _prepare(statement, names, self._engine.dialect)
        return by_names[names]

    def _read(self, connection: Connection, query: Executable, values: Values) -> Sequence[Any]:
        if prepared := self._prepared_for(query, values):
            return prepared.read(driver_of(connection), values)
        return super()._read(connection, query, values)

    def _write(self, connection: Connection, statement: Executable, rows: Sequence[Values]) -> int:
        if prepared := self._prepared_for(statement, rows[0]):
            return prepared.write(driver_of(connection), rows)
        return super()._write(connection, statement, rows)
