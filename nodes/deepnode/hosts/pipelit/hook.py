"""Switches our node in, right after Pipelit has loaded the modules that hold its own."""

import logging
from collections.abc import Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

from deepnode.hosts.pipelit import host
from deepnode.hosts.pipelit.versions import is_platform, version_trouble

logger = logging.getLogger("deepnode")


def find_spec(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """None leaves the import to Python. Installed hooks call this, so its name and arguments have to stay."""
    spec = PathFinder.find_spec(name, path)
    if spec is None or spec.origin is None or not is_platform(_platform_of(spec.origin)):
        return None
    spec.loader = _SwitchingLoader(name, spec.origin)
    return spec


def _platform_of(module_file: str) -> Path:
    return Path(module_file).resolve().parent.parent


class _SwitchingLoader(SourceFileLoader):
    is_switched = False

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        if self.name == "components":
            trouble = version_trouble(_platform_of(self.path)) or host.trouble() or _switch_node()
            _SwitchingLoader.is_switched = trouble is None
            if trouble:
                logger.warning(
                    "%s, so Pipelit keeps its own Deep Agent. `deepnode pipelit uninstall` ends this message.", trouble
                )
        elif self.is_switched:
            from deepnode.hosts.pipelit.history import serve_history

            serve_history(module)


def _switch_node() -> str | None:
    try:
        from deepnode.hosts.pipelit.declaration import node_type
        from deepnode.hosts.pipelit.dropped_config import watch_saves
        from deepnode.hosts.pipelit.node import build_node
    except ImportError as error:
        return f"deepnode cannot be loaded ({error}); `pip check` may tell why"
    watch_saves(host.BaseComponentConfig)
    host.register_node_type(node_type())
    host.register("deep_agent")(partial(build_node, host.get_component_factory("deep_agent")))
    return None
