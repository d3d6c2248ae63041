"""One data directory and its database, and the door to all that is kept in them."""

import asyncio
import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import ParamSpec, TypeVar

from pydantic import SecretStr

from deepnode.spec.errors import InputError
from deepnode.spec.secrets import remember_secret
from deepnode.storage.backend import Backend
from deepnode.storage.batch import Batch
from deepnode.storage.conversations import Conversations
from deepnode.storage.credentials import Credentials
from deepnode.storage.environment import Environment
from deepnode.storage.executions import Executions
from deepnode.storage.locks import HeldLock, locks_relied_on, poll_delays, require_locks
from deepnode.storage.redis import RedisCheckpoints
from deepnode.storage.savers import ExecutionSaver, RedisExecutionSaver
from deepnode.storage.sqlite import explaining_failures, open_sqlite

P = ParamSpec("P")
T = TypeVar("T")


def _given_or(given: str | None, variable: SecretStr | None) -> str:
    return given if given is not None else variable.get_secret_value() if variable else ""


class Storage:
    """Where conversations, files and credentials are kept. Safe to share between threads and event loops.

    An argument that is left out comes from its DEEPNODE_* environment variable. Only the
    constructor, `home` and `close` are public. `checkpoints` is a host's own LangGraph SQLite file:
    conversations are then kept there, whatever the environment says, and those already in it carry on.
    """

    def __init__(
        self,
        home: str | Path | None = None,
        *,
        database_url: str | None = None,
        redis_url: str | None = None,
        secret_key: str | None = None,
        checkpoints: str | Path | None = None,
    ) -> None:
        environment = Environment()
        database_url = _given_or(database_url, environment.database_url).strip()
        redis_url = _given_or(redis_url, environment.redis_url)
        secret_key = _given_or(secret_key, environment.secret_key)
        remember_secret(secret_key)
        self.home = Path(home or environment.home).expanduser().resolve()
        self.is_shared = bool(database_url)
        """Whether it is a database server, which several servers and workers can use together."""
        self._redis = RedisCheckpoints(redis_url) if redis_url else None
        # SQLite has one writer anyway, and one thread keeps a cancelled run's last writes in order.
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="deepnode-storage")
        self._urgent: deque[Callable[[], None]] = deque()

        with explaining_failures(self.home):
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.backend = self._open(database_url, Path(checkpoints) if checkpoints else None)
        self.database, self.locks, self.store = self.backend.database, self.backend.locks, self.backend.store
        self.conversations = Conversations(self.backend.conversations, self.database)
        self.executions = Executions(self.database)
        self.credentials = Credentials(self.database, self.home / "secret.key", secret_key)
        self._thread.submit(self.database.keep_connection)

    def _open(self, url: str, checkpoints: Path | None) -> Backend:
        if not url:
            return open_sqlite(self.home, checkpoints)
        try:
            from deepnode.storage.postgres.backend import open_postgres
        except ImportError as error:
            raise InputError(
                "DEEPNODE_DATABASE_URL needs the postgres extra. In deepnode's folder: pip install '.[postgres]'"
            ) from error
        return open_postgres(url, checkpoints, self._after_writes)

    def _after_writes(self, work: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # It is closed.
            self._thread.submit(work)

    def _submit(self, work: Callable[[], T]) -> Future[T]:
        locks = locks_relied_on()

        def guarded() -> T:
            while self._urgent:
                self._urgent.popleft()()
            require_locks(locks)
            with explaining_failures(self.home):
                return work()

        return self._thread.submit(guarded)

    async def call(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs blocking storage work off the event loop."""
        return await asyncio.wrap_future(self._submit(lambda: function(*args, **kwargs)))

    async def call_first(self, work: Callable[[], T]) -> T:
        """Ahead of the work that is queued, to note something that has happened outside. It needs no lock."""
        done: Future[T] = Future()
        done.set_running_or_notify_cancel()

        def run() -> None:
            try:
                done.set_result(work())
            except Exception as error:
                done.set_exception(error)

        self._urgent.append(run)
        self._submit(lambda: None)
        return await asyncio.wrap_future(done)

    def batch(self, seconds: float) -> Batch:
        return Batch(self.database, self.call, seconds)

    async def try_lock(self, name: str, *, shared: bool = False) -> HeldLock | None:
        if not self.locks.is_remote:
            with explaining_failures(self.home):
                return self.locks.try_take(name)
        taking = self._submit(lambda: self.locks.try_take(name, shared=shared))
        try:
            return await asyncio.wrap_future(taking)
        except asyncio.CancelledError:
            taking.add_done_callback(_release_unclaimed)
            raise

    async def lock(self, name: str) -> HeldLock:
        """Waits until it is free."""
        for delay in poll_delays():
            if lock := await self.try_lock(name):
                return lock
            await asyncio.sleep(delay)
        raise AssertionError("the delays never end")

    def local_saver(self, batch: Batch, *, is_new: bool) -> ExecutionSaver:
        return ExecutionSaver(self.backend.saver, batch, is_new=is_new)

    async def redis_saver(self, batch: Batch, *, is_new: bool) -> ExecutionSaver | None:
        saver = await self.call(self._redis.saver) if self._redis else None
        return RedisExecutionSaver(saver, batch, is_new=is_new) if saver else None

    async def clear_thread(self, thread_id: str) -> None:
        """Forgets a conversation, and any turn of it that waits. A turn that is running goes first."""
        with await self.lock(f"turn:{thread_id}"):
            await self.call(self.delete_thread, thread_id)

    def delete_thread(self, thread_id: str) -> None:
        """Blocking. The caller holds the thread's lock."""
        for execution_id in self.executions.ids_in(thread_id):
            self.delete_execution(execution_id)
        self.conversations.clear(thread_id)

    def delete_execution(self, execution_id: str) -> None:
        """Blocking. The caller holds the lock of its slot."""
        self.backend.saver.delete_thread(execution_id)
        self.executions.delete(execution_id)

    def close(self) -> None:
        self._after_writes(self.backend.close)
        self._thread.shutdown()


def _release_unclaimed(taking: Future[HeldLock | None]) -> None:
    if not taking.cancelled() and not taking.exception() and (lock := taking.result()):
        lock.release()


_shared: dict[tuple[object, ...], Storage] = {}
_opening = threading.Lock()


def shared_storage() -> Storage:
    """This process's storage for the current environment. A forked child opens its own."""
    # Every run asks, and Environment is slow to read.
    variables = [os.environ.get(f"DEEPNODE_{name}") for name in ("HOME", "DATABASE_URL", "REDIS_URL", "SECRET_KEY")]
    key = (os.getpid(), Path(variables[0] or "/").absolute(), *variables)
    with _opening:
        if key not in _shared:
            _shared[key] = Storage()
        return _shared[key]
