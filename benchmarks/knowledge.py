"""A knowledge node with 500 documents and with 5,000: indexing, searching, and the server meanwhile."""

import json
import random
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from typing import Any

from benchmarks import rig

_SIZES = (500, 5000)
_chance = random.Random(1)
_WORDS = ["".join(_chance.choices("abcdefghijklmnopqrstuvwxyz", k=_chance.randint(3, 9))) for _ in range(30_000)]
# Zipf's law, as in real text: the first words are in every passage, and most are rare.
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def _words(count: int) -> str:
    return " ".join(_chance.choices(_WORDS, cum_weights=_WEIGHTS, k=count))


def _document() -> str:
    return "\n\n".join(f"## {_words(3)}\n\n{_words(120)}" for _ in range(5))


def _search_seconds(server: rig.Server, size: int, query: str) -> float:
    """From the tool call's start to its end, by the run's own events."""
    run = server.run(f"Search {query}", "reader", f"docs{size}")
    lines = server.api.get(f"/runs/{run['run_id']}/events").text.splitlines()
    events = {each["type"]: each for each in (json.loads(line[6:]) for line in lines if line.startswith("data: "))}
    assert run["nodes"]["agent"]["sources"], events["tool_finished"]
    return float(events["tool_finished"]["at"] - events["tool_started"]["at"])


def _add(server: rig.Server, url: str, size: int) -> None:
    (folder := server.home / f"docs{size}").mkdir()
    for number in range(size):
        (folder / f"{number}.md").write_text(_document())
    document: dict[str, Any] = rig.workflow(url, conversation_memory=False)
    document["nodes"][2] |= {"type": "knowledge", "config": {"folder": folder.name}}
    server.put(document | {"id": folder.name})


def many_documents(url: str) -> Iterator[tuple[str, str]]:
    small, large = _SIZES
    with rig.server() as server, ThreadPoolExecutor(1) as pool:
        server.put(rig.workflow(url))
        for size in _SIZES:
            _add(server, url, size)
        _search_seconds(server, small, _words(8))
        indexing, slowest, peak = pool.submit(_search_seconds, server, large, _words(8)), 0.0, 0.0
        while not indexing.done():
            began = time.perf_counter()
            server.run("Calculate this.", began)
            slowest, peak = max(slowest, time.perf_counter() - began), max(peak, rig.memory_megabytes(server.process))
            time.sleep(0.1)
        yield f"Indexing {large:,} documents", f"{indexing.result():.1f} s, at most {peak:.0f} MB"
        yield "The slowest small run meanwhile", f"{slowest:.2f} s"

        pairs = [[_search_seconds(server, size, query) for size in _SIZES] for query in map(_words, [8] * 60)]
        few, many = (statistics.median(times) * 1000 for times in zip(*pairs, strict=True))
        yield f"A search of {large:,} documents over {small}", f"{many / few:.1f}x ({many:.1f} ms against {few:.1f} ms)"

        (server.home / f"docs{large}/0.md").write_text(f"{_document()} unheard0")
        yield "A search after one has changed", f"{_search_seconds(server, large, 'unheard0'):.2f} s"
