"""Rewrites ../recorded/COMMIT/ with the code of that release: `python -m tests.release.recording COMMIT [PART]`."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.release.snapshots import FIRST_RELEASE, SECOND_RELEASE
from tests.support.servers import ROOT, TOOLS

PARTS = {FIRST_RELEASE: ("server", "langflow"), SECOND_RELEASE: ("server",)}
PYTHONS = {"server": sys.executable, "langflow": TOOLS / "lowest/bin/python"}


def unpack_release(release, folder):
    """Returns an import path. It has the release's own metadata, whose entry points then win."""
    archive = subprocess.check_output(["git", "archive", release, "nodes", "pyproject.toml"], cwd=ROOT)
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


if len(sys.argv) < 2 or sys.argv[1] not in PARTS:
    sys.exit(f"Name the release to record: {' or '.join(PARTS)}")
release, *parts = sys.argv[1:]

with TemporaryDirectory() as temporary:
    Path(temporary).chmod(0o711)  # PostgreSQL may run as another user.
    import_path = unpack_release(release, Path(temporary))
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(import_path), "TMPDIR": temporary}
    for part in parts or PARTS[release]:
        command = [PYTHONS[part], "-m", f"tests.release.recording.{part}", release]
        subprocess.run(command, env=environment, cwd=ROOT, check=True)
