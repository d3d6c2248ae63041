"""One reader, as its parent sees it. It has parsed a stranger's bytes, so its answers are never unpickled."""

import errno
import json
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from deepnode.plumbing.content import Content
from deepnode.plumbing.readers.jobs import CapError, Caps, JobError, Output
from deepnode.plumbing.readers.spool import Spool

Job = Callable[..., Any]

_START = (
    "import sys; sys.path[:] = sys.argv[2:]; from deepnode.plumbing.readers.child import serve; serve(int(sys.argv[1]))"
)
# Only what Python itself may need in order to start.
_INHERITED = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX")
_PACKAGE_FOLDER = str(Path(__file__).parents[3])


class Result(NamedTuple):
    data: Spool
    value: Any

    @staticmethod
    def of(returned: Any) -> "Result":
        """For a job that was done in this process."""
        output = returned if isinstance(returned, Output) else Output(b"", returned)
        return Result(Spool(BytesIO(output.data), len(output.data)), output.value)


class ReaderProcess:
    """It runs neither the program's main module nor any start-up hook of a host."""

    def __init__(self) -> None:
        watched, held = os.pipe()
        self.lifeline = os.fdopen(held, "wb", buffering=0)
        folders = [*(str(Path(each).absolute()) for each in sys.path), _PACKAGE_FOLDER]
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-S", "-P", "-c", _START, str(watched), *folders],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[watched],
                cwd="/",
                env={**environment, "MALLOC_ARENA_MAX": "1"},  # Each thread would reserve 64 MB of the cap.
                start_new_session=True,  # Ctrl-C is for the parent.
            )
        finally:
            os.close(watched)
        self.is_reusable = True

    def run(self, job: Job, content: Content | None, arguments: Sequence[Any], caps: Caps) -> Result:
        """Blocking. Raises a JobError, or an OSError if the content cannot be read."""
        assert self._process.stdout
        self.is_reusable = False
        # A reader that has stopped listening has either answered or died.
        with suppress(BrokenPipeError):
            self._send(job, content, arguments, caps)
        try:
            # Never pickle in this direction: the answer of a reader that a file has taken over must stay data.
            header = json.loads(self._process.stdout.readline())
            result = Result(Spool(self._process.stdout, header["size"]), header["value"])
        except (ValueError, EOFError):
            raise self._why_it_ended(caps) from None
        self.is_reusable = not header["is_spent"]
        if header["outcome"] == "memory":
            raise CapError(f"it needs more than the limit of {caps.megabytes:,} MB of memory")
        if header["outcome"] == "refused":
            raise JobError(result.value)
        return result

    def _send(self, job: Job, content: Content | None, arguments: Sequence[Any], caps: Caps) -> None:
        requests, sent = self._process.stdin, 0
        assert requests
        pickle.dump((job, arguments, content and content.size, caps), requests)
        for piece in content.pieces() if content else ():
            sent += requests.write(piece)
        if content and sent != content.size:
            raise OSError(errno.EAGAIN, "it changed while it was read")
        requests.flush()

    def _why_it_ended(self, caps: Caps) -> CapError:
        self.kill()
        if -self._process.wait() in (signal.SIGPROF, signal.SIGALRM):
            return CapError(f"it takes longer than the limit of {caps.seconds:g} s")
        # C code that gets no more memory often aborts.
        return CapError(f"it crashed its reader, and may need more than the limit of {caps.megabytes:,} MB of memory")

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        """From any thread."""
        self._process.kill()

    def close(self) -> None:
        self.kill()
        self.lifeline.close()
        with suppress(BrokenPipeError), self._process:
            pass  # Leaving the block closes its pipes.
        self._process.wait()
