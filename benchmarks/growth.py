"""What a late turn of one long conversation costs, beside an early one."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks import rig

_TURNS = 1000
# A turn costs more as the window fills and less after a summary, so each figure is a mean over whole such cycles.
_SPAN = 100
_PADDING = "with some more words, as a person would write them, " * 6


def _stored_megabytes(home: Path) -> float:
    """Counted in pages, since a write-ahead log comes and goes."""
    total = 0
    for file in home.glob("*.db"):
        with closing(sqlite3.connect(file)) as connection:
            total += connection.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            ).fetchone()[0]
    return total / rig.MEGABYTE


def _converse(url: str, *, with_file: bool) -> str:
    cpu, stored = {}, {}
    with rig.server() as server:
        server.put(rig.workflow(url, context_window=8000, enable_filesystem=with_file))
        if with_file:
            content = b"".join(b"line %026d\n" % number for number in range(rig.MEGABYTE // 32))
            server.run(
                "Keep this.", "one", files=[server.api.post("/uploads?name=big.txt", content=content).json()["id"]]
            )
        for turn in range(1, _TURNS + _SPAN // 2 + 1):
            run = server.run(f"{'Read' if with_file else 'Calculate'} number {turn}, {_PADDING}", "one")
            assert [message["is_error"] for message in run["nodes"]["agent"]["messages"]] == [False] * 3
            if turn % (_SPAN // 2) == 0:
                cpu[turn], stored[turn] = server.cpu_seconds(), _stored_megabytes(server.home)
    early, late = ((cpu[turn + _SPAN // 2] - cpu[turn - _SPAN // 2]) / _SPAN * 1000 for turn in (100, _TURNS))
    sizes = ", ".join(f"{stored[turn]:.1f} MB at turn {turn:,}" for turn in (100, 400, 700, _TURNS))
    return f"{late / early:.2f}x the CPU ({late:.1f} ms against {early:.1f} ms); {sizes}"


def long_conversation(url: str) -> Iterator[tuple[str, str]]:
    yield "Turn 1,000 over turn 100", _converse(url, with_file=False)
    yield "The same, reading a 1 MB attachment", _converse(url, with_file=True)
