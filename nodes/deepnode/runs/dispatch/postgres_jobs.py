"""Procrastinate's job manager, made to outlast a failed query, and to keep some of its places for people.

Left as it is, one failure has a worker stop fetching, lose its heartbeat, or hold a conversation's lock for good.
"""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from operator import countOf
from typing import Any

import psycopg
from procrastinate.connector import BaseConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager

URGENT_QUEUE = "default"
BACKGROUND_QUEUE = "background"
_RECONNECT_SECONDS = 1


class SteadyJobs(JobManager):
    def __init__(self, connector: BaseConnector, warn: Callable[[object], None], most_in_background: int) -> None:
        super().__init__(connector)
        self._warn = warn
        self._worker_id: int | None = None
        self._most_in_background = most_in_background
        self._in_hand: dict[int | None, str] = {}
        """By job: its queue."""
        self._suspects: set[int | None] = set()

    @contextmanager
    def _only_warning(self) -> Iterator[None]:
        try:
            yield
        except ConnectorException as error:
            # This worker's row is gone, so it has to start anew.
            if isinstance(error.__cause__, psycopg.errors.ForeignKeyViolation):
                raise
            # Another worker was quicker to finish or to retry the job.
            if not isinstance(error.__cause__, psycopg.errors.RaiseException):
                self._warn(error.__cause__ or error)

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        self._worker_id = worker_id
        is_full = countOf(self._in_hand.values(), BACKGROUND_QUEUE) >= self._most_in_background
        with self._only_warning():
            if job := await super().fetch_job([URGENT_QUEUE] if is_full else queues, worker_id):
                self._in_hand[job.id] = job.queue
                return job
        return None

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        with self._only_warning():
            await super().finish_job(job, status, delete_job)
        self._in_hand.pop(job.id, None)

    async def update_heartbeat(self, worker_id: int) -> None:
        with self._only_warning():
            await super().update_heartbeat(worker_id)

    async def listen_for_jobs(self, **options: Any) -> None:
        while True:
            with self._only_warning():
                await super().listen_for_jobs(**options)
            await asyncio.sleep(_RECONNECT_SECONDS)

    async def retry_abandoned(self, stalled_seconds: float) -> None:
        """Those of dead workers, and this one's whose fetching or finishing failed halfway.

        If a worker is only slow, it still holds the run's lock, and the second attempt does nothing.
        """
        stalled = list(await self.get_stalled_jobs(seconds_since_heartbeat=stalled_seconds))
        own = await self.list_jobs_async(status="doing", worker_id=self._worker_id) if self._worker_id else ()
        unattended = [job for job in own if job.id not in self._in_hand]
        # Seen once, it may be just on its way here.
        confirmed = [job for job in unattended if job.id in self._suspects]
        self._suspects = {job.id for job in unattended}
        for job in (*stalled, *confirmed):
            with self._only_warning():
                await self.retry_job(job)
