"""Counts the work that a database does for this process."""

from collections import Counter
from contextlib import contextmanager

from sqlalchemy import Engine, event

from tests.storage.upgrading import connect

_STEPS_AT_A_TIME = 10
_ROWS_READ = """
    SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables) + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes)
"""


def _rows_read(database_url):
    with connect(None, database_url) as connection:
        return int(connection.execute(_ROWS_READ).fetchone()[0])


@contextmanager
def counting_work(database_url):
    """Yields a function that returns the work so far: SQLite's steps, or the rows that PostgreSQL has read."""
    counted = Counter()

    def count_steps(connection, cursor, *_):
        cursor.connection.set_progress_handler(lambda: counted.update(steps=_STEPS_AT_A_TIME), _STEPS_AT_A_TIME)

    def publish_counts(connection, cursor, *_):
        cursor.connection.execute("SELECT pg_stat_force_next_flush()")

    hook = ("after_cursor_execute", publish_counts) if database_url else ("before_cursor_execute", count_steps)
    event.listen(Engine, *hook)
    try:
        yield lambda: _rows_read(database_url) if database_url else counted["steps"]
    finally:
        event.remove(Engine, *hook)
