"""Reads a call's arguments as the model meant them, and words what is wrong so that it can call again."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError

from deepnode.plumbing.text import clip

Schema = Mapping[str, Any]

_KINDS: dict[str, type] = {"array": list, "object": dict}


def _types(schema: Schema) -> set[str]:
    """Empty when anything goes."""
    branches = [_types(branch) for branch in schema.get("anyOf", schema.get("oneOf", ()))]
    if branches:
        return set().union(*branches) if all(branches) else set()
    given = schema.get("type") or ()
    return {given} if isinstance(given, str) else set(given)


def _branch(schema: Schema, kind: str) -> Schema:
    return next((each for each in schema.get("anyOf", ()) if each.get("type") == kind), schema)


def as_meant(value: Any, schema: Schema) -> Any:
    """Changes only what the schema rules out, and has one reading: a list sent as JSON text, or a number for text."""
    types = _types(schema)
    if isinstance(value, str) and types and "string" not in types:
        with suppress(ValueError, RecursionError):
            decoded = json.loads(value, strict=False)
            if not types <= set(_KINDS) or isinstance(decoded, list | dict):
                value = decoded
    if types - {"null"} == {"string"} and isinstance(value, int | float):
        return json.dumps(value)
    if types - {"null"} == {"array"} and isinstance(value, str | dict) and not str(value).startswith("["):
        value = [value]
    if isinstance(value, list) and isinstance(items := _branch(schema, "array").get("items"), Mapping):
        return [as_meant(item, items) for item in value]
    if isinstance(value, dict):
        shape = _branch(schema, "object")
        properties, required = shape.get("properties", {}), shape.get("required", ())
        return {
            name: as_meant(item, properties.get(name, {}))
            for name, item in value.items()
            if not (item is None and name not in required and _refuses_null(properties.get(name, {})))
        }
    return value


def _refuses_null(schema: Schema) -> bool:
    return bool(types := _types(schema)) and "null" not in types


def _described(name: str, schema: Schema) -> str:
    kinds = map(json.dumps, schema["enum"][:10]) if schema.get("enum") else sorted(_types(schema) - {"null"})
    return f"{name} ({' or '.join(kinds) or 'any value'})"


def takes(schema: Schema, arguments: Mapping[str, Any]) -> bool:
    return set(schema.get("required", ())) <= set(arguments) <= set(schema.get("properties", {}))


def missing_arguments(tool: str, arguments: Mapping[str, Any], schema: Schema) -> str:
    """An error for the model, or nothing."""
    properties, required = schema.get("properties", {}), schema.get("required", ())
    if not (missing := [name for name in required if name not in arguments]):
        return ""
    lines = [f"Error: {tool} was not run, because the call lacks {' and '.join(missing)}."]
    if unknown := [name for name in arguments if name not in properties]:
        lines.append(f"It has no argument {' or '.join(unknown)}.")
    needed = ", ".join(_described(name, properties.get(name, {})) for name in required)
    return clip("\n".join([*lines, f"Call {tool} again, with all of: {needed}."]), 2000)


def refused_arguments(tool: str, arguments: Mapping[str, Any], schema: Schema, declared: object) -> str:
    """Checked before the tool starts, since afterwards a validation error may as well come from its own work."""
    if not (isinstance(declared, type) and issubclass(declared, BaseModel)):
        return ""
    try:
        declared.model_validate(dict(arguments))
    except ValidationError as error:
        # The declaration also has the arguments that LangChain fills in, and they are missing here.
        own = (fault for fault in error.errors() if fault["loc"] and fault["loc"][0] in schema.get("properties", {}))
        if faults := [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in own]:
            return clip(f"Error: {tool} was not run. {' '.join(faults)}", 2000) + f"\nCall {tool} again, corrected."
    except Exception:
        return ""  # The tool's own run reports it.
    return ""
