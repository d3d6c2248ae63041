"""The search index: an SQLite file of passages, and their ranking. All can be made again from the documents."""

import hashlib
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from posixpath import splitext

from filelock import FileLock

from deepnode.kit import READ_BYTES, SCAN_NOTE, Lines, UnreadableError, counted, read_text, well_formed
from deepnode.knowledge.documents import Documents, check_count
from deepnode.knowledge.first_format import take_over_embeddings
from deepnode.knowledge.passages import Passage, passages_of
from deepnode.knowledge.ranking import Ranking

# Raise it when a document's text, passages or terms change. All are then read again, and keep their embeddings.
_READING = 3
# A change to these tables needs a new number, and a way to take over the embeddings, which were paid for.
_FORMAT = 2
# `unranked` has the passages that were added or deleted since the ranking was written, so that a crash loses none.
_TABLES = """
PRAGMA journal_mode=WAL;
CREATE TABLE IF NOT EXISTS documents (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, problem TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS with_problems ON documents (path) WHERE problem != '';
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB, path TEXT, line INT, place TEXT, text TEXT
);
CREATE INDEX IF NOT EXISTS by_path ON passages (path, digest);
CREATE TABLE IF NOT EXISTS unranked (id INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS embeddings (digest BLOB, model TEXT, vector BLOB, PRIMARY KEY (digest, model));
"""
_NOTE_UNRANKED = "INSERT OR IGNORE INTO unranked SELECT id FROM passages"
_BETWEEN_EDITIONS = -1
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
# A network drive reports no changes, and neither does an upload that a crash cut short.
_RECHECK_SECONDS = 60


class DamagedIndexError(Exception):
    """The next update makes the index again."""


@dataclass(frozen=True)
class Hit:
    path: str
    passage: Passage

    @property
    def as_embedded(self) -> str:
        return "\n".join(filter(None, [self.path, self.passage.topic, self.passage.text]))

    @property
    def digest(self) -> bytes:
        """What its embeddings are kept under, so that they outlast a change elsewhere in the document."""
        return hashlib.blake2b(self.as_embedded.encode(), digest_size=16).digest()


class Index:
    """Blocking. Several processes can use one index at once."""

    def __init__(self, stem: Path) -> None:
        self.file = stem.with_suffix(f".{_FORMAT}.db")
        self._ranking = Ranking(stem.with_suffix(f".{_FORMAT}.words"))
        self._updating = threading.Lock()
        self._revision: object = None
        self._checked_at = 0.0
        self._is_damaged = False
        self.generation = 0
        """Grows whenever the passages may have changed."""

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.file, timeout=60)) as connection:
                connection.execute("PRAGMA synchronous=NORMAL")
                yield connection
        except sqlite3.DatabaseError as error:
            if not getattr(error, "sqlite_errorname", "").startswith(_DAMAGE):
                raise
            self._is_damaged = True
            raise DamagedIndexError("the search index is damaged. Search again, which rebuilds it") from error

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
        if self._is_damaged:
            self._discard()
        revision, now = documents.revision(), time.monotonic()
        is_there = self.file.exists() and self._ranking.folder.exists()
        if revision == self._revision and now < self._checked_at + _RECHECK_SECONDS and is_there:
            with self.connect() as connection:
                if _edition_in(connection) == documents.edition:  # Another process may have changed that.
                    return
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.file.with_suffix(".lock")), self.connect() as connection:
            connection.executescript(_TABLES)
            if _edition_in(connection) != documents.edition:
                connection.execute(f"PRAGMA user_version = {_BETWEEN_EDITIONS}")
            _follow(connection, documents)
            self._rank(connection)
            take_over_embeddings(self.file, connection)
            connection.execute(f"PRAGMA user_version = {documents.edition}")
        self._revision, self._checked_at, self.generation = revision, now, self.generation + 1

    def _discard(self) -> None:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.file.with_suffix(".lock")):
            self._ranking.clear()
            for ending in ("-wal", "-shm", ""):
                Path(f"{self.file}{ending}").unlink(missing_ok=True)
        self._is_damaged = False

    def _rank(self, connection: sqlite3.Connection) -> None:
        """Brings the ranking in line with the passages, and makes it again if it is missing, damaged or another's."""
        if self._ranking.count() is not None and connection.execute("SELECT 1 FROM unranked").fetchone():
            with suppress(ValueError):  # It is made again below, where a cause other than damage shows.
                _rank_what_changed(connection, self._ranking)
        (count,) = connection.execute("SELECT count(*) FROM passages").fetchone()
        if self._ranking.count() != count or connection.execute("SELECT 1 FROM unranked").fetchone():
            with connection:
                connection.execute(_NOTE_UNRANKED)
            self._ranking.clear()
            _rank_what_changed(connection, self._ranking)

    def status(self) -> tuple[int, dict[str, str]]:
        """How many documents it has, and what is wrong with some, by path."""
        with suppress(sqlite3.OperationalError, DamagedIndexError), self.connect() as connection:
            (count,) = connection.execute("SELECT count(*) FROM documents").fetchone()
            return count, dict(connection.execute("SELECT path, problem FROM documents WHERE problem != ''"))
        return 0, {}  # The first update has not made its tables yet.

    def ranked(self, query: str, count: int) -> list[int]:
        """The ids of the passages whose words fit best."""
        return self._ranking.best(query, count)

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


