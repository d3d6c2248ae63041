"""Sets up a process whose job is to execute runs."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from typing import Any

from langsmith import set_runtime_overrides
from langsmith.utils import tracing_is_enabled

# Synchronous tools run on these, and the default of a few per core would make parallel calls queue.
_TOOL_THREADS = 128


async def _in_place(_default: Any, context: Context, function: Callable[..., Any], /, *args: Any, **more: Any) -> Any:
    return context.run(function, *args, **more)


def tune_process() -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_TOOL_THREADS))
    # Even with tracing off, LangSmith sends its bookkeeping to a thread, twice for each model or tool call.
    if not tracing_is_enabled():
        set_runtime_overrides(aio_to_thread=_in_place)
