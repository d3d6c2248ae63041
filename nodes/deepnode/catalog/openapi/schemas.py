"""Writes an operation's schemas out in full, with only the keywords that every provider takes."""

import re
from typing import Any

from referencing import Registry, Specification
from referencing.exceptions import Unresolvable

from deepnode.kit import clip

Schema = dict[str, Any]

_MOST_PARTS = 3000
_MOST_LISTED = 30_000
_DEEPEST = 24
_DESCRIPTION_CHARACTERS = 300
_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_ONLY_FOR = {"items": "array", "properties": "object", "required": "object", "additionalProperties": "object"}
_BOUNDS = (
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
)


class CannotOfferError(Exception):
    """Its message is the cause, as the end of a sentence."""


def as_object(value: Any, what: str) -> Schema:
    if not isinstance(value, dict):
        raise CannotOfferError(f"{what} is not an object")
    return value


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def one_line(text: Any, limit: int = _DESCRIPTION_CHARACTERS) -> str:
    return clip(" ".join(text[: 2 * limit].split()), limit) if isinstance(text, str) else ""


class Inliner:
    """For one operation. Its registry is empty, so a reference is never fetched."""

    def __init__(self, document: Schema) -> None:
        self._resolver = Registry().resolver_with_root(Specification.OPAQUE.create_resource(document))
        self._parts = self._listed = 0

    def _target(self, reference: Any, within: tuple[str, ...]) -> Any:
        shown = clip(str(reference), 100)
        if not str(reference).startswith("#/"):
            raise CannotOfferError(f"it refers to {shown}, outside the file, which is never fetched")
        if reference in within:
            raise CannotOfferError(f"{shown} contains itself, which is a cycle")
        if len(within) > _DEEPEST:
            raise CannotOfferError(f"its references are nested deeper than {_DEEPEST} levels")
        try:
            return self._resolver.lookup(reference).contents
        # The library raises the others for a pointer that runs into a list or a plain value.
        except (Unresolvable, AttributeError, TypeError, ValueError):
            raise CannotOfferError(f"it refers to {shown}, which is not in the file") from None

    def resolved(self, given: Any, what: str) -> Schema:
        """A path, a parameter or a body, which may be a reference."""
        within: tuple[str, ...] = ()
        while "$ref" in (given := as_object(given, what)):
            given, within = self._target(given["$ref"], within), (*within, given["$ref"])
        return dict(given)

    def schema(self, given: Any, within: tuple[str, ...] = (), depth: int = 0) -> Schema:
        self._parts += 1
        if self._parts > _MOST_PARTS or depth > _DEEPEST:
            raise CannotOfferError(f"its arguments have over {_MOST_PARTS:,} parts, or over {_DEEPEST} levels")
        if not isinstance(given, dict):
            return {}
        self._listed += len(as_list(given.get("enum"))) + len(as_list(given.get("required")))
        if self._listed > _MOST_LISTED:
            raise CannotOfferError(f"its arguments list over {_MOST_LISTED:,} values and names")
        found: Schema = {}
        if "$ref" in given:
            found = self.schema(self._target(given["$ref"], within), (*within, given["$ref"]), depth)
        for part in as_list(given.get("allOf")):
            found = _merged(found, self.schema(part, within, depth + 1))
        found = _merged(found, _plain_keywords(given) | self._inside(given, within, depth + 1))
        if options := as_list(given.get("anyOf") or given.get("oneOf")):
            branches = [self.schema(option, within, depth + 1) for option in options]
            found = _merged(branches[0], found) if len(branches) == 1 else found | {"anyOf": branches}
        return found

    def _inside(self, given: Schema, within: tuple[str, ...], depth: int) -> Schema:
        found: Schema = {}
        if "items" in given or given.get("type") == "array":
            found |= {"type": given.get("type") or "array", "items": self.schema(given.get("items"), within, depth)}
        if isinstance(listed := given.get("properties"), dict):
            own = {str(name): part for name, part in listed.items() if not _is_read_only(part)}
            shapes = {name: self.schema(part, within, depth) for name, part in own.items()}
            found["properties"] = {name: shape for name, shape in shapes.items() if not _is_read_only(shape)}
            found["type"] = "object"
        if isinstance(more := given.get("additionalProperties"), dict):
            found["additionalProperties"] = self.schema(more, within, depth)
        return found | ({"type": _type_of(given)} if _type_of(given) else {})


