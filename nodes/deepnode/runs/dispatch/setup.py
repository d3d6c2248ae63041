"""Chooses the dispatcher that fits the storage."""

from collections.abc import Iterator
from contextlib import contextmanager

from deepnode.runs.dispatch.base import SERVER_DRAIN_SECONDS, Dispatcher
from deepnode.runs.dispatch.in_process import InProcessDispatcher
from deepnode.runs.service import SERVER_LOCK
from deepnode.spec.errors import InputError
from deepnode.storage.locks import HeldLock
from deepnode.storage.storage import Storage

DEFAULT_CONCURRENCY = 50
# Another process may hold the lock for an instant, to see whether a server is up.
_LOCK_SECONDS = 1


def take_server_lock(storage: Storage) -> HeldLock:
    lock = storage.locks.try_take(SERVER_LOCK, _LOCK_SECONDS)
    if lock is None:
        raise InputError(f"A server is already using {storage.home}. Stop it, or set another DEEPNODE_HOME.")
    return lock


@contextmanager
def server_dispatcher(storage: Storage, *, works: bool) -> Iterator[Dispatcher]:
    if storage.is_shared:
        from deepnode.runs.dispatch.postgres import PostgresDispatcher, WorkerSettings

        yield PostgresDispatcher(storage, WorkerSettings(DEFAULT_CONCURRENCY, SERVER_DRAIN_SECONDS) if works else None)
    elif works:
        with take_server_lock(storage):
            yield InProcessDispatcher(storage)
    else:
        raise _needs_postgres("--no-worker")


def worker_dispatcher(storage: Storage, concurrency: int, drain_seconds: float) -> Dispatcher:
    if not storage.is_shared:
        raise _needs_postgres("A worker")
    from deepnode.runs.dispatch.postgres import PostgresDispatcher, WorkerSettings

    return PostgresDispatcher(storage, WorkerSettings(concurrency, drain_seconds))


def _needs_postgres(what: str) -> InputError:
    return InputError(
        f"{what} needs PostgreSQL: set DEEPNODE_DATABASE_URL. Without it, plain `deepnode serve` does all the work."
    )
