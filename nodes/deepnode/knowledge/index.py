"""The search index: an SQLite file in the data directory. All in it can be made again from the documents."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock

from deepnode.kit import READ_BYTES, SCAN_NOTE, Lines, UnreadableError, counted, text_of, well_formed
from deepnode.knowledge.documents import Documents, check_count
from deepnode.knowledge.passages import Passage, passages_of, terms_of

# A change to these tables, to passages or to terms needs a new number, and the documents are then indexed again.
_FORMAT = 1
_TABLES = """
PRAGMA journal_mode=WAL;
CREATE TABLE IF NOT EXISTS documents (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, problem TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS with_problems ON documents (path) WHERE problem != '';
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT, line INT, place TEXT, text TEXT);
CREATE INDEX IF NOT EXISTS by_path ON passages (path);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (terms, tokenize='porter ascii');
CREATE TABLE IF NOT EXISTS embeddings (id INTEGER, model TEXT, vector BLOB, PRIMARY KEY (id, model));
"""
# An index that kept only one model's embeddings has them in this table. They were paid for.
_HAS_OLD_VECTORS = "SELECT 1 FROM sqlite_master WHERE name = 'vectors'"
_MOVE_OLD_VECTORS = "BEGIN; REPLACE INTO embeddings SELECT id, model, vector FROM vectors; DROP TABLE vectors; COMMIT;"
_BETWEEN_EDITIONS = -1
# A network drive reports no changes, and neither does an upload that a crash cut short.
_RECHECK_SECONDS = 60
_QUERY_TERMS = 60
_COMMON = 500


@dataclass(frozen=True)
class Hit:
    path: str
    passage: Passage


class Index:
    """Blocking. Several processes can use one index at once."""

    def __init__(self, stem: Path) -> None:
        self.file = stem.with_suffix(f".{_FORMAT}.db")
        self._updating = threading.Lock()
        self._revision: object = None
        self._checked_at = 0.0
        self.generation = 0
        """Grows whenever the passages may have changed."""

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.file, timeout=60)) as connection:
            connection.execute("PRAGMA synchronous=NORMAL")
            yield connection

    @property
    def is_updating(self) -> bool:
        return self._updating.locked()

    def start_update(self, documents: Documents) -> Future[None]:
        """Updates the index in a daemon thread, which carries on if the caller stops waiting."""
        done: Future[None] = Future()
        done.set_running_or_notify_cancel()

        def update() -> None:
            try:
                with self._updating:
                    self._update(documents)
                done.set_result(None)
            except Exception as error:
                done.set_exception(error)

        threading.Thread(target=update, name="deepnode-index", daemon=True).start()
        return done

    def _update(self, documents: Documents) -> None:
        revision, now = documents.revision(), time.monotonic()
        if revision == self._revision and now < self._checked_at + _RECHECK_SECONDS and self.file.exists():
            with self.connect() as connection:
                if _edition_in(connection) == documents.edition:  # Another process may have changed that.
                    return
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.file.with_suffix(".lock")), self.connect() as connection:
            connection.executescript(_TABLES)
            if connection.execute(_HAS_OLD_VECTORS).fetchone():
                connection.executescript(_MOVE_OLD_VECTORS)
            if _edition_in(connection) != documents.edition:
                connection.execute(f"PRAGMA user_version = {_BETWEEN_EDITIONS}")
            stamps, known = documents.stamps(), dict(connection.execute("SELECT path, stamp FROM documents"))
            check_count(len(stamps))
            for path in sorted(stamps.keys() | known.keys()):
                if stamps.get(path) != known.get(path):
                    # Read first, so that the file is not locked while a long document is parsed.
                    passages, problem = _read(documents, path) if path in stamps else ([], "")
                    with connection:
                        _replace(connection, path, passages)
                        if path in stamps:
                            connection.execute("INSERT INTO documents VALUES (?, ?, ?)", (path, stamps[path], problem))
            connection.execute(f"PRAGMA user_version = {documents.edition}")
        self._revision, self._checked_at, self.generation = revision, now, self.generation + 1

    def status(self) -> tuple[int, dict[str, str]]:
        """How many documents it has, and what is wrong with some, by path."""
        with suppress(sqlite3.OperationalError), self.connect() as connection:
            (count,) = connection.execute("SELECT count(*) FROM documents").fetchone()
            return count, dict(connection.execute("SELECT path, problem FROM documents WHERE problem != ''"))
        return 0, {}  # The first update has not made its tables yet.

    def ranked(self, query: str, count: int) -> list[int]:
        """The ids of the best passages, by BM25."""
        terms = [f'"{term}"' for term in dict.fromkeys(terms_of(query))][:_QUERY_TERMS]
        best = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rank LIMIT ?"
        with self.connect() as connection:

            def is_common(term: str) -> bool:
                beyond = "SELECT 1 FROM words WHERE words MATCH ? LIMIT 1 OFFSET ?"
                return connection.execute(beyond, (term, _COMMON)).fetchone() is not None

            common = [term for term in terms if is_common(term)]
            rare = " OR ".join(term for term in terms if term not in common)
            # Scoring every passage that has "the" takes long. Common terms count, but only beside a rare one.
            queries = [f"({rare}) AND ({' OR '.join([rare, *common, *common])})"] if rare and common else []
            found: list[int] = []
            for each in filter(None, [*queries, " OR ".join(terms)]):
                if found := [row[0] for row in connection.execute(best, (each, count))]:
                    break
            return found

    def hits(self, ids: Sequence[int], edition: int) -> list[Hit] | None:
        """None if the index has meanwhile been given the texts of another version of the workflow."""
        with self.connect() as connection:
            connection.execute("BEGIN")
            if _edition_in(connection) != edition:
                return None
            query = "SELECT path, line, place, text FROM passages WHERE id = ?"
            return [Hit(path, Passage(*rest)) for each in ids for path, *rest in connection.execute(query, (each,))]


def _edition_in(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _read(documents: Documents, path: str) -> tuple[list[Passage], str]:
    try:
        content = documents.find(path)
        if content and content.size > READ_BYTES:
            raise UnreadableError(f"it is larger than the limit of {READ_BYTES // 2**20} MB")
        text = well_formed(text_of(content, path)) if content else ""
    except (OSError, UnreadableError) as error:
        return [], str(getattr(error, "strerror", None) or error)
    passages = passages_of(Lines(text), is_table=path.lower().endswith((".csv", ".tsv")))
    scans = text.count(SCAN_NOTE)
    problem = f"it has {counted(scans, 'scanned page')}, whose words cannot be searched" if scans else ""
    return [each for each in passages if each.text != SCAN_NOTE], problem


def _replace(connection: sqlite3.Connection, path: str, passages: Sequence[Passage]) -> None:
    for table, key in (("words", "rowid"), ("embeddings", "id")):
        connection.execute(f"DELETE FROM {table} WHERE {key} IN (SELECT id FROM passages WHERE path = ?)", (path,))
    for table in ("passages", "documents"):
        connection.execute(f"DELETE FROM {table} WHERE path = ?", (path,))
    for passage in passages:
        row = (path, passage.line, passage.place, passage.text)
        added = connection.execute("INSERT INTO passages (path, line, place, text) VALUES (?, ?, ?, ?)", row)
        terms = " ".join(terms_of(f"{path.rpartition('.')[0]} {passage.place} {passage.text}"))
        connection.execute("INSERT INTO words (rowid, terms) VALUES (?, ?)", (added.lastrowid, terms))


@cache
def index_at(stem: Path) -> Index:
    return Index(stem)
