"""Runs one shell command in bubblewrap: the agent's files, the system's programs, and nothing else."""

import asyncio
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from deepnode.agent.files.paths import SHELL_ROOT
from deepnode.agent.shell.disk_use import DiskUse
from deepnode.agent.shell.resources import ULIMITS, limit_met, until_excess
from deepnode.plumbing.concurrency import cancel

SUCCESS = "Exit code 0."
MOST_OUTPUT = 100_000
_PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
# What a distribution keeps apart from those programs, and without which they cannot draw text or start.
_THEIR_SETTINGS = ("/etc/fonts", "/var/cache/fontconfig", "/etc/libreoffice", "/etc/matplotlibrc")
_SYSTEM = (*_PROGRAMS, *_THEIR_SETTINGS)
_TMP_BYTES = 512 * 1024 * 1024
_BIN, _PACKAGES = "/opt/python/bin", "/opt/python/packages"
SANDBOX_FOLDERS = (*_SYSTEM, "/proc", "/dev", "/tmp", "/opt/python", SHELL_ROOT)
_ENVIRONMENT = {
    "PATH": f"{_BIN}:/usr/local/bin:/usr/bin:/bin",
    "HOME": "/tmp",
    "LANG": "C.UTF-8",
    "PYTHONPATH": _PACKAGES,
    # Otherwise pip waits for a network that is not there, or advises to break the system's packages.
    "PIP_NO_INDEX": "1",
    "PIP_BREAK_SYSTEM_PACKAGES": "1",
    # It would start a thread for each core, and reserve memory for each.
    "OPENBLAS_NUM_THREADS": "1",
    # LibreOffice would look for the home folder in /etc/passwd, which is not there.
    "UserInstallation": "file:///tmp/.libreoffice",
}


def _isolation(program: str) -> list[str]:
    options = [program, "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    # In a namespace of its own, a command could rename a file from under its mask.
    options += ["--unshare-user", "--disable-userns"]
    for path in map(Path, _SYSTEM):
        options += (
            ["--symlink", str(path.readlink()), str(path)]
            if path.is_symlink()
            else ["--ro-bind-try", str(path), str(path)]
        )
    options += ["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"]
    options += [each for path in ("/tmp", "/dev/shm") for each in ("--size", str(_TMP_BYTES), "--tmpfs", path)]
    options += ["--remount-ro", "/dev"]
    for name, value in _ENVIRONMENT.items():
        options += ["--setenv", name, value]
    return options


def sandbox_trouble() -> str | None:
    """Why no command can be run here, if none can."""
    program = shutil.which("bwrap")
    return _probe(program) if program else "bubblewrap is not installed. On Debian: apt-get install bubblewrap"


@cache
def _probe(program: str) -> str | None:
    done = subprocess.run([*_isolation(program), "true"], env={}, capture_output=True, text=True, check=False)
    needs = "It needs version 0.8 or newer, and user namespaces, which Docker's defaults and Ubuntu's AppArmor forbid"
    fix = f"{needs}. See docs/workspace.md."
    return f"bubblewrap does not work here: {done.stderr.strip()[:200]}. {fix}" if done.returncode else None


@dataclass(frozen=True)
class View:
    """What a command sees beside the system's programs: folders of this machine, by their path in the sandbox."""

    writable: Mapping[str, Path]
    read_only: Mapping[str, Path]
    hidden: Path
    """It stays out of sight, even if it lies inside what is shown."""
    packages: Path | None
    masks: Sequence[str]
    """The options that cover what is secret in those folders."""

    def options(self) -> list[str]:
        python = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
        # This is the Python that the packages were chosen for. Its prefix may be a home folder, so not all is shown.
        of_python = [python, *(Path(sys.base_prefix, name) for name in ("lib", "lib64"))]
        read_only = {str(path): path for path in of_python if not path.is_relative_to("/usr")} | dict(self.read_only)
        read_only |= {_PACKAGES: self.packages} if self.packages else {}
        options = [each for name in ("python", "python3") for each in ("--symlink", str(python), f"{_BIN}/{name}")]
        for flag, folders in (("--bind", self.writable), ("--ro-bind-try", read_only)):
            options += [each for inside, outside in folders.items() for each in (flag, str(outside), inside)]
        for inside, outside in {"/usr": Path("/usr"), **self.writable, **read_only}.items():
            if self.hidden.is_relative_to(outside):
                below = self.hidden.relative_to(outside)
                # A mount point cannot be renamed, so no command can carry the folder away from where it is hidden.
                for parent in reversed(below.parents[:-1]) if inside in self.writable else ():
                    options += ["--bind", str(outside / parent), str(inside / parent)]
                place = str(inside / below)
                options += ["--tmpfs", place, "--remount-ro", place]
        return [*options, *self.masks, "--chdir", SHELL_ROOT, "--remount-ro", "/"]


async def run_command(command: str, view: View, seconds: float, disk: DiskUse) -> tuple[str, str]:
    """The output, and how it ended."""
    options = [*_isolation(shutil.which("bwrap") or "bwrap"), *view.options()]
    # An empty environment for bubblewrap itself: the sandbox can read it through /proc.
    process = await asyncio.create_subprocess_exec(
        *options, "/bin/sh", "-c", f'{ULIMITS}; exec /bin/sh -c "$0"', command,
        env={}, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
    )  # fmt: skip
    output = bytearray()
    reading = asyncio.create_task(_read(process, output))
    watching = asyncio.create_task(until_excess(process.pid, disk))
    try:
        done, _ = await asyncio.wait([reading, watching], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        ending = done.pop().result() if done else f"Stopped: it ran for more than {seconds:g} s."
    finally:
        await cancel(reading, watching)
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()
    text = output[:MOST_OUTPUT].decode(errors="replace")
    return text, ending if ending == SUCCESS else ending + limit_met(f"{text}\n{ending}")


async def _read(process: asyncio.subprocess.Process, output: bytearray) -> str:
    assert process.stdout is not None
    while chunk := await process.stdout.read(65536):
        output += chunk
        if len(output) > MOST_OUTPUT:
            return f"Stopped: its output passed {MOST_OUTPUT:,} bytes."
    return f"Exit code {await process.wait()}."
