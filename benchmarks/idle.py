"""What a server uses while it has nothing to do."""

import time
from collections.abc import Iterator
from typing import Any

from benchmarks import rig

_SECONDS = 20
_WORKFLOWS, _EACH = 100, 10


def _with_schedules(url: str, number: int) -> dict[str, Any]:
    document: dict[str, Any] = rig.workflow(url) | {"id": f"idle{number}", "active": True}
    for index in range(_EACH):
        config = {"cron": f"{index} 3 29 2 *", "text": "Good morning"}
        document["nodes"].append({"id": f"tick{index}", "type": "trigger_schedule", "config": config})
        document["edges"].append({"source": f"tick{index}", "target": "agent"})
    return document


def _share_of_a_core(server: rig.Server) -> str:
    """Once it has built what it keeps warm."""
    before = -1.0
    while (now := server.cpu_seconds()) - before > 0.05:
        before = now
        time.sleep(2)
    time.sleep(_SECONDS)
    return f"{(server.cpu_seconds() - now) / _SECONDS:.1%} of a core"


def many_schedules(url: str) -> Iterator[tuple[str, str]]:
    with rig.server() as server:
        for number in range(_WORKFLOWS):
            server.put(_with_schedules(url, number) | {"active": False})
        yield f"Idle CPU with {_WORKFLOWS} workflows that are off", _share_of_a_core(server)
        for number in range(_WORKFLOWS):
            server.put(_with_schedules(url, number))
        yield f"Idle CPU with their {len(server.api.get('/schedules').json()):,} schedules on", _share_of_a_core(server)
