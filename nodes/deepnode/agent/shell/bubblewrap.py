"""Runs one shell command in bubblewrap: the root folder, the system's programs, and nothing else."""

import asyncio
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

MOUNT = "/workspace"
MOST_OUTPUT = 100_000
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
_TMP_BYTES = 512 * 1024 * 1024


def _isolation(program: str) -> list[str]:
    options = [program, "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    for path in map(Path, _SYSTEM):
        options += (
            ["--symlink", str(path.readlink()), str(path)]
            if path.is_symlink()
            else ["--ro-bind-try", str(path), str(path)]
        )
    options += [
        "--proc",
        "/proc",
        "--remount-ro",
        "/proc",
        "--dev",
        "/dev",
        "--size",
        str(_TMP_BYTES),
        "--tmpfs",
        "/tmp",
    ]
    for name, value in {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": "/tmp", "LANG": "C.UTF-8"}.items():
        options += ["--setenv", name, value]
    return options


def sandbox_trouble() -> str | None:
    """Why no command can be run here, if none can."""
    program = shutil.which("bwrap")
    return _probe(program) if program else "bubblewrap is not installed. On Debian: apt-get install bubblewrap"


@cache
def _probe(program: str) -> str | None:
    done = subprocess.run([*_isolation(program), "true"], env={}, capture_output=True, text=True, check=False)
    return f"bubblewrap does not work here: {done.stderr.strip()[:200]}" if done.returncode else None


async def run_command(command: str, root: Path, hidden: Path, seconds: float) -> tuple[str, str]:
    """The output, and how it ended. `hidden` stays out of sight, even if it lies inside what is shown."""
    options = [*_isolation(shutil.which("bwrap") or "bwrap"), "--bind", str(root), MOUNT, "--chdir", MOUNT]
    for outside, inside in ((root, MOUNT), (Path("/usr"), "/usr")):
        if hidden.is_relative_to(outside):
            options += ["--tmpfs", str(inside / hidden.relative_to(outside))]
    # An empty environment for bubblewrap itself: the sandbox can read it through /proc.
    process = await asyncio.create_subprocess_exec(
        *options, "--remount-ro", "/", "/bin/sh", "-c", command,
        env={}, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
    )  # fmt: skip
    assert process.stdout is not None
    output = bytearray()
    try:
        async with asyncio.timeout(seconds):
            while len(output) <= MOST_OUTPUT and (chunk := await process.stdout.read(65536)):
                output += chunk
            is_flood = len(output) > MOST_OUTPUT
            ending = (
                f"Stopped: its output passed {MOST_OUTPUT:,} bytes."
                if is_flood
                else f"Exit code {await process.wait()}."
            )
    except TimeoutError:
        ending = f"Stopped: it ran for more than {seconds:g} s."
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()
    return output[:MOST_OUTPUT].decode(errors="replace"), ending
