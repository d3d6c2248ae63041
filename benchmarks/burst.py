"""A burst of webhook deliveries, at a provider that takes ten calls at once and then goes down."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks import rig
from benchmarks.postgres import Postgres

_DELIVERIES = 500
_OUTAGE_SECONDS = 60
_MESSAGES = 15
_SECRET = "a-secret-for-the-benchmark"


def _put_with_webhook(server: rig.Server, url: str) -> None:
    server.api.put("/credentials/hook", json={"provider": "webhook", "secret": _SECRET}).raise_for_status()
    document = rig.workflow(url, "crowded")
    document["active"] = True
    document["nodes"].append({"id": "hook", "type": "trigger_webhook", "config": {"credential": "hook"}})
    document["edges"].append({"source": "hook", "target": "agent"})
    server.put(document)


def _seconds_for_messages(server: rig.Server) -> list[float]:
    taken = []
    for user in range(_MESSAGES):
        began = time.perf_counter()
        server.run("Hello.", user)
        taken.append(time.perf_counter() - began)
    return taken


def _burst(server: rig.Server, url: str, database: str) -> Iterator[tuple[str, str]]:
    def deliver(number: int) -> str:
        hook = server.api.base_url.join("/hooks/bench/hook")
        sent = server.api.post(hook, headers={"authorization": f"Bearer {_SECRET}"}, content=f"Ticket {number}")
        return str(sent.raise_for_status().json()["run_id"])

    _put_with_webhook(server, url)
    idle = median(_seconds_for_messages(server))
    with ThreadPoolExecutor(20) as senders:
        run_ids = list(senders.map(deliver, range(_DELIVERIES)))
    busy = _seconds_for_messages(server)
    queued = server.api.get("/ready").json()["queued"]
    figure = (
        f"{median(busy) / idle:.2f}x, and {max(busy) / idle:.2f}x at most (idle {idle:.2f} s; {queued} still queued)"
    )
    yield f"A person's message during a burst, over an idle one, on {database}", figure

    server.run(f"Down {_OUTAGE_SECONDS}", "operator")
    back_at = time.perf_counter() + _OUTAGE_SECONDS
    runs = [server.api.get(f"/runs/{run_id}?wait=true").json() for run_id in run_ids]
    if time.perf_counter() < back_at:
        raise RuntimeError("The deliveries ended during the outage, so the provider was never down.")
    once = sum(run["status"] == "completed" and run["usage"]["llm_calls"] == 1 for run in runs)
    figure = f"{once} of {_DELIVERIES}, the last {time.perf_counter() - back_at:.0f} s after the outage"
    yield f"Deliveries that completed once, on {database}", figure


def deliveries(url: str) -> Iterator[tuple[str, str]]:
    with rig.server() as server:
        yield from _burst(server, url, "SQLite")
    with Postgres() as postgres, rig.server(DEEPNODE_DATABASE_URL=postgres.new_database()) as server:
        yield from _burst(server, url, "PostgreSQL")
