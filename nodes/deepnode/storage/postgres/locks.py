"""PostgreSQL's advisory locks, all of a process on one connection.

They are leased: the server ends the session of a process that has gone quiet, so a frozen worker loses its runs.
"""

import hashlib
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg

from deepnode.storage.locks import HeldLock, Locks
from deepnode.storage.postgres.server import ANSWER_SECONDS, Server, is_open

_LEASE_SECONDS = 12
_RENEWAL_SECONDS = 2


class _Session:
    def __init__(self, server: Server) -> None:
        self._connection = server.connect()
        self._using = threading.Lock()
        self._closed = threading.Event()
        self._good_until = float("inf")
        # The server would grant a connection its own lock again.
        self._held: set[int] = set()
        self._ask(f"SELECT set_config('idle_session_timeout', '{_LEASE_SECONDS}s', false)")
        threading.Thread(target=self._keep_renewing, name="deepnode-lease", daemon=True).start()

    def _keep_renewing(self) -> None:
        with suppress(psycopg.Error):
            while not self._closed.wait(_RENEWAL_SECONDS):
                with self._using:
                    self._ask("SELECT true")

    def is_open(self) -> bool:
        """It never waits, so the event loop can ask."""
        if self._using.acquire(blocking=False):
            try:
                if time.monotonic() > self._good_until or not is_open(self._connection):
                    self._end()
            finally:
                self._using.release()
        return not self._closed.is_set() and time.monotonic() <= self._good_until

    def lock(self, key: int, suffix: str) -> bool:
        with self._using:
            if key in self._held or not self._ask(f"SELECT pg_try_advisory_lock{suffix}(%s)", key):
                return False
            self._held.add(key)
            return True

    def unlock(self, key: int, suffix: str) -> None:
        with self._using, suppress(psycopg.Error):
            self._held.discard(key)
            self._ask(f"SELECT pg_advisory_unlock{suffix}(%s)", key)

    def _ask(self, query: str, *values: int) -> bool:
        asked_at = time.monotonic()
        try:
            if asked_at > self._good_until:
                self._end()  # Its locks have been given up for lost.
            answer = self._connection.execute(query.encode(), values).fetchone()
        except psycopg.Error:
            self._end()  # Which locks it has is no longer known.
            raise
        # This end gives up a little before the server does.
        self._good_until = asked_at + _LEASE_SECONDS - 1
        return answer == (True,)

    def _end(self) -> None:
        self._closed.set()
        self._connection.close()

    def close(self) -> None:
        with self._using:
            self._end()


class _HeldAdvisory(HeldLock):
    def __init__(self, session: _Session, key: int, suffix: str) -> None:
        self._session = session
        self._key = key
        self._suffix = suffix
        self._is_released = False

    def is_held(self) -> bool:
        return not self._is_released and not self.is_lost()

    def is_lost(self) -> bool:
        return not self._session.is_open()

    def release(self) -> None:
        if not self._is_released:
            self._is_released = True
            self._session.unlock(self._key, self._suffix)


class AdvisoryLocks(Locks):
    is_remote = True

    def __init__(self, server: Server) -> None:
        self._server = server
        self._session: _Session | None = None
        self._connecting = threading.Lock()

    @contextmanager
    def _turn_to_connect(self) -> Iterator[None]:
        if not self._connecting.acquire(timeout=ANSWER_SECONDS / 2):
            raise psycopg.errors.ConnectionTimeout("connection timeout expired")
        try:
            yield
        finally:
            self._connecting.release()

    def _take_now(self, name: str, *, shared: bool) -> HeldLock | None:
        key, suffix = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True), "_shared" * shared
        with self._server.explaining_failures():
            with self._turn_to_connect():
                if self._session is None or not self._session.is_open():
                    self._session = _Session(self._server)
                session = self._session
            return _HeldAdvisory(session, key, suffix) if session.lock(key, suffix) else None

    def close(self) -> None:
        if self._session:
            self._session.close()
