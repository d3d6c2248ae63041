"""Named locks across threads and processes. A dead process's lock is free at once."""

import hashlib
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from deepnode.spec.errors import StorageError

_relied_on: ContextVar[tuple["HeldLock", ...]] = ContextVar("relied_on", default=())


class HeldLock(ABC):
    """Inside its `with` block, storage refuses all work once the lock is lost: another process may have it by then."""

    @abstractmethod
    def is_held(self) -> bool:
        """False once it is released or lost."""

    def is_lost(self) -> bool:
        """A database server's locks end with their connection."""
        return False

    @abstractmethod
    def release(self) -> None: ...

    def __enter__(self) -> Self:
        self._outer = _relied_on.get()
        _relied_on.set((*self._outer, self))
        return self

    def __exit__(self, *_failure: object) -> None:
        _relied_on.set(self._outer)
        self.release()


def locks_relied_on() -> tuple[HeldLock, ...]:
    return _relied_on.get()


def require_locks(locks: tuple[HeldLock, ...]) -> None:
    if any(lock.is_lost() for lock in locks):
        raise StorageError("The connection to the database was lost. The run goes on from its last saved step.")


class OrderedLock(HeldLock):
    """The storage work under it is done in order, in its queue, and it comes free only after that work."""

    def __init__(self, lock: HeldLock, queue: str, release: Callable[[], None]) -> None:
        self.queue = queue
        self._lock = lock
        self._release: Callable[[], None] | None = release

    def is_held(self) -> bool:
        return self._release is not None and self._lock.is_held()

    def is_lost(self) -> bool:
        return self._lock.is_lost()

    def release(self) -> None:
        release, self._release = self._release, None
        if release:
            release()


def current_queue() -> str | None:
    return next((lock.queue for lock in _relied_on.get() if isinstance(lock, OrderedLock)), None)


class Locks(ABC):
    is_remote = False
    """Whether taking one waits for a server."""

    @abstractmethod
    def _take_now(self, name: str, *, shared: bool) -> HeldLock | None: ...

    def try_take(self, name: str, seconds: float = 0, *, shared: bool = False) -> HeldLock | None:
        """Any number of processes on a database server can hold a `shared` one together."""
        deadline = time.monotonic() + seconds
        for delay in poll_delays():
            if (lock := self._take_now(name, shared=shared)) or time.monotonic() >= deadline:
                break
            time.sleep(delay)
        return lock

    def take(self, name: str) -> HeldLock:
        """Blocks until the lock is free."""
        lock = self.try_take(name, float("inf"))
        assert lock is not None
        return lock

    def is_held(self, name: str) -> bool:
        if lock := self.try_take(name):
            lock.release()
        return lock is None

    def close(self) -> None:  # noqa: B027
        pass


class _HeldFile(HeldLock):
    def __init__(self, lock: FileLock) -> None:
        self._lock = lock

    def is_held(self) -> bool:
        return self._lock.is_locked

    def release(self) -> None:
        if not self._lock.is_locked:
            return
        if os.name == "posix":
            # Safe while held: filelock starts again when it finds that it locked a deleted file.
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()
        self._lock.release()


class FileLocks(Locks):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)

    def _take_now(self, name: str, *, shared: bool) -> HeldLock | None:
        lock = FileLock(self._folder / hashlib.sha256(name.encode()).hexdigest()[:32], thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return _HeldFile(lock)


def poll_delays() -> Iterator[float]:
    """Seconds to sleep between tries: short at first, as most waits are."""
    delay = 0.005
    while True:
        yield delay
        delay = min(delay * 1.5, 0.1)
