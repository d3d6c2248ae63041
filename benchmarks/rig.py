"""The processes that a measurement runs, each on loopback and in an empty data directory."""

import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.ports import free_port

DEEPNODE = [sys.executable, "-m", "deepnode"]
MEGABYTE = 1024 * 1024
_TOKEN = "a-token-for-benchmarks"


def inherited_environment() -> dict[str, str]:
    """Bytecode is cached, as it is for an installed package."""
    left_out = ("DEEPNODE_", "LANGSMITH_", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(left_out)}


@contextmanager
def process(command: Sequence[str], environment: Mapping[str, str] | None = None) -> Iterator[psutil.Popen]:
    inherited = inherited_environment()
    with tempfile.TemporaryFile("w+") as log:
        started = psutil.Popen(command, env={**inherited, **(environment or {})}, stdout=log, stderr=subprocess.STDOUT)
        try:
            yield started
        except Exception:
            log.seek(0)
            print(log.read()[-3000:], file=sys.stderr)
            raise
        finally:
            with suppress(psutil.NoSuchProcess):
                for each in [*started.children(recursive=True), started]:
                    each.kill()
            started.wait()


def wait_for_page(url: str, owner: psutil.Popen) -> None:
    with httpx.Client(trust_env=False) as client:
        while owner.poll() is None:
            with suppress(httpx.TransportError):
                if client.get(url).status_code == 200:
                    return
            time.sleep(0.01)
    raise RuntimeError(f"{owner.args} ended before it served {url}")


def memory_megabytes(root: psutil.Process) -> float:
    return sum(each.memory_info().rss for each in [root, *root.children(recursive=True)]) / MEGABYTE


def stored_megabytes(home: Path) -> float:
    """Counted in pages, since a write-ahead log comes and goes."""
    total = 0
    for file in home.glob("*.db"):
        with closing(sqlite3.connect(file)) as connection:
            total += connection.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            ).fetchone()[0]
    return total / MEGABYTE


@contextmanager
def provider() -> Iterator[str]:
    port = free_port()
    with process([sys.executable, "-m", "benchmarks.provider", str(port)]) as started:
        while not started.net_connections():
            time.sleep(0.01)
        yield f"http://127.0.0.1:{port}/v1"


def workflow(url: str, model: str = "instant", **agent: Any) -> dict[str, Any]:
    """A chat, a model, the calculator and an agent with memory."""
    settings = {"provider": "openai_compatible", "model": model, "base_url": url}
    return {
        "format": 1,
        "id": "bench",
        "nodes": [
            {"id": "chat", "type": "trigger_chat"},
            {"id": "model", "type": "ai_model", "config": {**settings, "prices": {model: {"input": 1, "output": 2}}}},
            {"id": "calc", "type": "calculator"},
            {"id": "agent", "type": "deep_agent", "config": {"conversation_memory": True, **agent}},
        ],
        "edges": [
            {"source": "chat", "target": "agent"},
            {"source": "model", "target": "agent", "label": "llm"},
            {"source": "calc", "target": "agent", "label": "tool"},
        ],
    }


@dataclass(frozen=True)
class Server:
    process: psutil.Popen
    api: httpx.Client
    home: Path
    environment: Mapping[str, str]
    start_seconds: float
    """From starting the process until the canvas's page was served."""

    def cpu_seconds(self) -> float:
        used = self.process.cpu_times()
        return float(used.user + used.system)

    def put(self, document: Mapping[str, Any]) -> None:
        self.api.put(f"/workflows/{document['id']}", json=document).raise_for_status()

    def upload(self, name: str, content: bytes) -> str:
        return str(self.api.post("/uploads", params={"name": name}, content=content).raise_for_status().json()["id"])

    def run(self, text: str, user: object, workflow: str = "bench", **more: Any) -> Any:
        sent = self.api.post(f"/workflows/{workflow}/runs?wait=true", json={"text": text, "user": str(user), **more})
        run = sent.raise_for_status().json()
        if run["status"] != "completed":
            raise RuntimeError(run["output"])
        return run


@contextmanager
def server(*flags: str, **variables: str) -> Iterator[Server]:
    port = free_port()
    client = httpx.Client(
        base_url=f"http://127.0.0.1:{port}/api/v1",
        headers={"authorization": f"Bearer {_TOKEN}"},
        timeout=300,
        limits=httpx.Limits(max_connections=None, keepalive_expiry=2),
        trust_env=False,
    )
    with tempfile.TemporaryDirectory() as home, client:
        environment = {"DEEPNODE_HOME": home, "DEEPNODE_TOKEN": _TOKEN, **variables}
        began = time.perf_counter()
        with process([*DEEPNODE, "serve", "--no-browser", "--port", str(port), *flags], environment) as started:
            wait_for_page(f"http://127.0.0.1:{port}/", started)
            yield Server(started, client, Path(home), environment, time.perf_counter() - began)
