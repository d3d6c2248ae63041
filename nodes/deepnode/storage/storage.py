"""One data directory and its database, and the door to all that is kept in them."""

import asyncio
import os
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import ParamSpec, TypeVar
from weakref import WeakValueDictionary

from pydantic import SecretStr

from deepnode.plumbing.redaction import remember_secret
from deepnode.spec.errors import InputError
from deepnode.spec.stand_ins import StandIns
from deepnode.spec.storage_handle import StorageHandle
from deepnode.storage.backend import Backend
from deepnode.storage.batch import Batch, Pending
from deepnode.storage.conversations import Conversations
from deepnode.storage.credential_table import CredentialTable
from deepnode.storage.environment import Environment
from deepnode.storage.executions import Executions
from deepnode.storage.locks import HeldLock, OrderedLock, current_queue, locks_relied_on, poll_delays, require_locks
from deepnode.storage.pool import Pool
from deepnode.storage.redis import RedisCheckpoints
from deepnode.storage.savers import ExecutionSaver, RedisExecutionSaver
from deepnode.storage.sqlite import explaining_failures, open_sqlite

P = ParamSpec("P")
T = TypeVar("T")

_THREADS = 8


def _given_or(given: str | None, variable: SecretStr | None) -> str:
    return given if given is not None else variable.get_secret_value() if variable else ""


class Storage:
    """Where conversations, files and credentials are kept. Safe to share between threads and event loops.

    An argument that is left out comes from its DEEPNODE_* environment variable. Only the
    constructor, `home` and `close` are public. `checkpoints` is a host's own LangGraph SQLite file:
    conversations are then kept there, whatever the environment says, and those already in it carry on.
    """

    stand_ins: StandIns | None = None
    """Only a test's storage has them."""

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
        self._pending: WeakValueDictionary[str, Pending] = WeakValueDictionary()

        with explaining_failures(self.home):
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.backend = self._open(database_url, Path(checkpoints) if checkpoints else None)
        self.database, self.locks = self.backend.database, self.backend.locks
        self._pool = Pool(_THREADS, self.database.keep_connection)
        self.conversations = Conversations(self.backend.conversations, self.database)
        self.executions = Executions(self.database)
        self.credentials = CredentialTable(self.database, self.home / "secret.key", secret_key)

    @property
    def real(self) -> "Storage":
        """The owner's own, whose data directory no agent may read. Only a test's storage is another."""
        return self

    @property
    def with_node_files(self) -> "Storage":
        """The one that has the nodes' files, such as uploaded documents."""
        return self

    def folder_to_work_in(self, folder: Path) -> Path:
        """Blocking. For a folder that an agent may change."""
        return folder

    def _open(self, url: str, checkpoints: Path | None) -> Backend:
        if not url:
            return open_sqlite(self.home, checkpoints)
        try:
            from deepnode.storage.postgres.backend import open_postgres
        except ImportError as error:
            raise InputError(
                "DEEPNODE_DATABASE_URL needs the postgres extra. In deepnode's folder: pip install '.[postgres]'"
            ) from error
        return open_postgres(url, checkpoints)

    def _guarded(self, work: Callable[[], T]) -> T:
        require_locks(locks_relied_on())
        with explaining_failures(self.home):
            return work()

    async def call(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs blocking storage work off the event loop. Under a lock, it follows the earlier work under that lock."""
        return await self.call_in(current_queue(), partial(function, *args, **kwargs))

    async def call_in(self, queue: str | None, work: Callable[[], T]) -> T:
        """The work of one queue is done in order, so however much of it is held up, it takes up one thread."""
        return await self._pool.call(queue, partial(self._guarded, work))

    async def call_slow(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """For work that grows with a file. It takes up none of the threads that quick work needs."""
        work = asyncio.ensure_future(asyncio.to_thread(self._guarded, partial(function, *args, **kwargs)))
        try:
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            # A thread cannot be cancelled, and its writes must not outlast its caller's locks.
            await asyncio.gather(work, return_exceptions=True)
            raise

    def batch(self, seconds: float) -> Batch:
        queue = current_queue() or uuid.uuid4().hex
        return Batch(self.database, partial(self.call_in, queue), self._pending.setdefault(queue, Pending()), seconds)

    async def try_lock(self, name: str, *, shared: bool = False, for_other_task: bool = False) -> HeldLock | None:
        """One that is taken `for_other_task` has a queue of its own, whatever locks the caller holds."""
        queue = name if for_other_task else current_queue() or name

        def take() -> HeldLock | None:
            lock = self.locks.try_take(name, shared=shared)
            return lock and OrderedLock(lock, queue, partial(self._release, lock, queue))

        if self._can_skip(queue):
            with explaining_failures(self.home):
                return take()
        taking = self._pool.submit(queue, partial(self._guarded, take))
        try:
            return await asyncio.wrap_future(taking)
        except asyncio.CancelledError:
            taking.add_done_callback(_release_unclaimed)
            raise

    def _can_skip(self, queue: str) -> bool:
        return not self.locks.is_remote and self._pool.is_idle(queue)

    def _release(self, lock: HeldLock, queue: str) -> None:
        if self._can_skip(queue):
            lock.release()
        else:
            with suppress(RuntimeError):  # The storage is closed, and its locks with it.
                self._pool.submit(queue, lock.release, always=True)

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
        saver = await self.call_in("redis", self._redis.saver) if self._redis else None
        return RedisExecutionSaver(saver, batch, is_new=is_new) if saver else None

    async def clear_thread(self, thread_id: str, *, keeps_recall: bool = False) -> None:
        """Forgets a conversation, and any turn of it that waits. A turn that is running goes first."""
        with await self.lock(f"turn:{thread_id}"):
            await self.call(self.delete_thread, thread_id, keeps_recall=keeps_recall)

    def delete_thread(self, thread_id: str, *, keeps_recall: bool = False) -> None:
        """Blocking. The caller holds the thread's lock."""
        for execution_id in self.executions.ids_in(thread_id):
            self.delete_execution(execution_id)
        self.conversations.clear(thread_id, keeps_recall=keeps_recall)

    def delete_execution(self, execution_id: str) -> None:
        """Blocking. The caller holds the lock of its slot, or of its run."""
        self.backend.saver.delete_thread(execution_id)
        self.executions.delete(execution_id)

    def close(self) -> None:
        self._pool.close()
        self.backend.close()


class _Handle(StorageHandle):
    def __init__(self, storage: Storage) -> None:
        self._storage = storage


def handle_for(storage: Storage) -> StorageHandle:
    return _Handle(storage)


def storage_behind(given: Storage | StorageHandle) -> Storage:
    """For deepnode's own code, when a node hands back what it was built with."""
    if isinstance(given, _Handle):
        return given._storage
    if not isinstance(given, Storage):
        raise InputError("`storage` has to be a Storage, or the `storage` of a node's context.")
    return given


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
