"""Checks values against JSON Schemas that users and tools supply."""

from collections.abc import Iterator, Mapping
from typing import Any

from deepnode.plumbing.patterns import PatternTooHeavyError, pattern_job
from deepnode.plumbing.text import clip

SCHEMA_EXAMPLE = '{"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}'


def schema_faults(schema: Mapping[str, Any], value: Any) -> list[str]:
    """Blocking."""
    try:
        return list(pattern_job(_faults, schema, value)) if _has_patterns(schema) else _faults(schema, value)
    except PatternTooHeavyError as error:
        return [str(error)]


def _has_patterns(value: Any) -> bool:
    if isinstance(value, Mapping):
        is_own = isinstance(value.get("pattern"), str) or "patternProperties" in value
        return is_own or any(map(_has_patterns, value.values()))
    return isinstance(value, list) and any(map(_has_patterns, value))


def _faults(schema: Mapping[str, Any], value: Any) -> list[str]:
    from jsonschema import Draft202012Validator
    from jsonschema.validators import validator_for
    from referencing import Registry

    # With an empty registry, a `$ref` is never fetched.
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    return [clip(": ".join([*map(str, error.path), error.message]), 200) for error in validator.iter_errors(value)][:10]


def _references(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get("$ref"), str):
        yield value["$ref"]
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _references(item)


def checked_schema(schema: dict[str, Any] | None) -> dict[str, Any] | None:
    if not schema:
        return None
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if not schema.keys() & Draft202012Validator.VALIDATORS.keys() - {"format"}:
        raise ValueError(
            f"this would let any answer through. List the fields as a JSON Schema, such as {SCHEMA_EXAMPLE}"
        )
    if not isinstance(schema.get("$schema", ""), str):
        raise ValueError("$schema should be the URL of a draft. Correct it, or leave it out.")
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
        resolver = Registry().resolver_with_root(Resource.from_contents(schema, DRAFT202012))
        for reference in _references(schema):
            resolver.lookup(reference)
    except SchemaError as error:
        raise ValueError(
            f"this is not a JSON Schema: {clip(error.message, 200)}. One looks like {SCHEMA_EXAMPLE}"
        ) from None
    # The library raises the others for a pointer that runs into a list or a plain value.
    except (Unresolvable, AttributeError, TypeError, ValueError):
        raise ValueError("a $ref leads outside the schema, or nowhere. Put its target into $defs.") from None
    for name in schema.get("properties", ()):
        if name != name.strip():
            raise ValueError(f"the name '{name}' begins or ends with a space. Remove the space.")
    return schema
