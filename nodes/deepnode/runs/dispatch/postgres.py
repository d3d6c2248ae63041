"""Many processes share the work through Procrastinate, on PostgreSQL.

A job says only "advance this conversation", with the conversation as its lock. The runs table stays the record of
what is to do, so a job too many does nothing, and the sweep replaces one that is missing.
"""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import procrastinate
import psycopg
from procrastinate.exceptions import ProcrastinateException
from sqlalchemy import inspect, text

from deepnode.runs.dispatch.base import Dispatcher
from deepnode.runs.dispatch.postgres_jobs import BACKGROUND_QUEUE, URGENT_QUEUE, SteadyJobs
from deepnode.runs.service import SERVER_LOCK
from deepnode.spec.errors import StorageError
from deepnode.storage.locks import HeldLock
from deepnode.storage.postgres.backend import BorrowedConnections, PostgresDatabase
from deepnode.storage.storage import Storage

_TASK = "advance_conversation"
# The rest of a worker's places are kept for people's messages.
_BACKGROUND_SHARE = 0.8
_HEARTBEAT_SECONDS = 1
_STALLED_SECONDS = 6
# After an outage every heartbeat is old, so a registration is dropped only much later.
_FORGOTTEN_SECONDS = 24 * 3600
# A job that waited for its conversation's lock is not announced when that comes free.
_POLL_SECONDS = 0.25
_RECONNECT_SECONDS = 1
_POOL: dict[str, Any] = {"min_size": 1, "max_size": 3, "timeout": 5, "reconnect_timeout": 5}
_LIVE_WORKER = text(
    f"SELECT 1 FROM procrastinate_workers WHERE last_heartbeat > now() - interval '{_STALLED_SECONDS} s' LIMIT 1"
)


@dataclass(frozen=True)
class WorkerSettings:
    concurrency: int
    drain_seconds: float


def _lock_name(conversation_id: str) -> str:
    return hashlib.sha256(conversation_id.encode()).hexdigest()


class PostgresDispatcher(Dispatcher):
    def __init__(self, storage: Storage, worker: WorkerSettings | None) -> None:
        """Blocking. Without `worker`, this process leaves the runs to others."""
        super().__init__(storage, works=worker is not None)
        assert isinstance(storage.database, PostgresDatabase)
        self._server = storage.database.server
        self._worker = worker
        self._presence: HeldLock | None = None

        self._sender = procrastinate.App(connector=procrastinate.SyncPsycopgConnector())
        self._sender.open(BorrowedConnections(storage.database))
        with storage.locks.take("setup"), self._explaining_failures(), storage.database.transaction() as connection:
            if not inspect(connection).has_table("procrastinate_jobs"):
                self._sender.schema_manager.apply_schema()

        self._app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=self._server.conninfo, **_POOL))
        most_in_background = max(int(worker.concurrency * _BACKGROUND_SHARE), 1) if worker else 0
        self._jobs = SteadyJobs(
            self._app.connector, lambda cause: self._warn(self._server.failure(cause)), most_in_background
        )
        self._app.job_manager = self._jobs
        self._app.task(name=_TASK)(self._advance)

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except (ProcrastinateException, psycopg.Error) as error:
            raise self._server.failure(error.__cause__ or error) from error

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._app.open_async() if self._worker else nullcontext():
            duties = [self._sweep_and_prebuild()]
            if self._worker:
                duties.append(self._keep_working(self._worker))
            tasks = list(map(asyncio.create_task, duties))
            try:
                yield
            finally:
                self._is_closing = True
                # When cancelled, Procrastinate's worker takes no further job, and waits for those that it has.
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)

    async def _keep_working(self, worker: WorkerSettings) -> None:
        """The worker ends if it cannot register, or its registration is gone."""
        while not self._is_closing:
            try:
                with self._explaining_failures():
                    await self._app.run_worker_async(
                        concurrency=worker.concurrency,
                        shutdown_graceful_timeout=worker.drain_seconds,
                        fetch_job_polling_interval=_POLL_SECONDS,
                        update_heartbeat_interval=_HEARTBEAT_SECONDS,
                        stalled_worker_timeout=_FORGOTTEN_SECONDS,
                        delete_jobs="always",
                        install_signal_handlers=False,
                    )
            except StorageError as error:
                self._warn(error)
            await asyncio.sleep(_RECONNECT_SECONDS)

    def _has_worker(self) -> bool:
        return self._storage.database.first(_LIVE_WORKER) is not None

    async def _wake(self, conversation_id: str, /, *, is_urgent: bool) -> None:
        queue = URGENT_QUEUE if is_urgent else BACKGROUND_QUEUE
        job = self._sender.configure_task(_TASK, lock=_lock_name(conversation_id), queue=queue, priority=int(is_urgent))
        try:
            with self._explaining_failures():
                await self._storage.call(job.defer, conversation_id=conversation_id, is_urgent=is_urgent)
        except StorageError as error:
            self._warn(error)

    async def _sweep(self) -> None:
        if not (self._presence and self._presence.is_held()):
            self._presence = await self._storage.try_lock(SERVER_LOCK, shared=True)
        if not self._works:
            return
        busy = await self._storage.call(self._queues.busy)
        with self._explaining_failures():
            await self._jobs.retry_abandoned(_STALLED_SECONDS)
            with_jobs = {job.lock for job in await self._jobs.list_jobs_async()} if busy else set()
        for conversation_id, is_urgent in busy.items():
            if _lock_name(conversation_id) not in with_jobs:
                await self._wake(conversation_id, is_urgent=is_urgent)
