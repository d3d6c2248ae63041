"""The settings that say whether a workflow serves anyone, whom, and how much. They never wait in a draft."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from deepnode.catalog.trigger_chat import SPEC as CHAT
from deepnode.spec.channel_config import WHO_IS_LET_IN
from deepnode.spec.registry import node_types
from deepnode.workflow.public import unpublished

_OF_WORKFLOW = ("active", "paused", "limits")
_RETENTION = "retention_days"

Document = Mapping[str, Any]
Settings = dict[tuple[str | None, str], Any]
"""By node id, or None for the workflow's own, and name. A value of None stands for one that is not set."""


def _of_node(node: Document) -> dict[str, Any]:
    spec = node_types().get(node["type"])
    config = {key.strip(): value for key, value in (node.get("config") or {}).items()}
    return {name: config.get(name) for name in (spec.acts_at_once if spec else ())}


def _counterparts(one: Document, other: Document) -> Iterator[tuple[Document, Document]]:
    """The nodes with the same id and type. If one of a type is left over on each side, those two belong together."""
    for kind in {node["type"] for node in one["nodes"] if _of_node(node)}:
        ones, others = ({node["id"]: node for node in each["nodes"] if node["type"] == kind} for each in (one, other))
        for node_id in ones.keys() & others.keys():
            yield ones.pop(node_id), others.pop(node_id)
        if len(ones) == len(others) == 1:
            yield ones.popitem()[1], others.popitem()[1]


def settings_of(document: Document) -> Settings:
    own: Settings = {(None, name): document.get(name) for name in _OF_WORKFLOW}
    return own | {(node["id"], name): value for node in document["nodes"] for name, value in _of_node(node).items()}


def by_node(document: Document) -> dict[str, dict[str, Any]]:
    return {node["id"]: settings for node in document["nodes"] if (settings := _of_node(node))}


def with_settings(document: Document, settings: Settings) -> dict[str, Any]:
    changed = {**document, "nodes": [dict(node) for node in document["nodes"]]}
    nodes, present = {node["id"]: node for node in changed["nodes"]}, settings_of(document)
    for (node_id, name), value in settings.items():
        if value == present[node_id, name]:
            continue
        holder = changed
        if node_id is not None:
            config = nodes[node_id].get("config") or {}
            holder = nodes[node_id]["config"] = {key: each for key, each in config.items() if key.strip() != name}
        holder.pop(name, None)
        if value is not None:
            holder[name] = value
    return changed


def without_settings(document: Document) -> dict[str, Any]:
    return with_settings(document, dict.fromkeys(settings_of(document)))


def in_place_of(replacement: Document, current: Document) -> dict[str, Any]:
    """The replacement with the current one's settings. A Chat or a channel that is new in it lets nobody in."""
    kept: Settings = {(node_id, name): None for node_id, name in settings_of(replacement) if name in WHO_IS_LET_IN}
    kept |= {(None, name): current.get(name) for name in _OF_WORKFLOW}
    for new, old in _counterparts(replacement, current):
        kept |= {(new["id"], name): value for name, value in _of_node(old).items()}
    # An earlier version's shorter retention would erase conversations for good.
    fitted = {name: value for name, value in deepcopy(dict(replacement)).items() if name != _RETENTION}
    fitted |= {_RETENTION: current[_RETENTION]} if _RETENTION in current else {}
    return with_settings(unpublished(fitted), kept)


def changes_for(live: Document, draft: Document, earlier_draft: Document) -> Settings:
    """What a draft that is being saved changes in the live version."""
    wanted: Settings = {(None, name): draft.get(name) for name in _OF_WORKFLOW}
    earlier, present = settings_of(earlier_draft), settings_of(live)
    for drafted, running in _counterparts(draft, live):
        for name, value in _of_node(drafted).items():
            # There is one page, whichever Chat has it. Only adding a new Chat must not switch it off.
            is_pages = drafted["type"] == CHAT.type and earlier.get((drafted["id"], name), value) != value
            if drafted["id"] == running["id"] or is_pages:
                wanted[running["id"], name] = value
    return {place: value for place, value in wanted.items() if value != present[place]}
