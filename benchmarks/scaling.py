"""Runs a second on PostgreSQL, with one worker and with two."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from benchmarks import rig
from benchmarks.postgres import Postgres

_CONCURRENCY = 5
_RUNS_PER_SLOT = 15


def _runs_a_second(url: str, database_url: str, workers: int) -> float:
    slots = workers * _CONCURRENCY
    with rig.server("--no-worker", DEEPNODE_DATABASE_URL=database_url) as server, ExitStack() as stack:
        for _ in range(workers):
            stack.enter_context(
                rig.process([*rig.DEEPNODE, "worker", "--concurrency", str(_CONCURRENCY)], server.environment)
            )
        server.put(rig.workflow(url, "slow"))
        users = stack.enter_context(ThreadPoolExecutor(slots * 2))

        def rate(runs: int) -> float:
            began = time.perf_counter()
            list(users.map(lambda user: server.run("Hello.", user), range(runs)))
            return runs / (time.perf_counter() - began)

        rate(slots * 5)  # Until every worker has loaded its libraries.
        return rate(slots * _RUNS_PER_SLOT)


def workers(url: str) -> Iterator[tuple[str, str]]:
    with Postgres() as postgres:
        one, two = (_runs_a_second(url, postgres.new_database(), number) for number in (1, 2))
    yield "Runs a second, two workers over one", f"{two / one:.2f}x ({two:.2f} against {one:.2f})"
