"""Named locks across threads and processes. The system frees a dead process's lock at once."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import TracebackType

from filelock import FileLock, Timeout


class HeldLock:
    def __init__(self, lock: FileLock) -> None:
        self._lock = lock

    def is_held(self) -> bool:
        """Blocking. False once it is released or, on a database server, lost with its connection."""
        return self._lock.is_locked

    def release(self) -> None:
        if not self._lock.is_locked:
            return
        if os.name == "posix":
            # Safe while held: filelock starts again when it finds that it locked a deleted file.
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()
        self._lock.release()

    def __enter__(self) -> "HeldLock":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.release()


class Locks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)

    def _lock(self, name: str) -> FileLock:
        return FileLock(self._folder / hashlib.sha256(name.encode()).hexdigest()[:32], thread_local=False)

    def try_take(self, name: str, seconds: float = 0) -> HeldLock | None:
        lock = self._lock(name)
        try:
            lock.acquire(timeout=seconds)
        except Timeout:
            return None
        return HeldLock(lock)

    def is_held(self, name: str) -> bool:
        if lock := self.try_take(name):
            lock.release()
        return lock is None

    def take(self, name: str) -> HeldLock:
        """Blocks until the lock is free."""
        lock = self._lock(name)
        lock.acquire()
        return HeldLock(lock)


def poll_delays() -> Iterator[float]:
    """Seconds to sleep between tries: short at first, as most waits are."""
    delay = 0.005
    while True:
        yield delay
        delay = min(delay * 1.5, 0.1)
