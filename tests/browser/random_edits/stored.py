"""A workflow file, read into the model's terms."""

from collections import Counter

from tests.browser.random_edits.model import wire_in_words
from tests.browser.random_edits.settings import DECLARED, SETTINGS, unfinished


def _name_of(node):
    return node.get("label") or DECLARED[node["type"]]["title"]


def ids_in(document):
    return {_name_of(node): node["id"] for node in document["nodes"]}


def _edited_in(config, settings):
    edited = {}
    for setting in settings:
        value = config.get(setting.key)
        if value in (None, "", [], {}):
            continue
        if setting.is_ordered:
            value = [_edited_in(row, setting.parts) for row in value]
        elif setting.parts and "$unfinished" in value:
            value = unfinished(sorted(value["$unfinished"]))
        edited[setting.key] = value
    return edited


def meaning_of(document):
    names = {node["id"]: _name_of(node) for node in document["nodes"]}
    wires = [wire_in_words(names[e["source"]], e.get("port"), names[e["target"]]) for e in document.get("edges", [])]
    settings = {
        _name_of(node): _edited_in(node.get("config", {}), SETTINGS[node["type"]]) for node in document["nodes"]
    }
    return {"nodes": Counter(names.values()), "wires": Counter(wires), "settings": settings}
