"""Time to start, and memory."""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import rig
from benchmarks.ports import free_port
from deepnode.workflow.starters import starters

_STARTS = 5
_IDLE_SECONDS = 5
_AT_ONCE = 200
_SDKS = {"openai", "anthropic", "google.genai", "ollama"}


def langflow(_url: str) -> Iterator[tuple[str, str]]:
    """The variable holds a command that starts one, with {port} and {folder} in it."""
    if not (template := os.environ.get("DEEPNODE_BENCH_LANGFLOW")):
        return
    starts, memory = [], 0.0
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(_STARTS):
            port, began = free_port(), time.perf_counter()
            with rig.process(shlex.split(template.format(port=port, folder=folder))) as started:
                rig.wait_for_page(f"http://127.0.0.1:{port}/", started)
                starts.append(time.perf_counter() - began)
                time.sleep(_IDLE_SECONDS)
                memory = rig.memory_megabytes(started)
    yield "Langflow: start to first page; memory when idle", f"{statistics.median(starts):.1f} s; {memory:.0f} MB"


def start_and_memory(url: str) -> Iterator[tuple[str, str]]:
    starts = []
    for _ in range(_STARTS):
        with rig.server() as server:
            starts.append(server.start_seconds)
    yield "Start to first page", f"{statistics.median(starts):.2f} s"
    with rig.server() as server:
        time.sleep(_IDLE_SECONDS)
        yield "Memory when idle", f"{rig.memory_megabytes(server.process):.0f} MB"
        server.put(rig.workflow(url))
        for number in range(1000):
            server.run("Calculate this.", number % 100)
        yield "Memory after 1,000 runs", f"{rig.memory_megabytes(server.process):.0f} MB"


def commands(_url: str) -> Iterator[tuple[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "flow.yaml").write_text(starters()["assistant"])
        for arguments in (["--help"], ["validate", "flow.yaml"]):
            seconds = []
            for _ in range(_STARTS):
                began = time.perf_counter()
                subprocess.run([*rig.DEEPNODE, *arguments], cwd=folder, capture_output=True, check=True)
                seconds.append(time.perf_counter() - began)
            traced = [sys.executable, "-X", "importtime", "-m", "deepnode", *arguments]
            lines = subprocess.run(traced, cwd=folder, capture_output=True, text=True, check=True).stderr.splitlines()
            sdks = ", ".join(_SDKS.intersection(line.rpartition("|")[2].strip() for line in lines)) or "none"
            yield f"deepnode {arguments[0]}", f"{statistics.median(seconds):.2f} s; provider SDKs imported: {sdks}"


def first_message(url: str) -> Iterator[tuple[str, str]]:
    pairs = []
    for _ in range(3):
        with rig.server() as server:
            server.put(rig.workflow(url))
            time.sleep(10)
            first, *later = (_seconds(partial(server.run, "Calculate this.", user)) for user in range(10))
            pairs.append((first / statistics.median(later), first * 1000, statistics.median(later) * 1000))
    yield (
        "A server's first message, over a later one",
        "{:.1f}x ({:.0f} ms against {:.0f} ms)".format(*sorted(pairs)[1]),
    )


def run_command(_url: str) -> Iterator[tuple[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        document = rig.workflow("")
        document["nodes"][1] = {"id": "model", "type": "scripted_model", "config": {"script": [{"text": "Hi."}]}}
        Path(folder, "flow.json").write_text(json.dumps(document))
        own = {**rig.inherited_environment(), "DEEPNODE_HOME": f"{folder}/home"}
        start = partial(subprocess.run, cwd=folder, env=own, capture_output=True, check=True)
        ours = partial(start, [*rig.DEEPNODE, "run", "flow.json", "-m", "Hello"])
        theirs = partial(start, [sys.executable, "-c", "import langchain.agents"])
        _warm_up, *pairs = [(_seconds(ours), _seconds(theirs)) for _ in range(_STARTS + 1)]
    ratio, one, other = sorted((one / other, one, other) for one, other in pairs)[_STARTS // 2]
    yield "deepnode run, over importing langchain.agents", f"{ratio:.2f}x ({one:.2f} s against {other:.2f} s)"


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def crowd(url: str) -> Iterator[tuple[str, str]]:
    with rig.server() as server, ThreadPoolExecutor(_AT_ONCE) as users:
        server.put(rig.workflow(url, "slow"))
        server.run("Calculate this.", "warm-up")
        began, peak = time.perf_counter(), 0.0
        runs = [users.submit(server.run, "Calculate this.", user) for user in range(_AT_ONCE)]
        while not all(run.done() for run in runs):
            peak = max(peak, rig.memory_megabytes(server.process))
            time.sleep(0.05)
        failed = sum(run.exception() is not None for run in runs)
        figure = f"{failed} failed; peak {peak:.0f} MB; all answered in {time.perf_counter() - began:.1f} s"
        yield f"{_AT_ONCE} conversations at once", figure
