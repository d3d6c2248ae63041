"""Runs the named measurements, or all of them, and prints each figure."""

import platform
import sys

import psutil

from benchmarks import (
    burst,
    chain,
    footprint,
    growth,
    history,
    idle,
    knowledge,
    neighbours,
    overhead,
    readers,
    rig,
    scaling,
    visitors,
)

MEASUREMENTS = {
    "server": overhead.server_cpu,
    "stream": overhead.streaming_cpu,
    "steps": overhead.late_step_cpu,
    "node": overhead.node_cpu,
    "chain": chain.joined_middleware,
    "memory": footprint.start_and_memory,
    "langflow": footprint.langflow,
    "commands": footprint.commands,
    "first": footprint.first_message,
    "run": footprint.run_command,
    "neighbours": neighbours.heavy_jobs,
    "readers": readers.heavy_documents,
    "crowd": footprint.crowd,
    "growth": growth.long_conversation,
    "history": history.on_sqlite,
    "history-postgres": history.on_postgres,
    "knowledge": knowledge.many_documents,
    "schedules": idle.many_schedules,
    "tabs": visitors.idle_tabs,
    "visitors": visitors.most_visitors,
    "waiting": visitors.waiting,
    "workers": scaling.workers,
    "burst": burst.deliveries,
}


def main(names: list[str]) -> None:
    if not set(names) <= set(MEASUREMENTS):
        sys.exit(f"Choose from: {', '.join(MEASUREMENTS)}")
    memory = psutil.virtual_memory().total / 2**30
    print(f"{platform.machine()}, {psutil.cpu_count()} cores, {memory:.0f} GB, Python {platform.python_version()}")
    with rig.provider() as url:
        for name in names or MEASUREMENTS:
            for label, figure in MEASUREMENTS[name](url):
                print(f"{label}: {figure}", flush=True)


main(sys.argv[1:])
