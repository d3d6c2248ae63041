"""What open tabs, silent streams and a full Inbox cost a server, and how many visitors it holds."""

import hashlib
import http.client
import json
import socket
import sqlite3
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import Any

import httpx

from benchmarks import rig
from deepnode.http_common.seats import raise_open_file_limit

_TABS, _TURNS, _MOST_TABS = 2000, 100, 10_000
_AT_ONE_ADDRESS = 150
# Each tab is sent one keep-alive in this time.
_IDLE_SECONDS = 25
_WRITERS, _MESSAGES_EACH = 20, 10


def _public(url: str, **agent: Any) -> dict[str, Any]:
    document: dict[str, Any] = rig.workflow(url, **agent) | {"limits": {"daily_messages": 1_000_000}}
    document["nodes"][0]["config"] = {"public": True}
    return document


def _headers(visitor: int) -> dict[str, str]:
    return {"x-visitor": f"{visitor:040}", "x-forwarded-for": f"192.0.2.{visitor // _AT_ONE_ADDRESS}"}


def _user(visitor: int) -> str:
    return "visitor-" + hashlib.sha256(_headers(visitor)["x-visitor"].encode()).hexdigest()[:24]


def _copy_run(server: rig.Server, run_id: str, users: Sequence[str]) -> None:
    """Once for each entry, with its nodes' results. Executing so many would take hours."""
    with closing(sqlite3.connect(server.home / "deepnode.db", timeout=60)) as database, database:
        database.execute("CREATE TEMP TABLE copies (new_id, new_user)")
        database.executemany(
            "INSERT INTO copies VALUES (?, ?)", ((f"{at:016x}", each) for at, each in enumerate(users))
        )
        own = {"position": "NULL", "id": "new_id", "run_id": "new_id", "user_id": "new_user"}
        own["conversation_id"] = "new_user || ':bench'"
        for table, key in (("runs", "id"), ("node_results", "run_id")):
            columns = [own.get(row[1], row[1]) for row in database.execute(f"PRAGMA table_info({table})")]
            copying = f"INSERT INTO {table} SELECT {', '.join(columns)} FROM {table}, copies WHERE {key} = ?"
            database.execute(copying, (run_id,))


def _open(
    stack: ExitStack, server: rig.Server, path: str, headers: dict[str, str], body: object = None
) -> Iterator[str]:
    """Returns the data of the stream's events, after the first."""
    connection = stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", server.api.base_url.port)))
    sent = {"content-type": "application/json", "authorization": server.api.headers["authorization"], **headers}
    connection.request("POST" if body else "GET", path, json.dumps(body) if body else None, sent)
    stream = stack.enter_context(connection.getresponse())
    if stream.status != 200:
        raise RuntimeError(stream.read().decode())
    events = (line.decode().removeprefix("data: ").strip() for line in stream if line.startswith(b"data: "))
    next(events)
    return events


def _share_of_a_core(server: rig.Server, seconds: float) -> str:
    time.sleep(2)
    before = server.cpu_seconds()
    time.sleep(seconds)
    return f"{(server.cpu_seconds() - before) / seconds:.1%} of a core"


class _Tab:
    """It makes the requests that the page makes."""

    def __init__(self, stack: ExitStack, server: rig.Server, visitor: int) -> None:
        page = server.api.base_url.copy_with(path="/c/bench")
        client = httpx.Client(base_url=page, headers=_headers(visitor), timeout=300, trust_env=False, verify=False)
        self._client = stack.enter_context(client)
        self._versions = _open(stack, server, "/c/bench/changes", _headers(visitor))
        self._known: dict[str, Any] = {"marks": []}
        self.read_bytes = 0
        self._read()

    def _read(self) -> None:
        answer = self._client.get("/conversation", params={"seen": ".".join(self._known["marks"])}).raise_for_status()
        self._known, self.read_bytes = answer.json(), len(answer.content)

    def chat(self, text: str) -> None:
        run_id = self._client.post("/messages", json={"text": text}).raise_for_status().json()["id"]
        self._read()
        while not any(turn["run_id"] == run_id and turn["ending"] for turn in self._known["turns"]):
            if any(turn["status"] == "running" for turn in self._known["turns"]):
                self._client.get(f"/runs/{run_id}/text").raise_for_status()
                self._read()
            elif next(self._versions) != self._known["version"]:
                self._read()


