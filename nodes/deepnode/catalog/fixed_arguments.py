"""`fixed_arguments`: the arguments that the owner sets for each user, and that the model neither sees nor sets."""

import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from deepnode import Carried, Hint, SignInNeededError, current_user
from deepnode.kit import Name, UserTemplate, as_text

_TYPES: dict[str, tuple[type, ...]] = {
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


def _checked(source: str) -> str:
    UserTemplate(source)
    return source


def _as_typed(given: object) -> object:
    return json.dumps(given) if isinstance(given, bool) else given


def _each_once(fixed: dict[str, str]) -> dict[str, str]:
    if len({name.casefold() for name in fixed}) < len(fixed):
        raise ValueError("two of these names differ only in their case. Keep one.")
    return fixed


FixedArguments = Annotated[
    dict[Name, Annotated[Name, BeforeValidator(_as_typed), AfterValidator(_checked)]],
    AfterValidator(_each_once),
    Hint("fixed_arguments", takes_braces=True, example='customer_id: "{{ user.claims.sub }}"'),
    Field(
        title="Fixed arguments",
        description="Arguments that you set, such as the signed-in customer's id. The model neither sees nor changes "
        "them, and nor can an approver. If a value is missing, nothing is sent, and the person is asked to sign in.",
    ),
]


def fixed_name(fixed: Mapping[str, str], argument: str) -> str | None:
    """Many servers take `Customer_ID` for `customer_id`, so both are fixed."""
    return next((name for name in fixed if name.casefold() == argument.casefold()), None)


def personal_names(fixed: Mapping[str, str]) -> list[str]:
    """Those whose value differs from user to user."""
    return [name for name, source in fixed.items() if not UserTemplate(source).is_constant]


def _parts(name: object) -> tuple[str, ...]:
    """`filter[customer]` names the key `customer` inside `filter`."""
    return tuple(filter(None, re.split(r"[\[\]]", str(name).casefold())))


def refuse_personal(value: Any, names: Collection[str], place: tuple[str, ...] = ()) -> None:
    """Raises a ValueError if the model's arguments have one of these names at any depth. A server might take that."""
    for name, parts in ((name, _parts(name)) for name in names if place):
        replaces_its_holder = place == parts[: len(place)] and not isinstance(value, Mapping)
        if replaces_its_holder or place[-len(parts) :] == parts:
            raise ValueError(f"This tool sets '{name}' by itself. Leave that out.")
    if isinstance(value, Mapping):
        for key, item in value.items():
            refuse_personal(item, names, place + _parts(key))
    elif isinstance(value, list):
        for item in value:
            refuse_personal(item, names, place)


def fixed_value(source: str, schema: Mapping[str, Any]) -> Any:
    """For the current user, as the type that the argument has."""
    user = current_user()
    value, kinds = UserTemplate(source).value_for(user), _kinds(schema)
    if not kinds or type(value) in (each for kind in kinds for each in _TYPES.get(kind, ())):
        return value
    if "string" in kinds and not isinstance(value, list | dict):
        return as_text(value)
    with suppress(ValueError, TypeError):
        read = json.loads(value)
        # "-0" and "1e2" would become the numbers of other customers.
        is_exact = isinstance(read, list | dict) or json.dumps(read, allow_nan=False) == value
        if is_exact and type(read) in (each for kind in kinds for each in _TYPES.get(kind, ())):
            return read
    if UserTemplate(source).is_constant:
        raise ValueError(f"a fixed argument of this tool is not of the type {' or '.join(kinds)}. Tell the user.")
    raise SignInNeededError(is_verified=user.is_verified)


def _kinds(schema: Mapping[str, Any]) -> list[str]:
    given = schema.get("type") or []
    branches = (kind for branch in schema.get("anyOf", ()) if isinstance(branch, dict) for kind in _kinds(branch))
    return [kind for kind in (*([given] if isinstance(given, str) else given), *branches) if kind != "null"]


def carried_in(place: str, source: str, *, only_if_taken: bool = False) -> list[Carried]:
    """For Publish. An expression that is more than a claim may have a fallback, so it promises no sign-in."""
    return [Carried(place, claim, only_if_taken) for claim in UserTemplate(source).claims or [""]]
