"""Repairs the JSON Schema of a tool's arguments. Providers refuse the whole request over one bad schema."""

from typing import Any

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

Schema = dict[str, Any]

_CHOICES = ("allOf", "anyOf", "oneOf")
_NOT_AT_THE_TOP = (*_CHOICES, "enum", "const", "not", "$ref", "$schema", "$id")
_BY_NAME = ("properties", "$defs", "definitions")


def repaired(schema: Schema) -> Schema:
    """An object with `properties` at the top, `items` for each array, and no reference that leads nowhere."""
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))

    def target(reference: str) -> Schema | None:
        try:
            found = resolver.lookup(reference).contents if reference.startswith("#/") else None
        except (Unresolvable, AttributeError, TypeError, ValueError):
            return None
        return found if isinstance(found, dict) else None

    def mend(given: Any) -> Schema:
        part: Schema = dict(given) if isinstance(given, dict) else {}
        if "$ref" in part and target(str(part["$ref"])) is None:
            del part["$ref"]
        if not isinstance(part.get("required", []), list):
            del part["required"]
        if "array" in str(part.get("type")) or "items" in part:
            items = part.get("items")
            part["items"] = mend({"anyOf": items} if isinstance(items, list) and items else items)
        part |= {key: [mend(each) for each in part[key]] for key in _CHOICES if isinstance(part.get(key), list)}
        for key in _BY_NAME:
            if key in part:
                named = part[key] if isinstance(part[key], dict) else {}
                part[key] = {name: mend(each) for name, each in named.items()}
        return part

    def resolved(part: Schema) -> Schema:
        return mend(target(part["$ref"])) | part if "$ref" in part else part

    top = resolved(mend(schema))
    properties, required = dict(top.get("properties", {})), list(top.get("required", []))
    for key in _CHOICES:
        for branch in map(resolved, top[key] if isinstance(top.get(key), list) else ()):
            for name, shape in branch.get("properties", {}).items():
                is_another = key != "allOf" and properties.get(name, shape) != shape
                properties[name] = {"anyOf": [properties[name], shape]} if is_another else shape
            required += branch.get("required", []) if key == "allOf" else []
    kept = {key: value for key, value in top.items() if key not in (*_NOT_AT_THE_TOP, "required")}
    required = [name for name in dict.fromkeys(required) if name in properties]
    return kept | {"type": "object", "properties": properties} | ({"required": required} if required else {})
