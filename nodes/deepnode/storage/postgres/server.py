"""Where the server is, and what to say when it fails."""

import selectors
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy.exc import DBAPIError

from deepnode.spec.errors import InputError, StorageError, TooLargeError
from deepnode.spec.secrets import redact, remember_secret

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
    "SET tcp_user_timeout = 15000; SET idle_session_timeout = 0; SET idle_in_transaction_session_timeout = 60000"
)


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

    def connect(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(self.conninfo, autocommit=True)
        connection.execute(_SESSION_SETTINGS)
        return connection

    def failure(self, cause: object) -> StorageError:
        said = " ".join(str(cause).partition("\n")[0].split()).rstrip(".")
        return StorageError(
            redact(
                f"Cannot use {self.name}: {said}. Check that it is up and has disk space, and DEEPNODE_DATABASE_URL."
            )
        )

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, psycopg.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            # Unlike a StorageError, this is not tried again.
            if isinstance(cause, psycopg.errors.ProgramLimitExceeded):
                raise TooLargeError("An id or a path is too long for the database. Use a shorter one.") from error
            raise self.failure(cause) from error


def is_open(connection: psycopg.Connection[Any]) -> bool:
    """Of an idle connection, with no round trip: the server writes to one only to end it."""
    if connection.closed:
        return False
    with selectors.DefaultSelector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        return not selector.select(0)
