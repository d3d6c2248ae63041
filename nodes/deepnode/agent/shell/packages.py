"""Installs the shell's Python packages, outside the sandbox. Only wheels are taken, so no package's code runs."""

import asyncio
import hashlib
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from filelock import AsyncFileLock

from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip
from deepnode.spec.errors import DeepNodeError

_PIP = ("-I", "-m", "pip", "install", "--quiet", "--no-input", "--disable-pip-version-check", "--only-binary", ":all:")


async def installed(packages: Sequence[str], home: Path, progress: Callable[[str], None]) -> Path:
    """The folder that has them. Each list is installed once for each Python version."""
    key = hashlib.sha256(repr([sysconfig.get_config_var("SOABI"), *sorted(packages)]).encode()).hexdigest()[:16]
    folder = home / "shell" / "packages" / key
    if folder.exists():
        return folder
    progress(f"Installing {', '.join(packages)} for the shell. This happens once.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    async with AsyncFileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            # Moved into place once it is whole, so that a crash leaves nothing that looks installed.
            draft = folder.with_suffix(".draft")
            await asyncio.to_thread(shutil.rmtree, draft, ignore_errors=True)
            draft.mkdir()
            await _install(packages, draft)
            draft.rename(folder)
    return folder


async def _install(packages: Sequence[str], folder: Path) -> None:
    # In an empty folder, pip cannot take a package's name for that of a file.
    process = await asyncio.create_subprocess_exec(
        sys.executable, *_PIP, "--target", ".", *packages,
        cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
    )  # fmt: skip
    try:
        output, _ = await process.communicate()
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    if process.returncode:
        said = clip(redact(output.decode(errors="replace").strip().rpartition("\n")[2]), 300)
        raise DeepNodeError(
            f"The shell's packages cannot be installed: {said.removeprefix('ERROR: ')}. Check the names in "
            "'shell_packages', that each has a wheel, and that this machine reaches the package index."
        )
