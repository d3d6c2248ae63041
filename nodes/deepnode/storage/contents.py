"""The bytes of stored files: once for each hash, in pieces, for as long as a file refers to them. Blocking."""

import errno
import hashlib
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from functools import partial

from sqlalchemy import bindparam, delete, exists, select

from deepnode.plumbing.content import PIECE_BYTES, Content
from deepnode.spec.errors import StorageError
from deepnode.storage.database import Database
from deepnode.storage.tables import content_pieces, contents, files

# No write takes this long, so pieces of this age that belong to nothing were left by a crash.
_ABANDONED_SECONDS = 3600

_WITH_DIGEST = contents.c.digest == bindparam("hash")
_IS_UNUSED = ~exists().where(files.c.digest == contents.c.digest)
_KEY = select(contents.c.key).where(_WITH_DIGEST)
# On PostgreSQL these row locks keep a content from being freed while a new file takes it up.
_HOLD = _KEY.with_for_update(read=True, key_share=True)
_CLAIM = _KEY.with_for_update(skip_locked=True)
_FREE = delete(contents).where(_WITH_DIGEST, _IS_UNUSED)
_NUMBERED = content_pieces.c.number == bindparam("place")
_READ_PIECE = select(content_pieces.c.piece).where(content_pieces.c.key == _KEY.scalar_subquery(), _NUMBERED)
_NUMBERS = select(content_pieces.c.number).where(content_pieces.c.key == bindparam("of"))
_DELETE_PIECE = delete(content_pieces).where(content_pieces.c.key == bindparam("of"), _NUMBERED)

# Large files take turns, piece by piece, so that a small write waits for one piece at most.
_one_piece = threading.Lock()


class StoredContent(Content):
    def __init__(self, database: Database, digest: str, size: int) -> None:
        self._database = database
        self._digest = digest
        self.size = size

    def pieces(self) -> Iterator[bytes]:
        for place in range(-(-self.size // PIECE_BYTES)):
            row = self._database.first(_READ_PIECE, hash=self.digest, place=place)
            if row is None:
                raise FileNotFoundError(errno.ENOENT, "it has been deleted")
            yield row.piece


def stored_copy(database: Database, content: Content) -> Content | None:
    is_stored = database.first(_KEY, hash=content.digest)
    return StoredContent(database, content.digest, content.size) if is_stored else None


def keep(database: Database, content: Content, refer: Callable[[Content], None]) -> Content:
    """Stores it unless it is there, and has `refer` write the row that keeps it, in one transaction."""
    stored = StoredContent(database, content.digest, content.size)
    with database.transaction() if content.size <= PIECE_BYTES else nullcontext():
        with database.transaction():
            if database.first(_HOLD, hash=stored.digest):
                refer(stored)
                return stored
        key = _key_from(time.time()) + secrets.token_hex(8)
        stored = _write_pieces(database, key, content)
        with database.transaction():
            while (row := database.first(_HOLD, hash=stored.digest)) is None:
                database.put(contents, {"digest": stored.digest, "key": key}, replace=False)
            if row.key != key:  # Another writer was quicker.
                database.after_commit(partial(_delete_pieces, database, key))
            refer(stored)
    return stored


def _key_from(moment: float) -> str:
    return f"{int(moment):010x}"


def _write_pieces(database: Database, key: str, content: Content) -> StoredContent:
    """It is measured again as it is written, because a file on disk may have changed."""
    digest, size = hashlib.sha256(), 0
    for number, piece in enumerate(content.pieces()):
        digest.update(piece)
        size += len(piece)
        with nullcontext() if database.is_in_transaction else _one_piece:
            database.put(content_pieces, {"key": key, "number": number, "piece": piece}, replace=False)
    return StoredContent(database, digest.hexdigest(), size)


def _delete_pieces(database: Database, key: str) -> None:
    with suppress(StorageError):  # `free_leftovers` finds them later.
        for row in database.rows(_NUMBERS, of=key):
            with _one_piece:
                database.change(_DELETE_PIECE, of=key, place=row.number)


def free(database: Database, digests: Iterable[str]) -> None:
    """Deletes those of them that no file refers to."""
    for digest in sorted(set(digests)):
        with database.transaction():
            if (row := database.first(_CLAIM, hash=digest)) and database.change(_FREE, hash=digest):
                database.after_commit(partial(_delete_pieces, database, row.key))


def free_leftovers(database: Database) -> None:
    """What a crash left, or two deletions at the same moment."""
    is_abandoned = content_pieces.c.key < _key_from(time.time() - _ABANDONED_SECONDS)
    has_no_content = ~exists().where(contents.c.key == content_pieces.c.key)
    with database.unhurried_reading():
        unused = database.rows(select(contents.c.digest).where(_IS_UNUSED))
        orphans = database.rows(select(content_pieces.c.key).where(is_abandoned, has_no_content).distinct())
    free(database, (row.digest for row in unused))
    for row in orphans:
        _delete_pieces(database, row.key)
