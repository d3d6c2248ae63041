"""Lets a coroutine wait for work that uses readers."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import ParamSpec, TypeVar

from deepnode.plumbing.readers.pool import reading_for

P = ParamSpec("P")
T = TypeVar("T")


async def read_in_thread(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """As `asyncio.to_thread`, but cancelling it kills its reader.

    It has a thread of its own, so that those who wait for a reader take none from other work.
    """
    thread = ThreadPoolExecutor(1, thread_name_prefix="deepnode-reading")
    try:
        with reading_for():
            work = partial(copy_context().run, function, *args, **kwargs)
            return await asyncio.get_running_loop().run_in_executor(thread, work)
    finally:
        thread.shutdown(wait=False)
