"""Reads one operation of an OpenAPI file: first into a form that stands alone, and from that into its arguments."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from deepnode.catalog.apis.operation import FORM, JSON, PLACEHOLDER, Argument, Operation, path_mistake
from deepnode.catalog.argument_aliases import argument_aliases
from deepnode.catalog.openapi.schemas import (
    CannotOfferError,
    Inliner,
    Schema,
    as_list,
    as_object,
    one_line,
    tidied,
)
from deepnode.catalog.web.addresses import SAFE_METHODS
from deepnode.kit import is_free_header

_DESCRIPTION_CHARACTERS = 1000
_SEPARATORS = {"form": ",", "simple": ",", "spaceDelimited": " ", "pipeDelimited": "|"}
_SET_BY_THE_NODE = ("accept", "content-type", "authorization")
# With these, a request could become another than the one that was judged.
_REROUTING = ("x-http-method", "x-method-override", "x-forwarded-", "forwarded", "x-original-url", "x-rewrite-url")


def standing_alone(inliner: Inliner, shared: Schema, given: Schema, method: str) -> Schema:
    """The operation with its path's parameters, and without references or replies."""
    parameters = {}
    for each in (*as_list(shared.get("parameters")), *as_list(given.get("parameters"))):
        parameter = inliner.resolved(each, "a parameter")
        name, place = parameter.get("name"), parameter.get("in")
        if not (isinstance(name, str) and name and isinstance(place, str)):
            raise CannotOfferError("a parameter lacks its 'name' or its 'in'")
        style = "content" if "content" in parameter else parameter.get("style")
        parameters[place, name] = {
            "name": name,
            "in": place,
            "required": parameter.get("required") is True or place == "path",
            "description": one_line(parameter.get("description")),
            "schema": inliner.schema(parameter.get("schema")),
            **({"style": style} if isinstance(style, str) else {}),
            **({"explode": parameter["explode"]} if isinstance(parameter.get("explode"), bool) else {}),
        }
    found: Schema = {key: one_line(given.get(key), _DESCRIPTION_CHARACTERS) for key in ("summary", "description")}
    found["parameters"] = list(parameters.values())
    has_body = "requestBody" in given and method not in SAFE_METHODS
    if has_body and (body := _body(inliner, inliner.resolved(given["requestBody"], "its body"))):
        found["requestBody"] = body
    return found


def _body(inliner: Inliner, given: Schema) -> Schema | None:
    content = as_object(given.get("content", {}), "its body's content")
    kinds = {str(kind).partition(";")[0].strip().lower(): media for kind, media in content.items()}
    fitting = [
        JSON,
        *(kind for kind in kinds if kind.endswith("+json") and kind.isascii() and kind.isprintable()),
        FORM,
    ]
    if not kinds:
        return None
    if (kind := next((kind for kind in fitting if kind in kinds), None)) is None:
        raise CannotOfferError(f"its body is {one_line(' or '.join(kinds), 100)}, and only JSON or a form can be sent")
    media = as_object(kinds[kind], "its body")
    encodings = as_object(media.get("encoding", {}), "its body's encoding").items()
    deep = [str(name) for name, how in encodings if isinstance(how, dict) and how.get("style") == "deepObject"]
    own = {"schema": inliner.schema(media.get("schema")), "encoding": {name: {"style": "deepObject"} for name in deep}}
    return {"required": given.get("required") is True, "content": {kind: own}}


def operation_of(name: str, method: str, path: str, alone: Schema) -> Operation:
    if mistake := path_mistake(path):
        raise CannotOfferError(mistake)
    in_path = list(dict.fromkeys(PLACEHOLDER.findall(path)))
    own = [each for each in alone["parameters"] if each["in"] != "path" or each["name"] in in_path]
    arguments = [argument for each in own if (argument := _from_parameter(each))]
    declared = {each.sent_as for each in arguments if each.location == "path"}
    arguments += [Argument(each, each, "path", {"type": "string"}, True) for each in in_path if each not in declared]
    arguments.sort(key=lambda each: each.location != "path")
    body_type, needs_body = "", False
    if body := alone.get("requestBody"):
        ((body_type, media),), needs_body = body["content"].items(), body["required"]
        arguments += _from_body(body_type, media, is_required=needs_body)
    texts = dict.fromkeys(filter(None, [alone["summary"], alone["description"]]))
    description = one_line(" ".join(text if text[-1] in ".!?…" else f"{text}." for text in texts), 1000)
    return Operation(name, description or f"{method} {path}", method, path, _named(arguments), body_type, needs_body)


def _from_parameter(given: Schema) -> Argument | None:
    name, place = given["name"], given["in"]
    schema = tidied(given["schema"] | ({"description": given["description"]} if given["description"] else {}))
    style = given.get("style", "form" if place == "query" else "simple")
    if place == "header" and name.lower() in _SET_BY_THE_NODE:
        return None
    # A header that holds a key is filled from the credential, and never by the model.
    if place == "header" and (not is_free_header(name) or name.lower().startswith(_REROUTING)):
        return None
    is_deep = place == "query" and style == "deepObject"
    is_plain = style in _SEPARATORS and schema.get("type") != "object"
    if place not in ("path", "query", "header") or not (is_deep or is_plain):
        if given["required"]:
            raise CannotOfferError(
                f"its {one_line(place, 20)} parameter '{one_line(name, 60)}' cannot be sent as asked"
            )
        return None
    is_repeated = is_deep or (place == "query" and given.get("explode", style == "form"))
    separator = "" if is_repeated else _SEPARATORS[style]
    return Argument(name, name, place, schema, given["required"], separator, numbers_items=is_deep)


def _from_body(kind: str, media: Schema, *, is_required: bool) -> Iterator[Argument]:
    schema = tidied(media["schema"])
    properties, required = _fields(schema)
    for name, shape in properties.items():
        yield Argument(name, name, "body", shape, name in required, numbers_items=name in media["encoding"])
    is_empty = schema.get("type") == "object" and schema.get("additionalProperties") is False
    if properties or is_empty or (kind == FORM and not is_required):
        return
    if kind == FORM:
        raise CannotOfferError("its form has no named fields")
    yield Argument("body", "body", "whole_body", schema, is_required)


def _fields(schema: Schema) -> tuple[dict[str, Schema], set[str]]:
    """Those of all its options together, so that each can be fixed or tested by a rule."""
    properties, required = dict(schema.get("properties", {})), set(schema.get("required", ()))
    options = [_fields(option) for option in schema.get("anyOf", ())]
    for name in dict.fromkeys(name for own, _ in options for name in own if name not in properties):
        shapes: list[Any] = []
        for own, _ in options:
            shapes += [own[name]] if name in own and own[name] not in shapes else []
        properties[name] = shapes[0] if len(shapes) == 1 else {"anyOf": shapes}
    return properties, required | (set.intersection(*(needed for _, needed in options)) if options else set())


def _named(arguments: list[Argument]) -> list[Argument]:
    """A name that an earlier argument has gets its place in front, as in `body_id`."""
    taken, names = {each.sent_as for each in arguments}, list[str]()
    for each in arguments:
        name = each.sent_as
        while name in names or (name != each.sent_as and name in taken):
            name = f"{each.location.removeprefix('whole_')}_{name}"
        names.append(name)
    aliases = argument_aliases(names)
    return [replace(each, name=aliases.get(name, name)) for each, name in zip(arguments, names, strict=True)]
