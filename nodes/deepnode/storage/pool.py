"""The threads that do blocking storage work."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, NamedTuple, TypeVar

from deepnode.spec.errors import LockedStorageError, StalledStorageError, StorageError

T = TypeVar("T")

# Work that had waited this long when a deadline passed would only wait for another one.
_HELD_UP_SECONDS = 2


class _Job(NamedTuple):
    work: Callable[[], Any]
    done: Future[Any]
    submitted_at: float


class Pool:
    """Jobs of one queue run one at a time, in order. All others run side by side."""

    def __init__(self, threads: int, prepare_thread: Callable[[], None]) -> None:
        self._threads = ThreadPoolExecutor(threads, "deepnode-storage", prepare_thread)
        self._queues: dict[str, deque[_Job]] = {}
        self._changing = threading.Lock()
        self._stalls: dict[str | None, tuple[float, str]] = {}
        """When a deadline last passed, and why: by queue for a locked row, and under None for the whole database."""

    def submit(self, queue: str | None, work: Callable[[], T], *, always: bool = False) -> Future[T]:
        """With `always`, it is done even if the database has stalled meanwhile."""
        job = _Job(partial(copy_context().run, work), Future(), math.inf if always else time.monotonic())
        with self._changing:
            if queue in self._queues:
                self._queues[queue].append(job)
            else:
                self._threads.submit(self._work_off, queue, job)
                if queue is not None:
                    self._queues[queue] = deque()
        return job.done

    def is_idle(self, queue: str) -> bool:
        return queue not in self._queues

    def _work_off(self, queue: str | None, job: _Job | None) -> None:
        while job:
            report = self._attempt(queue, job) if job.done.set_running_or_notify_cancel() else None
            # First, so that whoever waited for the last job finds its queue idle.
            job = None if queue is None else self._next_in(queue)
            if report:
                report()

    def _next_in(self, queue: str) -> _Job | None:
        with self._changing:
            if self._queues[queue]:
                return self._queues[queue].popleft()
            del self._queues[queue]
            self._stalls.pop(queue, None)
            return None

    def _attempt(self, queue: str | None, job: _Job) -> Callable[[], None]:
        stalled_at, cause = max(self._stalls.get(each, (0.0, "")) for each in (queue, None))
        try:
            if job.submitted_at + _HELD_UP_SECONDS < stalled_at:
                raise StorageError(cause)
            return partial(job.done.set_result, job.work())
        except BaseException as error:
            if isinstance(error, StalledStorageError):
                self._stalls[None] = (time.monotonic(), str(error))
            elif isinstance(error, LockedStorageError) and queue:
                self._stalls[queue] = (time.monotonic(), str(error))
            return partial(job.done.set_exception, error)

    def close(self) -> None:
        """Waits for the work that it has been given."""
        self._threads.shutdown()