def _follow(connection: sqlite3.Connection, documents: Documents) -> None:
    stamps = {path: f"{_READING}:{stamp}" for path, stamp in documents.stamps().items()}
    known = dict(connection.execute("SELECT path, stamp FROM documents"))
    check_count(len(stamps))
    for path in sorted(stamps.keys() | known.keys()):
        if stamps.get(path) != known.get(path):
            # Read first, so that the file is not locked while a long document is parsed.
            passages, problem = _read(documents, path) if path in stamps else ([], "")
            with connection:
                _replace(connection, path, passages)
                if path in stamps:
                    connection.execute("INSERT INTO documents VALUES (?, ?, ?)", (path, stamps[path], problem))


def _read(documents: Documents, path: str) -> tuple[list[Passage], str]:
    try:
        content = documents.find(path)
        if content and content.size > READ_BYTES:
            raise UnreadableError(f"it is larger than the limit of {READ_BYTES // 2**20} MB")
        text, guess = read_text(content, path) if content else ("", "")
    except (OSError, UnreadableError) as error:
        return [], str(getattr(error, "strerror", None) or error)
    passages = passages_of(Lines(well_formed(text)), is_table=path.lower().endswith((".csv", ".tsv")))
    scans = text.count(SCAN_NOTE)
    problem = f"it has {counted(scans, 'scanned page')}, whose words cannot be searched" if scans else ""
    if guess:
        problem = f"its encoding was guessed as {guess}, so some letters may be wrong. Save it as UTF-8"
    return [each for each in passages if each.text != SCAN_NOTE], problem


def _replace(connection: sqlite3.Connection, path: str, passages: Sequence[Passage]) -> None:
    rows = [(Hit(path, each).digest, path, each.line, each.place, each.text) for each in passages]
    before = connection.execute("SELECT digest FROM passages WHERE path = ?", (path,))
    gone = {digest for (digest,) in before} - {row[0] for row in rows}
    connection.executemany("DELETE FROM embeddings WHERE digest = ?", [(digest,) for digest in gone])
    connection.execute(f"{_NOTE_UNRANKED} WHERE path = ?", (path,))
    for table in ("passages", "documents"):
        connection.execute(f"DELETE FROM {table} WHERE path = ?", (path,))
    connection.executemany("INSERT INTO passages (digest, path, line, place, text) VALUES (?, ?, ?, ?, ?)", rows)
    connection.execute(f"{_NOTE_UNRANKED} WHERE path = ?", (path,))


def _rank_what_changed(connection: sqlite3.Connection, ranking: Ranking) -> None:
    rows = connection.execute("SELECT id, path, place, text FROM unranked LEFT JOIN passages USING (id)")
    with closing(rows):
        ranking.write((each, path and f"{splitext(path)[0]}\n{place}\n{text}") for each, path, place, text in rows)
    with connection:
        connection.execute("DELETE FROM unranked")


@cache
def index_at(stem: Path) -> Index:
    return Index(stem)
