"""Builds the canvas into the wheel. Without Node, the wheel still has the node and the command line."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CanvasHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # The Makefile builds it for a checkout.
            return
        frontend, npm = Path(self.root) / "frontend", shutil.which("npm")
        if npm is None:
            self.app.display_warning("npm was not found, so the canvas is not built.")
            return
        try:
            if not (frontend / "node_modules").exists():
                subprocess.run([npm, "ci", "--no-audit", "--no-fund"], cwd=frontend, check=True)
            subprocess.run([npm, "run", "build"], cwd=frontend, check=True)
        except subprocess.CalledProcessError:
            self.app.display_warning("The canvas could not be built. It needs Node 20.19 or newer.")
