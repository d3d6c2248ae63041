"""Takes over the embeddings of an index in the first format, so that they are not paid for again."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

_TABLE_OF_VECTORS = "SELECT name FROM sqlite_master WHERE name IN ('vectors', 'embeddings')"


def take_over_embeddings(file: Path, connection: sqlite3.Connection) -> None:
    """For the passages whose text is unchanged. `connection` is to the new `file`. The old one is then deleted."""
    old_file = file.with_suffix("").with_suffix(".1.db")
    if not old_file.exists():
        return
    with closing(sqlite3.connect(old_file)) as old, connection:
        for (path,) in connection.execute("SELECT path FROM documents").fetchall():
            by_text = defaultdict(set)
            for text, digest in connection.execute("SELECT text, digest FROM passages WHERE path = ?", (path,)):
                by_text[text].add(digest)
            for text, model, vector in _embedded(old, path):
                rows = [(digest, model, vector) for digest in by_text[text]]
                connection.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?, ?)", rows)
    for suffix in (".db-wal", ".db-shm", ".lock", ".embedding", ".db"):
        old_file.with_suffix(suffix).unlink(missing_ok=True)


def _embedded(old: sqlite3.Connection, path: str) -> Iterator[tuple[str, str, bytes]]:
    with suppress(sqlite3.DatabaseError):  # A damaged index has nothing to give.
        for (table,) in old.execute(_TABLE_OF_VECTORS).fetchall():
            query = f"SELECT text, model, vector FROM passages JOIN {table} USING (id) WHERE path = ?"
            yield from old.execute(query, (path,))
