"""What the user means the workflow to be. It shares no code with the canvas.

Nodes and rows are known by identity, and values are held as the user sees them, with names in place of ids.
"""

import re
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field

from tests.browser.random_edits.settings import DECLARED, SETTINGS, stored_form, unfinished


@dataclass(eq=False)
class Form:
    """A node's settings, or one row's."""

    settings: tuple
    values: dict = field(default_factory=dict)

    def __deepcopy__(self, memo):
        memo[id(self)] = twin = object.__new__(type(self))
        vars(twin).update(vars(self), values=deepcopy(self.values, memo))
        return twin

    def __getitem__(self, setting):
        return (
            self.values.setdefault(setting.key, []) if setting.parts else self.values.get(setting.key, setting.default)
        )

    def with_rows(self):
        return [self, *(row for setting in self.settings if setting.parts for row in self[setting])]

    def rename_mentions(self, old, new):
        for form in self.with_rows():
            for setting in form.settings:
                if setting.kind == "prompt":
                    form.values[setting.key] = form[setting].replace(mention(old), mention(new))

    def shown(self):
        """By each setting's title."""
        return {setting.title: self._shown(setting) for setting in self.settings}

    def _shown(self, setting):
        if not setting.parts:
            return self[setting]
        rows = [row.shown() for row in self[setting]]
        return rows if setting.is_ordered else sorted(rows, key=str)

    def stored(self, ids):
        """By each setting's key, without the defaults. `ids` has the id for each node's name."""
        is_set = [each for each in self.settings if self[each] not in ([], each.default)]
        return {setting.key: self._stored(setting, ids) for setting in is_set}

    def _stored(self, setting, ids):
        value = self[setting]
        if setting.is_ordered:
            return [row.stored(ids) for row in value]
        if setting.parts:
            pairs = sorted([row[part] for part in setting.parts] for row in value)
            return dict(pairs) if len(dict(pairs)) == len(pairs) else unfinished(pairs)
        if setting.kind == "prompt":
            for name, node_id in ids.items():
                value = value.replace(mention(name), mention(node_id))
        return stored_form(setting, value)


@dataclass(eq=False)
class Node(Form):
    type: str = ""
    name: str = ""

    @property
    def kind(self):
        return DECLARED[self.type]["kind"]


@dataclass(frozen=True)
class Wire:
    source: Node
    target: Node
    rule: Form | None = None
    """The Switch rule that it leaves by."""

    @property
    def port(self):
        if self.source.type != "switch":
            return None
        if self.rule is None:
            return "otherwise"
        return self.rule.values["port"] or f"(rule {self.source.values['rules'].index(self.rule) + 1})"

    def __str__(self):
        return wire_in_words(self.source.name, self.port, self.target.name)


@dataclass
class Workflow:
    nodes: list
    wires: list

    def free_name(self, wanted, node=None):
        taken = {other.name for other in self.nodes if other is not node}
        stem = re.sub(r" \d+$", "", wanted)
        numbered = (f"{stem} {number}" for number in range(2, len(taken) + 3))
        return next(name for name in (wanted, *numbered) if name not in taken)

    def add(self, node_type, name=None, **values):
        node = Node(SETTINGS[node_type], values, node_type, self.free_name(name or DECLARED[node_type]["title"]))
        self.nodes.append(node)
        return node

    def duplicate(self, node):
        twin = self.add(node.type, node.name, **deepcopy(node.values))
        twin.settings = node.settings
        twin.rename_mentions(node.name, twin.name)

    def rename(self, node, wanted):
        old, node.name = node.name, self.free_name(wanted, node)
        for each in self.nodes:
            each.rename_mentions(old, node.name)

    def remove(self, node):
        self.nodes.remove(node)
        self.wires = [wire for wire in self.wires if node not in (wire.source, wire.target)]

    def remove_row(self, rows, row):
        rows.remove(row)
        self.wires = [wire for wire in self.wires if wire.rule is not row]

    def leads_to(self, start, end):
        return start is end or any(self.leads_to(wire.target, end) for wire in self.wires if wire.source is start)

    def possible_wires(self):
        """Those between steps that are not there yet, and would make no loop."""
        steps = [node for node in self.nodes if node.kind == "step"]
        wires = [
            Wire(source, target, rule)
            for source in steps
            for rule in [*source.values.get("rules", []), None]
            if rule is None or rule.values.get("port")
            for target in steps
            if not self.leads_to(target, source)
        ]
        return [wire for wire in wires if wire not in self.wires]

    def drawn(self):
        return {"nodes": Counter(node.name for node in self.nodes), "wires": Counter(map(str, self.wires))}

    def stored(self, ids):
        return self.drawn() | {"settings": {node.name: node.stored(ids) for node in self.nodes}}


def mention(name):
    return "{{ " + name.replace(" ", "_") + ".output }}"


def wire_in_words(source, port, target):
    return f"{source} ({port}) to {target}" if port else f"{source} to {target}"
