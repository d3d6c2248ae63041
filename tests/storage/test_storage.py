"""The data directory: its format and its locks."""

import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from deepnode import Storage, StorageError
from deepnode.storage.database import upgrade
from deepnode.storage.tables import metadata
from tests.support.servers import ON_BOTH_DATABASES

COUNT_UNDER_LOCK = """
from deepnode import Storage
storage = Storage()
counter = storage.home / "counter"
for _ in range(150):
    with storage.locks.take("counter"):
        counter.write_text(str(int(counter.read_text()) + 1) if counter.exists() else "1")
"""


@ON_BOTH_DATABASES
def test_the_migrations_build_the_declared_tables(storage):
    def ours(name, kind, parents):
        return kind != "table" or name in metadata.tables

    with storage.database.transaction() as connection:
        metadata.drop_all(connection)
        connection.execute(text("DELETE FROM alembic_version"))
        upgrade(connection)
        assert compare_metadata(MigrationContext.configure(connection, opts={"include_name": ours}), metadata) == []


@ON_BOTH_DATABASES
def test_a_newer_format_is_refused(storage, home):
    storage.database.change(text("UPDATE alembic_version SET version_num = '99'"))
    with pytest.raises(StorageError, match=r"format 99.*Upgrade deepnode"):
        Storage(home)


def test_a_damaged_database_is_named_and_left_as_it_is(home):
    home.mkdir()
    (home / "deepnode.db").write_text("not a database, but someone's file")
    with pytest.raises(StorageError, match=r"deepnode\.db: file is not a database"):
        Storage(home)
    assert (home / "deepnode.db").read_text() == "not a database, but someone's file"


@ON_BOTH_DATABASES
def test_processes_that_start_together_set_up_once_and_exclude_each_other(home):
    processes = [subprocess.Popen([sys.executable, "-c", COUNT_UNDER_LOCK]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert (home / "counter").read_text() == "450"
