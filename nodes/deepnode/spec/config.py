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

from deepnode.spec.errors import ConfigError, Problem, suggest
from deepnode.spec.text import clip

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
    "bot_token",
    "folder",
    "files",
    "json",
]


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
        """Each Jinja2 setting as (name, source), those in nested lists included."""
        for name, declared in type(self).model_fields.items():
            value = getattr(self, name)
            if any(isinstance(hint, Hint) and hint.widget == "template" for hint in declared.metadata):
                yield name, value
            elif isinstance(value, list):
                for index, item in enumerate(value):
                    if isinstance(item, NodeConfig):
                        yield from ((f"{name}[{index}].{inner}", text) for inner, text in item.templates())


def _left_empty(value: Any, declared: FieldInfo) -> bool:
    """Forms and YAML write an untouched field as null or as an empty string."""
    return value is None or (value == "" and declared.annotation is not str)


def _tidy(value: Any, annotation: Any) -> Any:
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
        raise ConfigError(
            Problem(_explain(model, detail), _setting_path(detail["loc"]), node) for detail in error.errors()
        ) from None


def _setting_path(location: Sequence[str | int]) -> str | None:
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    return clip(path.lstrip("."), 120) or None


def _explain(model: type[BaseModel], detail: ErrorDetails) -> str:
    *parents, last = detail["loc"] or ("",)
    got = clip(repr(detail["input"]), 60)
    match detail["type"]:
        case "extra_forbidden":
            keys = _annotation_at(model, parents).model_fields
            return f"there is no such key. {suggest(last, keys)}" if keys else "this node has no settings."
        case "literal_error":
            options = map(str, get_args(_annotation_at(model, detail["loc"])))
            return f"{got} is not allowed. {suggest(detail['input'], options)}"
        case "missing" | "string_too_short":
            return "a value is required. Fill it in."
        case "too_long":
            sizes = detail["ctx"]
            return f"there are {sizes['actual_length']}; the limit is {sizes['max_length']}. Remove some."
        case "model_type" | "dict_type":
            return f"should be keys with values, but is {got}."
        case "bool_parsing" | "bool_type":
            return f"should be true or false, but is {got}."
        case "value_error":
            return str(detail["ctx"]["error"])
    return f"{detail['msg'].removeprefix('Input ').split(', unable to')[0]}, but is {got}."


def _annotation_at(annotation: Any, location: Sequence[str | int]) -> Any:
    for step in location:
        fields = getattr(annotation, "model_fields", None)
        annotation = fields[step].annotation if fields else get_args(annotation)[-1]
        while get_origin(annotation) is Annotated or NoneType in get_args(annotation):
            annotation = get_args(annotation)[0]
    return annotation
