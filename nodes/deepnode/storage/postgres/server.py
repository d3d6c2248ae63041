"""Where the server is, and what to say when it fails."""

import selectors
import time
from collections.abc import Generator
from contextlib import AbstractContextManager, closing
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from deepnode.plumbing.failures import Explaining
from deepnode.plumbing.redaction import redact, remember_secret
from deepnode.spec.errors import InputError, LockedStorageError, StalledStorageError, StorageError, TooLargeError

# So that a server that has gone silent is given up on within about 20 s. The URL can override them.
_DEFAULTS: dict[str, str | int | None] = {
    "application_name": "deepnode",
    "client_encoding": "UTF8",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 3,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}
# And so that the server frees the locks and rows of a machine that has vanished in about 15 s, but not a quiet one's.
_SESSION_SETTINGS = (
    "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 3; SET tcp_keepalives_count = 3; "
    "SET tcp_user_timeout = 15000; SET idle_session_timeout = 0"
)
# The last one ends the transaction of a frozen process before its locks expire.
DEADLINES = {"lock_timeout": "3s", "statement_timeout": "8s", "idle_in_transaction_session_timeout": "8s"}
# The machine of a frozen server still answers keepalives, so this end needs a deadline too.
ANSWER_SECONDS = 10
_STALLS = (
    psycopg.errors.QueryCanceled,
    psycopg.errors.ConnectionTimeout,
    PoolTimeoutError,
)


class Connection(psycopg.Connection[Any]):
    answer_seconds: float = ANSWER_SECONDS

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._in_time(gen), *args, **kwargs)

    def _in_time(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes an exchange several times a second, whether or not the server has answered."""
        deadline = time.monotonic() + self.answer_seconds
        try:
            wanted = next(exchange)
            while time.monotonic() < deadline:
                wanted = exchange.send((yield wanted))
        except StopIteration as done:
            return done.value
        self.close()
        raise psycopg.errors.ConnectionTimeout(f"it did not answer within {self.answer_seconds:g} s")


def _parsed(url: str) -> dict[str, Any] | None:
    try:
        given = conninfo_to_dict(url) if url.startswith(("postgresql://", "postgres://")) else None
    except psycopg.Error:
        return None
    # An "@" or a "/" in the password leaves the rest of it in one of these.
    is_misread = given and (
        "@" in f"{given.get('host')}{given.get('dbname')}" or str(given.get("port", "")).strip("0123456789,")
    )
    return None if is_misread else given


class Server:
    def __init__(self, url: str) -> None:
        if (given := _parsed(url)) is None:
            # The URL is left out, since it may hold a password.
            raise InputError(
                "DEEPNODE_DATABASE_URL should look like postgresql://user:password@host/database, with special "
                "characters percent-encoded. Leave it unset to use SQLite."
            )
        remember_secret(url)
        self.conninfo = make_conninfo("", **{**_DEFAULTS, **given})
        self.name = f"the PostgreSQL database '{given.get('dbname', '')}' on {given.get('host', 'this machine')}"

    def connect(self) -> Connection:
        connection = Connection.connect(self.conninfo, autocommit=True)
        settings = [_SESSION_SETTINGS, *(f"SET {name} = '{value}'" for name, value in DEADLINES.items())]
        connection.execute("; ".join(settings).encode())
        return connection

    def require_own_sessions(self) -> None:
        """A pooler that moves connections between sessions would let two processes hold one lock."""
        with self.explaining_failures():
            one, other = (Connection.connect(self.conninfo, autocommit=True, prepare_threshold=None) for _ in range(2))
            with closing(one), closing(other):
                # This order shows it whether the pooler hands out its last session or its next.
                asked = (one, one, other, other, one, other)
                seen = {(each, each.execute("SELECT pg_backend_pid()").fetchone()) for each in asked}
        if len(seen) != 2 or len({session for _, session in seen}) != 2:
            raise InputError(
                f"Cannot use {self.name}: it is behind a pooler, such as PgBouncer, in transaction or statement mode, "
                "where locks do not hold. Use session mode, or connect to PostgreSQL itself."
            )

    def failure(self, cause: object) -> StorageError:
        said = " ".join(str(cause).partition("\n")[0].split()).rstrip(".")
        advice = "Check that it is up and has disk space, and DEEPNODE_DATABASE_URL."
        if isinstance(cause, psycopg.errors.LockNotAvailable):
            return LockedStorageError(
                f"Another session has locked a part of {self.name}. Try again, or end that session."
            )
        if isinstance(cause, PoolTimeoutError):
            said = "all connections to it are busy"
        kind = StalledStorageError if isinstance(cause, _STALLS) else StorageError
        return kind(redact(f"Cannot use {self.name}: {said}. {advice}"))

    def explaining_failures(self) -> AbstractContextManager[None]:
        return Explaining(self.explain, None)

    def explain(self, error: BaseException) -> BaseException | None:
        if not isinstance(error, DBAPIError | PoolTimeoutError | psycopg.Error):
            return None
        cause = error.orig if isinstance(error, DBAPIError) else error
        # Unlike a StorageError, this is not tried again.
        if isinstance(cause, psycopg.errors.ProgramLimitExceeded):
            return TooLargeError("An id or a path is too long for the database. Use a shorter one.")
        return self.failure(cause)


def is_open(connection: psycopg.Connection[Any]) -> bool:
    """Of an idle connection, with no round trip: the server writes to one only to end it."""
    if connection.closed:
        return False
    with selectors.DefaultSelector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        return not selector.select(0)
