"""The base of every node's settings: declared once, read leniently, explained when wrong."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import NoneType
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    GetJsonSchemaHandler,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic.fields import FieldInfo
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, ErrorDetails

from deepnode.plumbing.text import clip
from deepnode.spec.errors import ConfigError, Problem, suggest

Trimmed = Annotated[str, StringConstraints(strip_whitespace=True)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

Widget = Literal[
    "template",
    "text",
    "line",
    "tools",
    "all_tools",
    "provider",
    "model",
    "credential",
    "service_credential",
    "identity_secret",
    "folder",
    "folders",
    "files",
    "json",
    "pairs",
    "prices",
    "output_fields",
    "own_tools",
    "cron",
    "timezone",
    "color",
    "tool_rules",
    "fixed_arguments",
    "openapi_file",
    "operations",
]

_UNFINISHED = "$unfinished"
"""A form saves what it cannot read yet as an object with this one key, so that it is kept and is an error."""

# What a setting needs, by pydantic's type of error or by that type's first word.
_NEEDS = {
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "bool": "true or false",
    "string_type": "text",
    "list": "a list",
    "dict": "keys with values",
    "greater_than": "a number greater than {gt}",
    "greater_than_equal": "a number of {ge} or more",
    "less_than": "a number less than {lt}",
    "less_than_equal": "a number of {le} or less",
    "string_too_long": "at most {max_length} characters",
}


@dataclass(frozen=True)
class Hint:
    """How a form shows a setting. It appears in the JSON Schema as `x-hint`."""

    widget: Widget | None = None
    advanced: bool = False
    show_when: Mapping[str, object] = field(default_factory=dict, hash=False)
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)
    """What a form calls each value of a choice."""
    group: str = ""
    """The title of a folded section that it goes into."""
    grants: str = ""
    """What a value here lets the workflow do on the machine. An import asks before it accepts one."""
    hide_when: Mapping[str, object] = field(default_factory=dict, hash=False)
    example: str = ""
    """A right value, as a person would type it. An error about the setting's shape ends with it."""
    takes_braces: bool = False
    """Whether `{{ … }}` may stand in it, because the node reads that by itself, or keeps it as text."""
    grants_when: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The values that other settings must have for it to grant anything."""

    def __get_pydantic_json_schema__(self, core: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return {**handler(core), "x-hint": {key: value for key, value in vars(self).items() if value}}


class NodeConfig(BaseModel):
    """Subclass this to declare a node's settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _read_as_typed_by_hand(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        tidied = {}
        for raw_key, value in given.items():
            key = str(raw_key).strip()
            declared = cls.model_fields.get(key)
            if declared is None:
                tidied[key] = value
            elif not _left_empty(value, declared):
                tidied[key] = _tidy(value, declared.annotation)
        return tidied

    def templates(self) -> Iterator[tuple[str, str]]:
        """Each expression as (name, source), those in nested lists included."""
        for name, declared in type(self).model_fields.items():
            value = getattr(self, name)
            if _hint_of(declared).widget == "template":
                yield name, value
            elif isinstance(value, list):
                for index, item in enumerate(value):
                    if isinstance(item, NodeConfig):
                        yield from ((f"{name}[{index}].{inner}", text) for inner, text in item.templates())

    def plain_texts(self) -> Iterator[tuple[str, str]]:
        """Each text in which no expression is read, as (name, text)."""
        for name, declared in type(self).model_fields.items():
            hint = _hint_of(declared)
            if not hint.takes_braces and hint.widget not in ("template", "files", "folder", "tool_rules"):
                yield from _texts_in(name, getattr(self, name))

    def folders(self) -> Iterator[tuple[str, str]]:
        """Each folder that is in effect, as (name, path)."""
        for name, declared in type(self).model_fields.items():
            hint = _hint_of(declared)
            is_in_effect = all(getattr(self, other, None) == wanted for other, wanted in hint.show_when.items())
            if hint.widget == "folder" and is_in_effect and getattr(self, name):
                yield name, str(getattr(self, name))


_NO_HINT = Hint()


def _texts_in(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, NodeConfig):
        yield from ((f"{name}.{inner}", text) for inner, text in value.plain_texts())
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _texts_in(f"{name}[{index}]", item)
    elif isinstance(value, dict):
        for item in (*value, *value.values()):
            yield from _texts_in(name, item)


def _hint_of(declared: FieldInfo) -> Hint:
    return next((hint for hint in reversed(declared.metadata) if isinstance(hint, Hint)), _NO_HINT)


