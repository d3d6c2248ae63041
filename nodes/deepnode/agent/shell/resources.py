"""The limits on a command's memory, processes and disk.

The system's own count memory by the process, disk by the file, and no processes of root. So a command is also watched
as a whole.
"""

import asyncio
import re
from contextlib import suppress

from deepnode.agent.shell.disk_use import DiskUse
from deepnode.spec.limits import MEGABYTE, SHELL_DISK_BYTES, SHELL_MEMORY_BYTES, SHELL_PROCESSES

ULIMITS = (
    f"ulimit -d {SHELL_MEMORY_BYTES // 1024}; ulimit -f {SHELL_DISK_BYTES // 512}; ulimit -c 0; "
    # dash and bash have different letters for processes.
    f"ulimit -u {SHELL_PROCESSES} 2>/dev/null || ulimit -p {SHELL_PROCESSES}"
)
_MEMORY = f"{SHELL_MEMORY_BYTES // (1024 * MEGABYTE)} GB of memory"
_PROCESSES = f"{SHELL_PROCESSES} processes"
DISK = f"{SHELL_DISK_BYTES // (1024 * MEGABYTE)} GB of disk"
_WATCH_SECONDS = 0.1


def stopped_for(limit: str) -> str:
    return f"Stopped: it passed the limit of {limit}."


def limit_met(output: str) -> str:
    """A sentence that names the limit which the system's refusal does not. `output` ends with the exit code."""
    if re.search(r"File size limit exceeded|File too large|Exit code 153\.$", output):  # That is SIGXFSZ.
        return f" A command may use {DISK}."
    if re.search(r"MemoryError|[Cc]annot allocate|[Oo]ut of memory|bad_alloc|memory exhausted", output):
        return f" A command may use {_MEMORY}."
    is_out_of_processes = re.search(r"[Cc]annot fork|Resource temporarily unavailable", output)
    return f" A command may run {_PROCESSES}." if is_out_of_processes else ""


def _excess(pid: int, disk: DiskUse) -> str:
    import psutil

    used = 0
    with suppress(psutil.Error):
        processes = psutil.Process(pid).children(recursive=True)
        if len(processes) > SHELL_PROCESSES:
            return _PROCESSES
        if disk.is_past_limit(process.pid for process in processes):
            return DISK
        for process in processes:
            with suppress(psutil.Error):
                memory = process.memory_info()
                used += memory.rss - getattr(memory, "shared", 0)
    return _MEMORY if used > SHELL_MEMORY_BYTES else ""


async def until_excess(pid: int, disk: DiskUse) -> str:
    while True:
        await asyncio.sleep(_WATCH_SECONDS)
        if limit := await asyncio.to_thread(_excess, pid, disk):
            return stopped_for(limit)
