"""The threads that do blocking storage work."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import TypeVar

from deepnode.spec.errors import StalledStorageError, StorageError

T = TypeVar("T")

# Work that had waited this long when a deadline passed would only wait for another one.
_HELD_UP_SECONDS = 2


class Pool:
    """Jobs of one queue run one at a time, in order. All others run side by side."""

    def __init__(self, threads: int, prepare_thread: Callable[[], None]) -> None:
        self._threads = ThreadPoolExecutor(threads, "deepnode-storage", prepare_thread)
        self._queues: dict[str, deque[Callable[[], None]]] = {}
        self._changing = threading.Lock()
        self._last_stall = (0.0, "")

    def submit(self, queue: str | None, work: Callable[[], T]) -> Future[T]:
        done: Future[T] = Future()
        self.start(queue, partial(copy_context().run, self._attempt, work, done, time.monotonic()))
        return done

    def start(self, queue: str | None, job: Callable[[], None]) -> None:
        """The job must not raise."""
        with self._changing:
            if queue is None:
                self._threads.submit(job)
            elif queue in self._queues:
                self._queues[queue].append(job)
            else:
                self._threads.submit(self._work_off, queue)
                self._queues[queue] = deque([job])

    def is_idle(self, queue: str) -> bool:
        return queue not in self._queues

    def _work_off(self, queue: str) -> None:
        while True:
            with self._changing:
                if not self._queues[queue]:
                    del self._queues[queue]
                    return
                job = self._queues[queue].popleft()
            job()

    def _attempt(self, work: Callable[[], T], done: Future[T], submitted_at: float) -> None:
        if not done.set_running_or_notify_cancel():
            return
        stalled_at, cause = self._last_stall
        try:
            if submitted_at + _HELD_UP_SECONDS < stalled_at:
                raise StorageError(cause)
            done.set_result(work())
        except BaseException as error:
            if isinstance(error, StalledStorageError):
                self._last_stall = (time.monotonic(), str(error))
            done.set_exception(error)

    def close(self) -> None:
        """Waits for the work that it has been given."""
        self._threads.shutdown()
