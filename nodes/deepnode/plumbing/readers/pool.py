"""Shares a few readers among all who ask. Each starts when it is first needed, and ends when it is idle.

The size of a file does not tell how heavy it is. So every job starts in the quick lane, where nobody stays for long,
and one that passes those caps starts again in the long lane. In each lane, a user has one place at most.
"""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from weakref import WeakSet

from deepnode.plumbing.content import Content
from deepnode.plumbing.readers.jobs import LONG, QUICK, CapError, Caps
from deepnode.plumbing.readers.process import Job, ReaderProcess, Result

PLACES_PER_LANE = 2
IDLE_SECONDS = 30.0


class StoppedError(Exception):
    """Whoever asked for a job no longer waits for it."""


@dataclass(eq=False)
class _Asker:
    user: object
    has_left: bool = False


@dataclass(eq=False)
class _Turn:
    asker: _Asker
    reader: ReaderProcess | None = None


class _Lane:
    def __init__(self) -> None:
        self.running: list[_Turn] = []
        self.waiting: list[_Turn] = []

    def next_turn(self) -> _Turn | None:
        busy = {turn.asker.user for turn in self.running}
        ready = (turn for turn in self.waiting if turn.asker.user not in busy)
        return next(ready, None) if len(self.running) < PLACES_PER_LANE else None

    def leave(self, turn: _Turn) -> None:
        (self.running if turn in self.running else self.waiting).remove(turn)
        # Everybody else goes before this user's next job.
        self.waiting.sort(key=lambda each: each.asker.user == turn.asker.user)


class _Pool:
    def __init__(self) -> None:
        self.quick, self.long = _Lane(), _Lane()
        self.started: WeakSet[ReaderProcess] = WeakSet()
        self._idle_since: dict[ReaderProcess, float] = {}
        self._changed = threading.Condition()
        self._is_tidying = False

    @contextmanager
    def reader(self, lane: _Lane, asker: _Asker) -> Iterator[ReaderProcess]:
        turn = _Turn(asker)
        try:
            yield self._admit(lane, turn)
        finally:
            self._release(lane, turn)
            if asker.has_left:
                raise StoppedError

    def _admit(self, lane: _Lane, turn: _Turn) -> ReaderProcess:
        with self._changed:
            lane.waiting.append(turn)
            self._changed.wait_for(lambda: turn.asker.has_left or lane.next_turn() is turn)
            if turn.asker.has_left:
                raise StoppedError
            lane.waiting.remove(turn)
            lane.running.append(turn)
            self._changed.notify_all()
            turn.reader = self._idle_reader() or ReaderProcess()
            self.started.add(turn.reader)
            return turn.reader

    def _idle_reader(self) -> ReaderProcess | None:
        while self._idle_since:
            reader, _ = self._idle_since.popitem()
            if reader.is_alive:
                return reader
            reader.close()
        return None

    def _release(self, lane: _Lane, turn: _Turn) -> None:
        with self._changed:
            reader, turn.reader = turn.reader, None
            is_kept = reader is not None and reader.is_reusable and not turn.asker.has_left
        if reader and not is_kept:
            reader.close()  # Its memory is free before its place is.
        with self._changed:
            if reader and is_kept:
                self._keep(reader)
            lane.leave(turn)
            self._changed.notify_all()

    def _keep(self, reader: ReaderProcess) -> None:
        self._idle_since[reader] = time.monotonic()
        if not self._is_tidying:
            self._is_tidying = True
            threading.Thread(target=self._end_idle_readers, name="deepnode-readers", daemon=True).start()

    def _end_idle_readers(self) -> None:
        with self._changed:
            while self._idle_since:
                oldest, since = next(iter(self._idle_since.items()))
                if (seconds_left := since + IDLE_SECONDS - time.monotonic()) > 0:
                    self._changed.wait(seconds_left)
                else:
                    del self._idle_since[oldest]
                    oldest.close()
            self._is_tidying = False

    def stop(self, asker: _Asker) -> None:
        with self._changed:
            asker.has_left = True
            for turn in (*self.quick.running, *self.long.running):
                if turn.asker is asker and turn.reader:
                    turn.reader.kill()
            self._changed.notify_all()


_pool = _Pool()
_asker: ContextVar[_Asker | None] = ContextVar("asker", default=None)


def _start_afresh() -> None:
    """A fork, such as a worker of Pipelit, must neither talk to its parent's readers nor keep them alive."""
    global _pool
    for reader in _pool.started:
        reader.lifeline.close()
    _pool = _Pool()


os.register_at_fork(after_in_child=_start_afresh)


@contextmanager
def reading_for(user: str | None = None) -> Iterator[None]:
    """Jobs from this block, and from its tasks and threads, are this user's. Leaving it kills those that are left.

    Without a user, it is that of the enclosing block.
    """
    outer = _asker.get()
    asker = _Asker(user or (outer.user if outer else object()))
    token = _asker.set(asker)
    try:
        yield
    finally:
        _pool.stop(asker)
        _asker.reset(token)


def in_reader(job: Job, *arguments: Any, content: Content | None = None, seconds: float = LONG.seconds) -> Result:
    """Blocking. Calls the job with the content's bytes, if there is one, and then the arguments.

    A job with no more seconds than the quick lane's stays there. Raises a JobError, or the content's OSError.
    """
    asker = _asker.get() or _Asker(object())
    try:
        return _in_lane(_pool.quick, asker, job, content, arguments, Caps(QUICK.megabytes, min(seconds, QUICK.seconds)))
    except CapError:
        if seconds <= QUICK.seconds:
            raise
    return _in_lane(_pool.long, asker, job, content, arguments, Caps(LONG.megabytes, seconds))


def _in_lane(
    lane: _Lane, asker: _Asker, job: Job, content: Content | None, arguments: Sequence[Any], caps: Caps
) -> Result:
    with _pool.reader(lane, asker) as reader:
        return reader.run(job, content, arguments, caps)
