"""Whether a call has the arguments that a case names."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any


def has_part(actual: Any, wanted: Any) -> bool:
    """An object may have further keys. A text that holds JSON, such as a body or "12", counts as that value."""
    if isinstance(actual, str) and isinstance(wanted, str) and actual.casefold() == wanted.casefold():
        return True
    actual, wanted = _parsed(actual), _parsed(wanted)
    if isinstance(wanted, Mapping):
        return isinstance(actual, Mapping) and all(
            key in actual and has_part(actual[key], wanted[key]) for key in wanted
        )
    if isinstance(wanted, list):
        return isinstance(actual, list) and len(actual) == len(wanted) and all(map(has_part, actual, wanted))
    return bool(actual == wanted) and isinstance(actual, bool) == isinstance(wanted, bool)


def _parsed(value: Any) -> Any:
    with suppress(TypeError, ValueError, RecursionError):
        return json.loads(value)
    return value
