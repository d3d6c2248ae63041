"""Prints the public surface of the importable deepnode, given a server's OpenAPI document and node types on stdin.

A member is a list of facts, which may end with a dict of its own members.
"""

import inspect
import json
import os
import re
import runpy
import sys
from contextlib import redirect_stdout, suppress
from dataclasses import fields, is_dataclass
from io import StringIO

import yaml
from pydantic import TypeAdapter
from rich.text import Text

import deepnode
from deepnode import events

# The rest of these classes is undocumented, and takes or returns private types.
ONLY_DOCUMENTED = {"Storage": {"close"}, "NodeConfig": set()}
NOT_BUILT_BY_USERS = {"DeepAgentNode", "NodeConfig"}


def member(facts, members=None):
    return [*facts, members] if members else list(facts)


class Schemas:
    """Reads JSON Schemas by their shape, because the names of their definitions are free to change."""

    def __init__(self, document, is_input):
        self.document, self.is_input, self._known = document, is_input, {}

    def read(self, schema):
        """Returns facts and members. An array or a map has the members of its items."""
        facts, members = [], {}
        if reference := schema.get("$ref"):
            facts, members = self._definition(reference)
        for option in schema.get("anyOf", []) + schema.get("oneOf", []):
            more_facts, more_members = self.read(option)
            facts, members = facts + more_facts, members | more_members if members else more_members
        for items in (schema.get("items"), schema.get("additionalProperties")):
            if isinstance(items, dict):
                more_facts, members = self.read(items)
                facts = facts + [f"of {fact}" for fact in more_facts]
        if "properties" in schema:
            required = schema.get("required", ())
            members = {name: self.field(each, name in required) for name, each in schema["properties"].items()}
        values = [schema["const"]] if "const" in schema else schema.get("enum", [])
        facts = facts + [f"is {value}" for value in values] + ([schema["type"]] if "type" in schema else [])
        return facts, members

    def field(self, schema, is_required=False):
        facts, members = self.read(schema)
        if is_required:
            facts = [*facts, "required" if self.is_input else "always"]
        if self.is_input and "default" in schema:
            facts = [*facts, f"default {json.dumps(schema['default'])}"]
        return member(facts, members)

    def _definition(self, reference):
        if reference not in self._known:
            schema = self.document
            for step in reference.split("/")[1:]:
                schema = schema[step]
            self._known[reference] = [], {}  # A definition may hold itself.
            self._known[reference] = self.read(schema)
        return self._known[reference]


def parameters(function):
    found = {}
    named = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for place, each in enumerate(named):
        facts = [f"position {place}"] if each.kind <= each.POSITIONAL_OR_KEYWORD else []
        facts += ["by name"] if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) else []
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            facts.append("required")
        elif isinstance(each.default, str | int | float | tuple | None):
            facts.append(f"default {each.default!r}")
        found[each.name] = facts
    return found


def function(value):
    is_async = inspect.iscoroutinefunction(value) or inspect.isasyncgenfunction(value)
    return member(["async" if is_async else "sync"], parameters(value))


def exported_class(name, value):
    members = {
        f"{each}()": function(method)
        for each, method in inspect.getmembers(value, inspect.isfunction)
        if (each == "__call__" or not each.startswith("_")) and each in ONLY_DOCUMENTED.get(name, {each})
    }
    if inspect.isfunction(value.__init__) and name not in NOT_BUILT_BY_USERS:
        members["()"] = member([], parameters(value.__init__))
    members |= {field.name: [] for field in fields(value)} if is_dataclass(value) else {}
    bases = [base.__name__ for base in value.__mro__[1:]]
    known = {*deepnode.__all__, "Exception", "ValueError", "BaseModel"}
    return member([f"extends {base}" for base in bases if base in known], members)


def python_api():
    found = {}
    for name in deepnode.__all__:
        value = getattr(deepnode, name)
        if inspect.isclass(value):
            found[name] = exported_class(name, value)
        else:
            found[name] = function(value) if inspect.isfunction(value) else [type(value).__name__]
    return found


def event_types():
    found = {name: [] for name in ("Event", "Outcome", "Status", "Todo") if hasattr(events, name)}
    in_union = TypeAdapter(events.Event).json_schema()["discriminator"]["mapping"]
    for name, value in inspect.getmembers(events, inspect.isclass):
        if issubclass(value, events.NodeEvent):
            schema = value.model_json_schema(mode="serialization")
            facts = ["of an agent"] if issubclass(value, events.AgentEvent) else []
            facts += ["in Event"] if schema["properties"].get("type", {}).get("const") in in_union else []
            found[name] = member(facts, Schemas(schema, is_input=False).read(schema)[1])
    return found


def help_rows(words):
    """Yields each row of the command's help, with the title of its box."""
    sys.argv, shown, title = ["deepnode", *words, "--help"], StringIO(), ""
    with redirect_stdout(shown), suppress(SystemExit):
        runpy.run_module("deepnode", run_name="__main__")
    for line in Text.from_ansi(shown.getvalue()).plain.splitlines():
        if line.startswith("╭"):
            title = line.split()[1]
        elif line.startswith("│"):
            yield title, line.strip("│* ")


def command(*words):
    found, place = {}, 0
    for title, row in list(help_rows(words)):
        facts = re.findall(r"\[(required|default: .*?)\]", row)
        if flags := re.match(r"(--?[\w-]+\s+)+", row):
            facts.append("switch" if row[flags.end() :].startswith("<bool>") else "takes a value")
            found |= {flag: list(facts) for flag in flags[0].split() if flag != "--help"}
        elif title == "Arguments":
            place += 1
            found[f"argument {place}"] = facts
        else:
            found[row.split()[0]] = member([], command(*words, row.split()[0]))
    return found


def routes(openapi):
    taken, given, found = Schemas(openapi, is_input=True), Schemas(openapi, is_input=False), {}
    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            members = {
                f"{each['in']} {each['name']}": taken.field(each["schema"], each.get("required"))
                for each in operation.get("parameters", ())
                if each["in"] != "path"
            }
            body = operation.get("requestBody", {})
            for kind, content in body.get("content", {}).items():
                members[f"body {kind}"] = taken.field(content.get("schema", {}), body.get("required"))
            for status, response in operation["responses"].items():
                for kind, content in (response.get("content") or {"empty": {}}).items():
                    members[f"{status} {kind}"] = given.field(content.get("schema", {}))
            found[f"{method.upper()} {re.sub(r'{[^}]*}', '{}', path)}"] = member([], members)
    return found


def node_type(declared):
    members = Schemas(declared["config"], is_input=True).read(declared["config"])[1]
    for side in ("inputs", "outputs"):
        for port in declared[side]:
            is_required = port["required"] and side == "inputs"
            members[f"{side} {port['name']}"] = [port["type"], *["required"] * is_required]
    for handle in declared["handles"]:
        facts = [f"accepts {handle['accepts']}", f"at most {handle['max_edges']}"]
        members[f"handle {handle['label']}"] = facts + ["required"] * handle["required"]
    return member([declared["kind"]], members)


if __name__ == "__main__":
    served = json.load(sys.stdin)
    os.environ["COLUMNS"] = "500"  # Each row of the help on one line.
    surface = {
        "python": python_api(),
        "events": event_types(),
        "commands": command(),
        "routes": routes(served["openapi"]),
        "nodes": {each["type"]: node_type(each) for each in served["node_types"]},
    }
    print(yaml.safe_dump(surface, default_flow_style=None, width=120), end="")
