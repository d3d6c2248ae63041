"""Starts `python -m MODULE` without the seconds that its imports take.

A warm parent imports the libraries once, and forks for each command. The fork is a real process, with its own
environment, folder and streams. A stand-in, which is an ordinary subprocess, waits for it and ends as it does.
"""

import atexit
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from tests.support.environment import without_outside_settings

_HERE = Path(__file__).parent
_SHARED = "DEEPNODE_TEST_WARM_PARENT"
_FIRST_ENVIRONMENT = without_outside_settings(os.environ)
_also_preloaded = set()


def preload(module):
    """For a slow import that only some tests need. It holds for the processes that start from now on."""
    _also_preloaded.add(module)


def start_module(command, env=None, **options):
    """As `subprocess.Popen([sys.executable, "-m", *command], ...)`, which it is where a fork could not be the same."""
    command, env = list(map(str, command)), os.environ if env is None else env
    if _changes_how_python_starts(env):
        return subprocess.Popen([sys.executable, "-m", *command], env=env, **options)
    return _Fork(command, env=env, **options)


def run_module(command, stdin="", timeout=120, check=False, **options):
    """Runs it to its end, and captures its output as text."""
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with start_module(command, text=True, **streams, **options) as process:
        try:
            output = process.communicate(stdin, timeout)
        finally:
            process.kill()
    assert not (check and process.returncode), output[1]
    return subprocess.CompletedProcess(command, process.returncode, *output)


def _changes_how_python_starts(env):
    def settings(variables):
        return {name: value for name, value in variables.items() if name.startswith("PYTHON") and name != "PYTHONPATH"}

    folders = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    is_customised = any(Path(folder, "sitecustomize.py").exists() for folder in folders)
    return is_customised or not settings(env).items() <= settings(_FIRST_ENVIRONMENT).items()


def put_on_path(folder):
    """Returns a PATH under which a shell's `deepnode` is a fork too."""
    (program := folder / "bin/deepnode").parent.mkdir(exist_ok=True)
    program.write_text(f'#!/bin/sh\nexec {shlex.join(_stand_in())} deepnode "$@"\n')
    program.chmod(0o755)
    return os.pathsep.join([str(program.parent), str(Path(sys.executable).parent), os.environ["PATH"]])


def share_with_workers():
    """pytest's workers then use this process's warm parent, and do not each import everything again."""
    os.environ[_SHARED] = str(_warm_parent())


@cache
def _warm_parent():
    """Returns the path of its socket, where commands queue until it is ready."""
    if _SHARED in os.environ:
        return Path(os.environ[_SHARED])
    folder = Path(tempfile.mkdtemp(prefix="forking-"))
    with socket.create_server(str(folder / "socket"), family=socket.AF_UNIX) as listener:
        command = [sys.executable, "-P", _HERE / "parent.py", str(listener.fileno())]
        # It ends when its stdin closes, so it cannot outlive this process.
        parent = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=_FIRST_ENVIRONMENT,
        )
    atexit.register(shutil.rmtree, folder)
    atexit.register(parent.communicate)
    return folder / "socket"


def _stand_in(pid_pipe=""):
    options = [_warm_parent(), ",".join(_also_preloaded), pid_pipe]
    return list(map(str, [sys.executable, "-I", "-S", _HERE / "stand_in.py", *options]))


class _Fork:
    """A `Popen` whose pid and signals are the fork's, and whose streams and exit code come by way of the stand-in."""

    def __init__(self, command, **options):
        reading, writing = os.pipe()
        with os.fdopen(reading) as announced:
            with os.fdopen(writing, "w"):
                self._stand_in = subprocess.Popen(_stand_in(writing) + command, pass_fds=[writing], **options)
            pid = announced.read()
        assert pid, "The warm parent has ended. Its stderr is that of the first test that needed it."
        self.pid = int(pid)

    def __getattr__(self, name):
        return getattr(self._stand_in, name)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self._stand_in.__exit__(*failure)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)
