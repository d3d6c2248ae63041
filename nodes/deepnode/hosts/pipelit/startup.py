"""Written by `deepnode pipelit install`, and removed by `deepnode pipelit uninstall`.

Every Python program of the environment loads a copy of this, so it imports nothing until one asks for a module
with one of Pipelit's names. The copy outlives upgrades and removals of deepnode.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec


class PipelitFinder:
    def find_spec(self, name: str, path: "Sequence[str] | None", target: object = None) -> "ModuleSpec | None":
        if name not in ("components", "api.executions"):
            return None
        try:
            from deepnode.hosts.pipelit.hook import find_spec
        except ImportError:
            return None
        return find_spec(name, path)


def start() -> None:
    # Python reads a .pth file twice in some environments.
    if not any(isinstance(finder, PipelitFinder) for finder in sys.meta_path):
        sys.meta_path.insert(0, PipelitFinder())
