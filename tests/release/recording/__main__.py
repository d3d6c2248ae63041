"""Rewrites ../recorded/ with the released code: `.venv/bin/python -m tests.release.recording`."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.servers import ROOT, TOOLS

RELEASE = "fbb4f24"


def unpack_release(folder):
    """Returns an import path. It has the release's own metadata, whose entry points then win."""
    archive = subprocess.check_output(["git", "archive", RELEASE, "nodes", "pyproject.toml"], cwd=ROOT)
    subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    info = folder / f"nodes/deepnode-{project['version']}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: deepnode\nVersion: {project['version']}\n")
    (info / "RECORD").write_text("deepnode/hosts/langflow/extension.json,,\n")
    with (info / "entry_points.txt").open("w") as file:
        for group, entries in project["entry-points"].items():
            print(f"[{group}]", *(f"{name} = {target}" for name, target in entries.items()), sep="\n", file=file)
    return folder / "nodes"


PYTHONS = {"server": sys.executable, "langflow": TOOLS / "lowest/bin/python"}

with TemporaryDirectory() as temporary:
    Path(temporary).chmod(0o711)  # PostgreSQL may run as another user.
    release = unpack_release(Path(temporary))
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(release), "TMPDIR": temporary}
    for part in sys.argv[1:] or PYTHONS:
        subprocess.run([PYTHONS[part], "-m", f"tests.release.recording.{part}"], env=environment, cwd=ROOT, check=True)
