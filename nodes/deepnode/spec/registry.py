"""The node types that are installed. Ours register like anyone's, through an entry point."""

import logging
from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points

from deepnode.spec.node import NodeSpec
from deepnode.spec.services import Service

logger = logging.getLogger("deepnode")


@cache
def node_types() -> Mapping[str, NodeSpec]:
    found: dict[str, NodeSpec] = {}
    # Ours load first, so that another package cannot replace one of them by accident.
    for entry in sorted(entry_points(group="deepnode.nodes"), key=lambda e: not e.module.startswith("deepnode.")):
        try:
            spec = entry.load()
            if not isinstance(spec, NodeSpec):
                raise TypeError("it is not a NodeSpec")
            if spec.type in found:
                raise ValueError(f"the type '{spec.type}' is already registered")
        except Exception as error:
            logger.warning("The node plugin %s was skipped: %s", entry.value, error)
        else:
            found[spec.type] = spec
    return found


def declared_services() -> dict[str, Service]:
    return {spec.service.name: spec.service for spec in node_types().values() if spec.service}
