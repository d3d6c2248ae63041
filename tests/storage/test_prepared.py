"""On SQLite, a statement that is given values runs without SQLAlchemy, and has to come out the same."""

import math

import pytest
from sqlalchemy import bindparam, event, func, insert, select, update

from deepnode import StorageError
from deepnode.storage.tables import executions, journal, reached_totals

TOTAL = {"workflow_id": "flow", "day": "today", "amount": "cost", "is_default": True, "is_told": False}
EXECUTION = {"id": "one", "slot": "é\x00", "host_id": "", "status": "running", "paused_at": None, "data": b"\x00\xff"}
ENTRY = {"execution_id": "one", "kind": "note", "key": "a", "value": {"number": math.inf, "list": [None]}}


@pytest.fixture
def through_sqlalchemy(storage):
    statements = []
    event.listen(storage.database._engine, "before_execute", lambda _, statement, *__: statements.append(statement))
    return statements


@pytest.mark.parametrize(("table", "row"), [(reached_totals, TOTAL), (executions, EXECUTION), (journal, ENTRY)])
def test_each_type_comes_back_as_sqlalchemy_gives_it(storage, through_sqlalchemy, table, row):
    database, (key, value) = storage.database, next(iter(row.items()))
    assert database.put(table, row) is True
    assert database.put(table, row, replace=False) is False
    prepared = database.first(select(table).where(table.c[key] == bindparam("wanted")), wanted=value)
    assert through_sqlalchemy == []
    assert repr(prepared._asdict()) == repr(database.first(select(table))._asdict()) == repr(row)


def test_one_update_sets_whichever_columns_it_is_given(storage):
    database = storage.database
    database.put(executions, EXECUTION)
    of_running = update(executions).where(executions.c.id == bindparam("which"), executions.c.status == "running")
    assert database.change(of_running, which="one", paused_at=1.5) == 1
    assert database.change(of_running, which="one", status="waiting") == 1
    assert database.change(of_running, which="one", status="superseded") == 0
    assert database.first(select(executions.c.status, executions.c.paused_at)) == ("waiting", 1.5)


def test_a_list_of_any_length_and_a_column_without_a_name_work(storage):
    database, count = storage.database, select(func.count(), func.max(journal.c.key))
    database.change_each(insert(journal), [{**ENTRY, "key": key} for key in "abc"])
    listed = count.where(journal.c.key.in_(bindparam("keys")))
    assert [database.first(listed, keys=list(keys)) for keys in ("a", "ab")] == [(1, "a"), (2, "b")]
    assert database.first(count.where(journal.c.kind == bindparam("of")), of="note") == (3, "c")


def test_the_drivers_error_is_explained(storage):
    storage.database.put(journal, ENTRY)
    with pytest.raises(StorageError, match="UNIQUE"):
        storage.database.change(insert(journal), **ENTRY)
