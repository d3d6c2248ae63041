"""Data of format 2, and ways to tell what an upgrade has made of it.

As a program, it opens the storage, and sends itself a signal once the upgrade has reached a revision.
"""

import os
import signal
import sqlite3
import sys
from contextlib import closing

from sqlalchemy import Engine, event

from deepnode import Storage
from tests.release import snapshots

LARGE_FILE = bytes(range(256)) * 2400
"""It is stored in two pieces."""


def restore_old_data(home, database_url=""):
    """The recorded data, and the kinds of row that it lacks."""
    snapshots.restore(snapshots.load("postgres" if database_url else "sqlite"), home, database_url)
    mark = "%s" if database_url else "?"
    with closing(connect(home, database_url)) as connection:
        connection.execute("INSERT INTO telegram_strangers VALUES (5, 11, 'Ada', 'ada', 1)")
        connection.execute("INSERT INTO telegram_moved_chats VALUES (-100, -8)")
        connection.execute(f"INSERT INTO files VALUES ('thread:a', '/large', {len(LARGE_FILE)}, {mark})", [LARGE_FILE])


def connect(home, database_url=""):
    if not database_url:
        return sqlite3.connect(home / "deepnode.db", isolation_level=None)
    import psycopg

    return psycopg.connect(database_url, autocommit=True)


def contents_of(home, database_url=""):
    """The definition and the rows of each table, and the definition of each index."""
    with closing(connect(home, database_url)) as connection:
        tables, definitions = _postgres_schema(connection) if database_url else _sqlite_schema(connection)
        rows = {table: sorted(connection.execute(f"SELECT * FROM {table}"), key=repr) for table in tables}
    return {"definitions": definitions, **rows}


def _sqlite_schema(connection):
    tables = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    columns = {table: connection.execute(f"PRAGMA table_info({table})").fetchall() for table in tables}
    return tables, columns | dict(connection.execute("SELECT name, sql FROM sqlite_master WHERE type = 'index'"))


def _postgres_schema(connection):
    columns = connection.execute(
        "SELECT table_name, array_agg(concat_ws(' ', column_name, data_type, is_nullable) ORDER BY ordinal_position) "
        "FROM information_schema.columns WHERE table_schema = 'public' GROUP BY table_name"
    ).fetchall()
    indexes = connection.execute("SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = 'public'").fetchall()
    return [table for table, _ in columns], dict(columns + indexes)


def open_and_close(home, database_url=""):
    Storage(home, database_url=database_url).close()


def signal_after(revision, signal_name):
    @event.listens_for(Engine, "after_cursor_execute")
    def send_signal(connection, cursor, statement, *_):
        if statement.startswith(f"UPDATE alembic_version SET version_num='{revision}'"):
            os.kill(os.getpid(), signal.Signals[signal_name])


if __name__ == "__main__":
    signal_after(*sys.argv[1:])
    Storage().close()
