"""The limits on a command's memory and processes.

The system's own count memory by the process, and no processes of root. So a command is also watched as a whole.
"""

import asyncio
import re
from contextlib import suppress

from deepnode.spec.limits import MEGABYTE, SHELL_MEMORY_BYTES, SHELL_PROCESSES

# dash and bash have different letters for processes.
ULIMITS = (
    f"ulimit -d {SHELL_MEMORY_BYTES // 1024}; ulimit -u {SHELL_PROCESSES} 2>/dev/null || ulimit -p {SHELL_PROCESSES}"
)
_MEMORY = f"{SHELL_MEMORY_BYTES // (1024 * MEGABYTE)} GB of memory"
_PROCESSES = f"{SHELL_PROCESSES} processes"
_WATCH_SECONDS = 0.1


def limit_met(output: str) -> str:
    """A sentence that names the limit which the system's refusal does not."""
    if re.search(r"MemoryError|[Cc]annot allocate|[Oo]ut of memory|bad_alloc|memory exhausted", output):
        return f" A command may use {_MEMORY}."
    is_out_of_processes = re.search(r"[Cc]annot fork|Resource temporarily unavailable", output)
    return f" A command may run {_PROCESSES}." if is_out_of_processes else ""


def _excess(pid: int) -> str:
    import psutil

    used = 0
    with suppress(psutil.Error):
        processes = psutil.Process(pid).children(recursive=True)
        if len(processes) > SHELL_PROCESSES:
            return _PROCESSES
        for process in processes:
            with suppress(psutil.Error):
                memory = process.memory_info()
                used += memory.rss - getattr(memory, "shared", 0)
    return _MEMORY if used > SHELL_MEMORY_BYTES else ""


async def until_excess(pid: int) -> str:
    while True:
        await asyncio.sleep(_WATCH_SECONDS)
        if limit := await asyncio.to_thread(_excess, pid):
            return f"Stopped: it passed the limit of {limit}."
