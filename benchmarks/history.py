"""What the canvas's lists and Forget user cost at 200,000 runs, beside 20,000."""

import asyncio
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

from benchmarks import rig, seeding
from benchmarks.postgres import Postgres
from deepnode.runs.history.upkeep import catch_up
from deepnode.storage.files import TableFiles
from deepnode.storage.storage import Storage

_SIZES = (20_000, 200_000)
_ROUNDS = 15
_FLOW = f"/workflows/{seeding.WORKFLOW}"
_RUNS = f"/runs?workflow={seeding.WORKFLOW}"


def _lists() -> dict[str, Sequence[str]]:
    month, year = (f"/usage?limit=400&since={datetime.now(UTC).date() - timedelta(days)}" for days in (29, 364))
    conversations, users = f"{_FLOW}/conversations?limit=50", f"{_FLOW}/users?limit=50"
    return {
        "The first screen": ["/workflows", "/reviews", "/schedules?paused=true", "/usage/limits"],
        "Runs": [_RUNS],
        "Failed runs": [f"{_RUNS}&status=failed"],
        "Waiting runs, of which there are none": [f"{_RUNS}&status=waiting"],
        "Runs with a common word": [f"{_RUNS}&search=object"],
        "Runs with an order number": [f"{_RUNS}&search={seeding.RARE_WORD}"],
        "Runs with a word that none has": [f"{_RUNS}&search=pelican"],
        "Conversations": [conversations],
        "Conversations with a common word": [f"{conversations}&search=object"],
        "Conversations with an order number": [f"{conversations}&search={seeding.RARE_WORD}"],
        "The longest conversation's last turns": [f"{_FLOW}/conversation"],
        "Users": [users],
        "Users with a part of an id": [f"{users}&search=leaver"],
        "Usage of a month by day, workflow and model": [f"{month}&by={by}" for by in ("day", "workflow", "model")],
        "Usage of a month by user": [f"{month}&by=user"],
        "Usage of a year by model": [f"{year}&by=model"],
        "Usage of a year by user": [f"{year}&by=user"],
    }


@contextmanager
def _old_server(url: str, count: int, database_url: str) -> Iterator[rig.Server]:
    with rig.server(DEEPNODE_DATABASE_URL=database_url) as server:
        server.put(rig.workflow(url))
        with closing(Storage(server.home, database_url=database_url)) as storage:
            seeding.seed(storage, count)
            if not database_url:
                # Forget rewrites a smaller file, which would flatter the ratio.
                TableFiles(storage.database, "padding").write("/large", bytes(64 * rig.MEGABYTE))
            asyncio.run(catch_up(storage))
            seeding.settle(storage)
        yield server


def _read(paths: Sequence[str], server: rig.Server, _round: int) -> None:
    for path in paths:
        server.api.get(path).raise_for_status()


def _forget(server: rig.Server, round_number: int) -> None:
    erased = server.api.delete(f"{_FLOW}/user", params={"user": seeding.LEAVERS[round_number]}).raise_for_status()
    assert erased.json()["runs"] == 20


def _compare(servers: Sequence[rig.Server], work: Callable[[rig.Server, int], None], rounds: int) -> str:
    """They take turns, so that noise hits both."""

    def milliseconds(server: rig.Server, round_number: int) -> float:
        began = time.perf_counter()
        work(server, round_number)
        return (time.perf_counter() - began) * 1000

    times = [[milliseconds(server, number) for server in servers] for number in range(rounds)]
    young, old = map(statistics.median, zip(*times, strict=True))
    return f"{old / young:.1f}x ({old:.0f} ms against {young:.0f} ms)"


def _measure(url: str, new_database: Callable[[], str]) -> Iterator[tuple[str, str]]:
    with ExitStack() as stack:
        servers = [stack.enter_context(_old_server(url, count, new_database())) for count in _SIZES]
        for label, paths in _lists().items():
            yield label, _compare(servers, partial(_read, paths), _ROUNDS)
        yield "Forget user", _compare(servers, _forget, len(seeding.LEAVERS))


def on_sqlite(url: str) -> Iterator[tuple[str, str]]:
    return ((f"{label}, 200,000 runs over 20,000", figure) for label, figure in _measure(url, str))


def on_postgres(url: str) -> Iterator[tuple[str, str]]:
    with Postgres() as postgres:
        for label, figure in _measure(url, postgres.new_database):
            yield f"{label}, 200,000 runs over 20,000 on PostgreSQL", figure
