"""The example package of nodes."""

import os
import tomllib

from tests.support.server import install_plugin
from tests.support.servers import ROOT

EXAMPLE = ROOT / "tests/plugins/example"


def install_example(folder):
    """Returns the PYTHONPATH under which it is installed."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    install_plugin(folder, "", project["entry-points"]["deepnode.nodes"])
    return f"{folder}{os.pathsep}{EXAMPLE}"
