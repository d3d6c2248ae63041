"""Runs coroutines for synchronous callers, on one loop per process: provider clients pool connections by loop."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

# Synchronous tools run on these, and the default of a few per core would make parallel calls queue.
_TOOL_THREADS = 128

_loops: dict[int, asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()


def _run_for_good(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # A task that calls sys.exit() ends run_forever, and every other caller would hang.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()


def _shared_loop() -> asyncio.AbstractEventLoop:
    with _starting:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            loop.set_default_executor(ThreadPoolExecutor(_TOOL_THREADS, thread_name_prefix="deepnode-tool"))
            threading.Thread(target=_run_for_good, args=[loop], name="deepnode-loop", daemon=True).start()
        return _loops[os.getpid()]


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    if threading.current_thread().name == "deepnode-loop":
        work.close()
        raise RuntimeError("A node cannot be called synchronously from an async tool. Await `ainvoke` instead.")
    future = asyncio.run_coroutine_threadsafe(work, _shared_loop())
    try:
        return future.result()
    finally:
        future.cancel()