def idle_tabs(url: str) -> Iterator[tuple[str, str]]:
    raise_open_file_limit()
    with rig.server() as server, ExitStack() as stack:
        server.put(_public(url))
        _copy_run(server, server.run("Hello", "visitor-0")["run_id"], list(map(_user, range(_TABS))) * _TURNS)
        yield "Idle CPU with no tab", _share_of_a_core(server, 10)
        before = rig.memory_megabytes(server.process)
        for visitor in range(_TABS):
            _open(stack, server, "/c/bench/changes", _headers(visitor))
        yield f"Idle CPU with {_TABS:,} tabs of {_TURNS} turns each", _share_of_a_core(server, _IDLE_SECONDS)
        yield "Their extra memory", f"{rig.memory_megabytes(server.process) - before:.0f} MB"
        tab = _Tab(stack, server, 0)
        whole = tab.read_bytes
        tab.chat("Hello")
        yield "A new answer, against the whole conversation", f"{tab.read_bytes:,} bytes against {whole:,}"


def most_visitors(url: str) -> Iterator[tuple[str, str]]:
    idle = min(_MOST_TABS, raise_open_file_limit() // 2) - _WRITERS
    with rig.server() as server, ExitStack() as stack:
        server.put(_public(url))
        server.run("Hello", "visitor-0")
        for visitor in range(idle):
            _open(stack, server, "/c/bench/changes", _headers(visitor))
        writers = [_Tab(stack, server, _MOST_TABS + number * _AT_ONE_ADDRESS) for number in range(_WRITERS)]
        yield f"Idle CPU with {idle + _WRITERS:,} tabs", _share_of_a_core(server, _IDLE_SECONDS)
        yield "Memory with them", f"{rig.memory_megabytes(server.process):.0f} MB"
        before = server.cpu_seconds()
        with ThreadPoolExecutor(_WRITERS) as pool:
            for _ in range(_MESSAGES_EACH):
                list(pool.map(lambda tab: tab.chat("Hello"), writers))
        each = (server.cpu_seconds() - before) / (_WRITERS * _MESSAGES_EACH)
        yield "CPU for a visitor's message beside them", f"{each * 1000:.0f} ms, so {60 / each:,.0f} a minute on a core"


def waiting(url: str) -> Iterator[tuple[str, str]]:
    with rig.server() as server, socket.create_server(("127.0.0.1", 0)) as mute, ExitStack() as stack:
        server.put(_public(url, require_approval=["calculator"], approver="owner"))
        asking = server.api.post("/workflows/bench/runs?wait=true", json={"text": "Calculate"}).json()
        _copy_run(server, asking["run_id"], list(map(str, range(999))))
        yield "Idle CPU with 1,000 waiting approvals", _share_of_a_core(server, 10)
        _open(stack, server, "/api/v1/inbox/changes", {})
        yield "The same with an open canvas", _share_of_a_core(server, 10)
        before = server.cpu_seconds()
        counts = {server.api.get("/inbox?limit=5").json()["count"] for _ in range(50)}
        yield f"CPU for the first page of {counts.pop():,}", f"{(server.cpu_seconds() - before) / 50 * 1000:.0f} ms"

        mute_url = f"http://127.0.0.1:{mute.getsockname()[1]}/v1"
        server.put(rig.workflow(mute_url, context_window=100_000) | {"id": "silent"})
        key = server.api.post("/keys", json={"name": "Bench", "workflow_id": "silent"}).json()["key"]
        completion = {"model": "silent", "messages": [{"role": "user", "content": "Hello"}], "stream": True}
        for _ in range(20):
            _open(stack, server, "/v1/chat/completions", {"authorization": f"Bearer {key}"}, completion)
        yield "The same with 20 silent /v1 streams too", _share_of_a_core(server, 10)
