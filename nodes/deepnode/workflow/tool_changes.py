"""Says when a waiting call's tool has been edited. A run goes on with its workflow as that was when it began."""

from collections.abc import Mapping, Sequence
from typing import Any

from deepnode.spec.registry import node_types
from deepnode.workflow.meaning import settings_that_are_set

# They say when a call is made or asked about, and not what it sends.
_NOT_SENT = {"description", "read_only", "after_outside_text", "trusted"}
_REMOVED = "This tool has been removed from the workflow since this call was made. Approving still runs it."
_CHANGED = (
    "This tool's settings have changed since this call was made ({titles}). Approving still uses the old ones. "
    "To use the new ones, reject it and have it asked again once they are live."
)


def _node_in(document: Mapping[str, Any], node_id: str) -> Mapping[str, Any] | None:
    return next((node for node in document["nodes"] if node["id"] == node_id), None)


def change_of_tool(node_id: str, as_run: Mapping[str, Any], later_versions: Sequence[Mapping[str, Any]]) -> str:
    """In words, or empty if its node is the same in all of them."""
    if (old := _node_in(as_run, node_id)) is None or (spec := node_types().get(old["type"])) is None:
        return ""
    before, changed = settings_that_are_set(old), set[str]()
    for version in later_versions:
        if (new := _node_in(version, node_id)) is None:
            return _REMOVED
        after = settings_that_are_set(new)
        changed |= {name for name in {*before, *after} - _NOT_SENT if before.get(name) != after.get(name)}
    titles = [field.title or name for name, field in spec.config.model_fields.items() if name in changed]
    return _CHANGED.format(titles=", ".join(titles)) if titles else ""
