"""The threads that do blocking storage work."""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import Any, NamedTuple, TypeVar

from deepnode.spec.errors import LockedStorageError, StalledStorageError, StorageError

T = TypeVar("T")

# Work that had waited this long when a deadline passed would only wait for another one.
_HELD_UP_SECONDS = 2


class _OnLoop:
    """Settles an event loop's future from a thread, without the second future that `asyncio.wrap_future` needs."""

    def __init__(self, future: asyncio.Future[Any]) -> None:
        self._future = future

    def set_running_or_notify_cancel(self) -> bool:
        return not self._future.cancelled()

    def set_result(self, result: object) -> None:
        self._settle(self._future.set_result, result)

    def set_exception(self, error: BaseException) -> None:
        self._settle(self._future.set_exception, error)

    def _settle(self, set_outcome: Callable[[Any], None], outcome: object) -> None:
        def settle() -> None:
            if not self._future.cancelled():
                set_outcome(outcome)

        with suppress(RuntimeError):  # The loop has closed.
            self._future.get_loop().call_soon_threadsafe(settle)


class _Job(NamedTuple):
    work: Callable[[], Any]
    done: Future[Any] | _OnLoop
    submitted_at: float


class Pool:
    """Jobs of one queue run one at a time, in order. All others run side by side.

    The thread that came free last goes first. SQLite drops a connection's cache whenever another one has written,
    so threads that took turns would each read the same pages again.
    """

    def __init__(self, threads: int, prepare_thread: Callable[[], None]) -> None:
        self._threads = [ThreadPoolExecutor(1, "deepnode-storage", prepare_thread) for _ in range(threads)]
        self._free = list(self._threads)
        self._unstarted: deque[tuple[str | None, _Job]] = deque()
        """What found no free thread."""
        self._queues: dict[str, deque[_Job]] = {}
        self._changing = threading.Lock()
        self._stalls: dict[str | None, tuple[float, str]] = {}
        """When a deadline last passed, and why: by queue for a locked row, and under None for the whole database."""

    def submit(self, queue: str | None, work: Callable[[], T], *, always: bool = False) -> Future[T]:
        """With `always`, it is done even if the database has stalled meanwhile."""
        done: Future[T] = Future()
        self._add(queue, _Job(partial(copy_context().run, work), done, math.inf if always else time.monotonic()))
        return done

    def call(self, queue: str | None, work: Callable[[], T]) -> asyncio.Future[T]:
        """Like `submit`, for the running event loop. Once it is cancelled, the work's outcome is lost."""
        done = asyncio.get_running_loop().create_future()
        self._add(queue, _Job(partial(copy_context().run, work), _OnLoop(done), time.monotonic()))
        return done

    def _add(self, queue: str | None, job: _Job) -> None:
        with self._changing:
            if queue in self._queues:
                self._queues[queue].append(job)
            else:
                self._start(queue, job)
                if queue is not None:
                    self._queues[queue] = deque()

    def is_idle(self, queue: str) -> bool:
        return queue not in self._queues

    def _start(self, queue: str | None, job: _Job) -> None:
        if self._free:
            thread = self._free[-1]
            thread.submit(self._work_off, thread, (queue, job))
            self._free.pop()  # Only now, since a closed one raises.
        else:
            self._unstarted.append((queue, job))

    def _work_off(self, thread: ThreadPoolExecutor, turn: tuple[str | None, _Job] | None) -> None:
        while turn:
            queue, job = turn
            report = self._attempt(queue, job) if job.done.set_running_or_notify_cancel() else None
            # First, so that whoever waited for the last job finds its queue idle, and this thread free.
            turn = self._next_for(thread, queue)
            if report:
                report()

    def _next_for(self, thread: ThreadPoolExecutor, queue: str | None) -> tuple[str | None, _Job] | None:
        with self._changing:
            if queue is not None:
                if self._queues[queue]:
                    return queue, self._queues[queue].popleft()
                del self._queues[queue]
                self._stalls.pop(queue, None)
            if self._unstarted:
                return self._unstarted.popleft()
            self._free.append(thread)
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
        # All refuse new work before any is waited for.
        for wait in (False, True):
            for thread in self._threads:
                thread.shutdown(wait)
