"""Our ports and settings, in the form of Pipelit's node types."""

from typing import Any

from deepnode import DEEP_AGENT
from deepnode.hosts.pipelit import host

_DATA_TYPES = {"FILES": "object"}


def node_type() -> Any:
    outputs = [
        host.PortDefinition(
            name=port.name, data_type=_DATA_TYPES.get(port.type, port.type.lower()), description=port.description
        )
        for port in DEEP_AGENT.outputs
    ]
    ours = {
        "description": f"{DEEP_AGENT.description} Runs on deepnode.",
        "outputs": outputs,
        "config_schema": DEEP_AGENT.declaration()["config"],
    }
    return host.get_node_type(DEEP_AGENT.type).model_copy(update=ours)