def _is_read_only(schema: Any) -> bool:
    return isinstance(schema, dict) and schema.get("readOnly") is True


def _type_of(given: Schema) -> str | list[str]:
    named = given.get("type")
    kinds = [kind for kind in _TYPES if kind == named or kind in as_list(named)]
    kinds += ["null"] if kinds and "null" not in kinds and given.get("nullable") is True else []
    return kinds[0] if len(kinds) == 1 else kinds


def _plain_keywords(given: Schema) -> Schema:
    found: Schema = {key: given[key] for key in _BOUNDS if type(given.get(key)) in (int, float)}
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if given.get(exclusive) is True and bound in found:  # As OpenAPI 3.0 writes it.
            found[exclusive] = found.pop(bound)
    options = [given["const"]] if "const" in given else as_list(given.get("enum"))
    if options and all(isinstance(option, str | int | float | None) for option in options):
        found["enum"] = options
    if _is_pattern(given.get("pattern")):
        found["pattern"] = given["pattern"]
    if required := [name for name in as_list(given.get("required")) if isinstance(name, str)]:
        found["required"] = required
    if given.get("additionalProperties") is False:
        found["additionalProperties"] = False
    if _is_read_only(given):
        found["readOnly"] = True
    # Providers refuse the formats that they do not know, so the model is told in words.
    kind = given.get("format")
    is_telling = kind in ("date", "date-time", "time", "email", "uri", "uuid")
    told = f" Format: {kind}." if is_telling else ""
    if description := (one_line(given.get("description"), _DESCRIPTION_CHARACTERS - len(told)) + told).strip():
        found["description"] = description
    return found


def _is_pattern(given: Any) -> bool:
    """One that only JavaScript can read is left to the API to check."""
    try:
        return isinstance(given, str) and bool(re.compile(given))
    except (re.error, OverflowError, RecursionError):
        return False


def _merged(first: Schema, second: Schema) -> Schema:
    found = first | second
    if "properties" in first and "properties" in second:
        ours, theirs = first["properties"], second["properties"]
        found["properties"] = {name: _merged(ours.get(name, {}), theirs.get(name, {})) for name in ours | theirs}
    if "required" in first and "required" in second:
        found["required"] = list(dict.fromkeys([*first["required"], *second["required"]]))
    return found


def tidied(schema: Schema, *, may_be_null: bool = False) -> Schema:
    """Null stays only where a value is required. Some models send it for all that they leave out."""
    found = {key: value for key, value in schema.items() if key not in ("readOnly", "required")}
    if "properties" in schema:
        required = [name for name in schema.get("required", ()) if name in schema["properties"]]
        parts = schema["properties"].items()
        found["properties"] = {name: tidied(part, may_be_null=name in required) for name, part in parts}
        found |= {"required": required} if required else {}
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            found[key] = tidied(schema[key])
    if "anyOf" in schema:
        # An option often only says which of the shared properties it needs, or names one value of the shared type.
        shared = {key: schema[key] for key in ("type",) if key in schema}
        options = [option for option in schema["anyOf"] if may_be_null or option.get("type") != "null"]
        options = [tidied(shared | option, may_be_null=may_be_null) for option in options]
        del found["anyOf"]
        if len(options) == 1:
            found = _merged(options[0], found)
        elif options:
            found["anyOf"] = options
    if "enum" in found and not may_be_null:
        found["enum"] = [option for option in found["enum"] if option is not None] or [None]
    if isinstance(kinds := found.get("type"), list):
        kinds = [kind for kind in kinds if may_be_null or kind != "null"]
        return _with_one_type_each(found, kinds)
    return found


def _with_one_type_each(schema: Schema, kinds: list[str]) -> Schema:
    if len(kinds) == 1:
        return schema | {"type": kinds[0]}
    if "anyOf" in schema:
        return {key: value for key, value in schema.items() if key != "type"}
    about = {key: schema[key] for key in ("description",) if key in schema}
    rest = {key: value for key, value in schema.items() if key != "description"}

    def option(kind: str) -> Schema:
        """Inner schemas go only where they apply, or each level would multiply the size."""
        return {key: value for key, value in rest.items() if _ONLY_FOR.get(key, kind) == kind} | {"type": kind}

    return about | {"anyOf": [{"type": kind} if kind == "null" else option(kind) for kind in kinds]}
