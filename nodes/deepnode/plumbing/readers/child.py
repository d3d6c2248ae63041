"""A reader's own side: it does one job after another under its caps, until its parent lets go of it."""

import fcntl
import gc
import json
import os
import pickle
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from deepnode.plumbing.readers.jobs import LONG, Caps, JobError, Output, is_out_of_memory

_MEGABYTE = 1024 * 1024
# Many libraries report a failed allocation as a damaged file, or carry on without a part of it.
_NEAR_THE_CAP = 0.95
# Python seldom gives memory back, so a reader that has been this large is replaced.
_SPENT_MEGABYTES = 150
# For a job that hangs without using the CPU.
_PATIENCE = 30


def serve(lifeline: int) -> None:
    ending = (signal.SIGIO, signal.SIGPROF, signal.SIGALRM)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, ending)
    for each in ending:
        signal.signal(each, signal.SIG_DFL)
    # When the parent's end closes, however it died, the kernel ends this process, even inside a library's C code.
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:  # noqa: PTH123
        score.write("1000")  # A machine that runs out of memory should lose a reader, and not the server.
    # openpyxl would import it for nothing, and its threads reserve more memory than a quick job may have.
    sys.modules["numpy"] = None  # type: ignore[assignment]
    gc.set_threshold(100_000)  # It would walk a large document's tree again and again.
    requests, answers = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    # What a library prints may quote the document.
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    # A spent one may have left part of a file unread, which must never be taken for the next request.
    is_spent = False
    while not is_spent and requests.peek(1):
        is_spent = _answer(requests, answers)


def _answer(requests: IO[bytes], answers: IO[bytes]) -> bool:
    """Whether this reader is spent."""
    job, arguments, size, caps = pickle.load(requests)
    _limit(caps)
    outcome, output = _outcome(lambda: job(*arguments) if size is None else job(requests.read(size), *arguments))
    _limit(Caps(LONG.megabytes, seconds=0))
    peak = _peak_megabytes()
    if peak > caps.megabytes * _NEAR_THE_CAP:
        outcome, output = "memory", Output(b"")
    is_spent = outcome == "memory" or peak > _SPENT_MEGABYTES
    header = {"outcome": outcome, "value": output.value, "size": len(output.data), "is_spent": is_spent}
    answers.writelines([json.dumps(header).encode(), b"\n", output.data])
    answers.flush()
    return is_spent


def _outcome(work: Callable[[], Any]) -> tuple[str, Output]:
    try:
        result = work()
    except Exception as error:
        if is_out_of_memory(error):
            return "memory", Output(b"")
        cause = str(error) if isinstance(error, JobError) else f"it made the reader fail ({type(error).__name__})"
        return "refused", Output(b"", cause)
    return "done", result if isinstance(result, Output) else Output(b"", result)


def _limit(caps: Caps) -> None:
    # It fails where the system has no such limit, or a lower one is set already.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (caps.megabytes * _MEGABYTE, resource.getrlimit(resource.RLIMIT_AS)[1]))
    signal.setitimer(signal.ITIMER_PROF, caps.seconds)
    signal.setitimer(signal.ITIMER_REAL, caps.seconds * _PATIENCE)


def _peak_megabytes() -> float:
    with suppress(OSError), open("/proc/self/status") as status:  # noqa: PTH123
        return next((int(line.split()[1]) / 1024 for line in status if line.startswith("VmPeak:")), 0)
    return 0
