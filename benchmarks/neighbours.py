"""How long one user's small run takes, and how much memory the server needs, while another user does a heavy job."""

import os
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import psycopg

from benchmarks import rig
from benchmarks.postgres import Postgres

Job = Callable[[], object]

_MCP_SERVER = Path(__file__).parents[1] / "tests/support/mcp_notes.py"
_FILES: dict[str, Any] = {"enable_filesystem": True}
_ATTACHMENT_BYTES = 25 * rig.MEGABYTE


def _run_of(server: rig.Server, document: dict[str, Any], text: str, tool_calls: int = 0) -> Callable[..., None]:
    def run(**more: Any) -> None:
        assert server.run(text, "heavy", "heavy", **more)["usage"]["tool_invocations"] == tool_calls

    server.put({**document, "id": "heavy"})
    return run


def attachments(server: rig.Server, url: str) -> Job:
    run = _run_of(server, rig.workflow(url, **_FILES), "Keep these.")
    return lambda: run(files=[server.upload(f"{number}.bin", os.urandom(_ATTACHMENT_BYTES)) for number in range(20)])


def shell_output(server: rig.Server, url: str) -> Job:
    return _run_of(
        server,
        rig.workflow(url, **_FILES, filesystem_backend="filesystem", enable_execute=True),
        "Fill it.",
        tool_calls=1,
    )


def initial_files(server: rig.Server, url: str) -> Job:
    files = {f"/docs/{number}.md": f"Page {number}. " * 50 for number in range(2000)}
    return _run_of(server, rig.workflow(url, **_FILES, filesystem_backend="store", initial_files=files), "Hello.")


def misspelt_edges(server: rig.Server, _url: str) -> Job:
    nodes = [{"id": "chat", "type": "trigger_chat"}, *({"id": f"reply_{n}", "type": "reply"} for n in range(489))]
    edges = [{"source": "chat", "target": f"replu_{n}"} for n in range(300)]
    return partial(
        server.api.post, "/workflow-checks", json={"format": 1, "id": "wide", "nodes": nodes, "edges": edges}
    )


def mcp_result(server: rig.Server, url: str) -> Job:
    document, command = rig.workflow(url), shlex.join([sys.executable, str(_MCP_SERVER)])
    document["nodes"][2] = {"id": "calc", "type": "mcp_server", "config": {"command": command}}
    return _run_of(server, document, "Dump it.", tool_calls=1)


def tool_steps(server: rig.Server, url: str) -> Job:
    return _run_of(
        server, rig.workflow(url, max_model_calls=400, context_window=1_000_000), "Loop on this.", tool_calls=310
    )


def csv_pages(server: rig.Server, url: str) -> Job:
    table = b"".join(b"%024d,a row of fifty bytes long\n" % row for row in range(_ATTACHMENT_BYTES // 51))
    _run_of(server, rig.workflow(url), "Keep this.")(files=[server.upload("big.csv", table)])
    return _run_of(server, rig.workflow(url), "Page through it.", tool_calls=3)


def large_runs(server: rig.Server, url: str) -> Job:
    server.put({**rig.workflow(url, conversation_memory=False, context_window=1_000_000), "id": "heavy"})
    *_, last = (server.run("word " * 100_000, user, "heavy") for user in range(200))

    def list_and_follow() -> None:
        with ExitStack() as readers:
            for _ in range(30):
                readers.enter_context(server.api.stream("GET", f"/runs/{last['run_id']}/events"))
            assert len(server.api.get("/runs", params={"workflow": "heavy", "limit": 200}).json()) == 200

    return list_and_follow


def oversized_upload(server: rig.Server, _url: str) -> Job:
    return partial(server.api.post, "/uploads?name=big", content=bytes(10 * _ATTACHMENT_BYTES))


def locked_row(server: rig.Server, url: str) -> Job:
    server.put({**rig.workflow(url, require_approval=["calculator"]), "id": "heavy"})
    run = server.api.post("/workflows/heavy/runs?wait=true", json={"text": "Calculate this."}).json()

    def stop_while_locked() -> None:
        with psycopg.connect(server.environment["DEEPNODE_DATABASE_URL"]) as other, ThreadPoolExecutor(20) as users:
            other.execute("SELECT FROM runs WHERE id = %s FOR UPDATE", [run["run_id"]])
            answers = users.map(server.api.post, [f"/runs/{run['run_id']}/stop"] * 20)
            assert {answer.status_code for answer in answers} == {503}

    return stop_while_locked


JOBS = {
    "20 attachments of 25 MB": attachments,
    "A shell that writes ten files of 90 MB": shell_output,
    "2,000 initial files": initial_files,
    "300 misspelt edges among 490 nodes": misspelt_edges,
    "A 20 MB MCP result": mcp_result,
    "A run of 300 tool steps": tool_steps,
    "Three pages of a 25 MB CSV": csv_pages,
    "A list of 200 large runs, and 30 idle readers": large_runs,
    "An upload of 250 MB": oversized_upload,
}


def _beside(prepare: Callable[[rig.Server, str], Job], url: str, **variables: str) -> str:
    with rig.server(**variables) as server, ThreadPoolExecutor() as others:
        server.put(rig.workflow(url))
        job = prepare(server, url)
        server.run("Calculate this.", "warm-up")
        before, began, waits = server.process.memory_info().rss, time.perf_counter(), list[float]()
        heavy = others.submit(job)

        def peak_memory() -> int:
            peak = before
            while not heavy.done():
                peak = max(peak, server.process.memory_info().rss)
                time.sleep(0.005)
            return int(peak)

        peak = others.submit(peak_memory)
        while not (waits and heavy.done()):
            sent = time.perf_counter()
            server.run("Hello.", len(waits))
            waits.append(time.perf_counter() - sent)
            time.sleep(0.05)
        heavy.result()
        extra, took = (peak.result() - before) / rig.MEGABYTE, time.perf_counter() - began
        return f"the slowest small run took {max(waits):.2f} s; {extra:.0f} MB more memory; done in {took:.1f} s"


def heavy_jobs(url: str) -> Iterator[tuple[str, str]]:
    for name, prepare in JOBS.items():
        yield name, _beside(prepare, url)
    with Postgres() as postgres:
        for name, prepare in (("20 attachments of 25 MB", attachments), ("A locked run", locked_row)):
            yield f"{name}, on PostgreSQL", _beside(prepare, url, DEEPNODE_DATABASE_URL=postgres.new_database())
