"""Sets up a process whose job is to execute runs."""

import asyncio
import gc
from concurrent.futures import ThreadPoolExecutor

# Synchronous tools run on these, and the default of a few per core would make parallel calls queue.
_TOOL_THREADS = 128
# By default the collector runs every 700 allocations, dozens of times in a run, and finds the run's objects alive.
_ALLOCATIONS_PER_COLLECTION = 20_000


def tune_process() -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_TOOL_THREADS))
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
