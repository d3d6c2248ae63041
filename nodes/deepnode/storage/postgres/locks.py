"""PostgreSQL's advisory locks, all of a process on one connection."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg

from deepnode.storage.locks import HeldLock, Locks
from deepnode.storage.postgres.server import Server, is_open


class _Session:
    def __init__(self, server: Server) -> None:
        self._connection = server.connect()
        self._using = threading.Lock()
        # The server would grant a connection its own lock again.
        self._held: set[int] = set()

    def is_open(self) -> bool:
        with self._using:
            if not is_open(self._connection):
                self._connection.close()
            return not self._connection.closed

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

    def _ask(self, query: Any, key: int) -> bool:
        try:
            return self._connection.execute(query, [key]).fetchone() == (True,)
        except psycopg.Error:
            self.close()  # Which locks it has is no longer known.
            raise

    def close(self) -> None:
        self._connection.close()


class _HeldAdvisory(HeldLock):
    def __init__(self, session: _Session, unlock: Callable[[], object]) -> None:
        self._session = session
        self._unlock: Callable[[], object] | None = unlock

    def is_held(self) -> bool:
        return self._unlock is not None and not self.is_lost()

    def is_lost(self) -> bool:
        return not self._session.is_open()

    def release(self) -> None:
        unlock, self._unlock = self._unlock, None
        if unlock:
            unlock()


class AdvisoryLocks(Locks):
    is_remote = True

    def __init__(self, server: Server, after_writes: Callable[[Callable[[], None]], None]) -> None:
        """`after_writes` has a release done later, behind the writes that are under way."""
        self._server = server
        self._after_writes = after_writes
        self._session: _Session | None = None
        self._connecting = threading.Lock()

    def _take_now(self, name: str, *, shared: bool) -> HeldLock | None:
        key, suffix = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True), "_shared" * shared
        with self._server.explaining_failures():
            with self._connecting:
                if self._session is None or not self._session.is_open():
                    self._session = _Session(self._server)
                session = self._session
            if not session.lock(key, suffix):
                return None
        return _HeldAdvisory(session, lambda: self._after_writes(lambda: session.unlock(key, suffix)))

    def close(self) -> None:
        if self._session:
            self._session.close()
