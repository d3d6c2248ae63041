"""Finds the different values of a column without reading every row that has them. Blocking."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Column, ColumnElement, bindparam, func, select, tuple_

from deepnode.storage.database import Database

_ROWS_AT_ONCE = 300


def distinct_values(database: Database, column: Column[str]) -> list[str]:
    """For a column that has few, and comes first in an index."""
    following, found = select(func.min(column)).where(column > bindparam("after")), [""]
    while (value := database.first(following, after=found[-1])[0]) is not None:
        found.append(value)
    return found[1:]


class LatestFirst:
    """Each value of `key`, in the order of its last row by `order`. An index has to hold all the columns."""

    def __init__(self, key: Column[str], order: Column[Any], *conditions: ColumnElement[bool]) -> None:
        self._first = select(order, key).where(*conditions).order_by(order.desc(), key.desc()).limit(_ROWS_AT_ONCE)
        place = tuple_(bindparam("order", type_=order.type), bindparam("key", type_=key.type))
        self._further = self._first.where(tuple_(order, key) < place, key.not_in(bindparam("known", expanding=True)))

    def read(self, database: Database, **values: Any) -> Iterator[str]:
        seen: dict[str, None] = {}
        rows = database.rows(self._first, **values)
        while True:
            for _, key in rows:
                is_new = key not in seen
                seen[key] = seen.pop(key, None)
                if is_new:
                    yield key
            if len(rows) < _ROWS_AT_ONCE:
                return
            # The database passes over the many rows of one value far more quickly than it hands them out.
            known = list(seen)[-_ROWS_AT_ONCE:]
            rows = database.rows(self._further, order=rows[-1][0], key=rows[-1][1], known=known, **values)