def _left_empty(value: Any, declared: FieldInfo) -> bool:
    """Forms and YAML write an untouched field as null or as an empty string."""
    return value is None or (value == "" and declared.annotation is not str)


def _tidy(value: Any, annotation: Any) -> Any:
    if isinstance(value, Mapping) and list(value) == [_UNFINISHED]:
        return ...  # No setting takes this.
    options = [option for option in get_args(annotation) if option is not NoneType]
    if get_origin(annotation) is Literal:
        spelled = "off" if value is False else str(value).strip().casefold()
        return next((option for option in options if str(option).casefold() == spelled), value)
    if NoneType in get_args(annotation) and len(options) == 1:
        return _tidy(value, options[0])
    if isinstance(value, bool) and annotation in (int, float):
        return str(value).lower()  # Refused, where pydantic would read it as 0 or 1.
    if isinstance(value, str) and annotation in (bool, int, float):
        return value.strip()
    if isinstance(value, str | list) and get_origin(annotation) is list:
        items = [value] if isinstance(value, str) else value
        return [_tidy(item, options[0]) for item in items] if get_origin(options[0]) is Literal else items
    return value


ConfigT = TypeVar("ConfigT", bound=BaseModel)


def parse_config(model: type[ConfigT], given: object, node: str | None = None) -> ConfigT:
    """Validates settings, or raises a ConfigError that explains each mistake."""
    try:
        return model.model_validate({} if given is None else given)
    except ValidationError as error:
        raise ConfigError(_problem(model, detail, node) for detail in error.errors()) from None


def _problem(model: type[BaseModel], detail: ErrorDetails, node: str | None) -> Problem:
    location = [step for step in detail["loc"] if step not in ("", "[key]")]
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    code, message = _explain(model, detail)
    if code != "required" and ":\N{NO-BREAK SPACE}" in f"{path} {detail['input']}":
        message += " It has a no-break space after a colon. Type an ordinary space there."
    return Problem(message, clip(path.lstrip("."), 120) or None, node, code=code)


def _explain(model: type[BaseModel], detail: ErrorDetails) -> tuple[str, str]:
    """The code and the message."""
    kind, location, bounds = detail["type"], detail["loc"], detail.get("ctx", {})
    annotation, example = _declared_at(model, location[:-1] if kind == "extra_forbidden" else location)
    keys, got = getattr(annotation, "model_fields", {}), _described(detail["input"])
    needs = _NEEDS.get(kind, _NEEDS.get(kind.split("_")[0], ""))
    needs = needs.format_map({name: _described(bound) for name, bound in bounds.items()})
    if detail["input"] is ...:
        return "unfinished", f"this is unfinished. Complete it, or clear it.{example}"
    match kind:
        case "extra_forbidden":
            hint = suggest(location[-1], keys)
            return "unknown_setting", f"there is no such key. {hint}" if keys else "this node has no settings."
        case "missing" | "string_too_short" | "too_short" if bounds.get("min_length", 1) == 1:
            what = "an entry has no name" if location[-1:] == ("[key]",) else "a value is required"
            return "required", f"{what}. Fill it in.{example}"
        case "literal_error":
            return "invalid_value", f"{got} is not allowed. {suggest(detail['input'], map(str, get_args(annotation)))}"
        case "too_long":
            return "invalid_value", "there are {actual_length}; the limit is {max_length}. Remove some.".format(
                **bounds
            )
        case "value_error":
            return "invalid_value", str(bounds["error"])
        case "model_type":
            required = [f"'{key}'" for key, declared in keys.items() if declared.is_required()]
            needs = f"values for {' and '.join(required)}" if required else _NEEDS["dict"]
    cause = f"this needs {needs}, not {got}" if needs else f"{got} is not allowed. {detail['msg']}"
    return "invalid_value", f"{cause}.{example}"


def _described(value: object) -> str:
    if isinstance(value, Mapping | list):
        return _NEEDS["list" if isinstance(value, list) else "dict"]
    if isinstance(value, bool | None):
        return "nothing" if value is None else str(value).lower()
    return clip(repr(value).removesuffix(".0"), 60)


def _declared_at(annotation: Any, location: Sequence[str | int]) -> tuple[Any, str]:
    """The type at this place, and a sentence with the example of the setting that it belongs to."""
    example = ""
    for step in location:
        declared = getattr(annotation, "model_fields", {}).get(step)
        annotation = declared.annotation if declared else (None, *get_args(annotation))[-1]
        if declared and _hint_of(declared).example:
            example = f" For example: {_hint_of(declared).example}"
        while get_origin(annotation) is Annotated or NoneType in get_args(annotation):
            annotation = get_args(annotation)[0]
    return annotation, example
