"""What travels along an edge: `files` as attachments, and any other port as text."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from deepnode.plumbing.content import Files
from deepnode.plumbing.text import unique_name
from deepnode.spec.errors import suggest
from deepnode.spec.node import NodeSpec, WiredNode
from deepnode.workflow.model import DEFAULT_PORT, Edge


def as_text(value: Any) -> str:
    if isinstance(value, list) and value and all(hasattr(item, "content_blocks") for item in value):
        return "\n\n".join(f"{message.type}: {message.text}" for message in value if message.text)
    if isinstance(value, Mapping | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def as_attachments(groups: Iterable[Mapping[str, bytes]]) -> Files:
    """A file that arrives by two edges is attached once, and another of the same name is numbered."""
    attachments = Files()
    for files in groups:
        for path, content in Files(files).data.items():
            name = PurePosixPath(path).name if path.startswith("/") else path
            if not content.equals(attachments.data.get(name)):
                attachments[unique_name(name, attachments)] = content
    return attachments


def port_mistakes(edge: Edge, source: WiredNode, target: NodeSpec) -> Iterator[str]:
    if edge.port == DEFAULT_PORT and not source.spec.branches:
        return
    ports = {port.name: port.type for port in source.spec.outputs_for(source.config)}
    if edge.label:
        yield f"'{edge.source}' is a {source.spec.kind}, which has no ports. Remove 'port'."
    elif edge.port == DEFAULT_PORT:
        yield f"the edge from '{edge.source}' needs the 'port' of one of its branches. Choose from: {', '.join(ports)}."
    elif edge.port not in ports:
        yield f"'{edge.source}' has no port '{edge.port}'. {suggest(edge.port, ports)}"
    elif ports[edge.port] == "FILES" and not target.takes_attachments:
        yield f"the port '{edge.port}' holds files, which '{edge.target}' does not take. Choose another port."
