"""`deepnode worker`."""

import asyncio
import logging
import os
import signal

from deepnode.runs.dispatch.base import Dispatcher
from deepnode.runs.dispatch.process_tuning import tune_process
from deepnode.runs.dispatch.setup import worker_dispatcher
from deepnode.runs.traces.switch import flush_traces
from deepnode.storage.storage import Storage

logger = logging.getLogger("deepnode")

_STOPS = (signal.SIGINT, signal.SIGTERM)


def work_until_stopped(concurrency: int, drain_seconds: float) -> None:
    storage = Storage()
    asyncio.Runner().run(_work(worker_dispatcher(storage, concurrency, drain_seconds), concurrency))
    storage.close()
    flush_traces()
    # A usual exit would wait for any synchronous tool, whose run another worker may have by now.
    os._exit(0)


async def _work(dispatcher: Dispatcher, concurrency: int) -> None:
    tune_process()
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in _STOPS:
        loop.add_signal_handler(number, stop.set)
    async with dispatcher.running():
        logger.info("Worker started", extra={"fields": {"concurrency": concurrency}})
        await stop.wait()
        for number in _STOPS:
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)
        logger.info("Worker draining. A second signal ends it now, and its runs move to another.")
    logger.info("Worker stopped")
