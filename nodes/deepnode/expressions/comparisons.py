"""Conditions that compare one argument with one value, which is what the canvas's editor of rules makes."""

import json
import math
import operator
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from jinja2 import nodes

from deepnode.expressions.conditions import parsed

# The editor's own words.
_WORDS = {
    "eq": "is",
    "ne": "is not",
    "lteq": "is at most",
    "lt": "is under",
    "gteq": "is at least",
    "gt": "is over",
    "in": "contains",
    "startswith": "starts with",
    "endswith": "ends with",
}
_ORDERINGS = {"lteq": operator.le, "lt": operator.lt, "gteq": operator.ge, "gt": operator.gt}
_ON_NUMBERS: dict[str, Callable[[float, float], bool]] = {"eq": operator.eq, "ne": operator.ne, **_ORDERINGS}
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d|\d\d:\d\d")
_EXACT_AS_A_FLOAT = 2**53


class _Comparison(NamedTuple):
    path: tuple[str | int, ...]
    operator: str
    value: str | float


def _value(node: nodes.Node) -> str | float | None:
    match node:
        case nodes.Const(value=str() | int() | float() as value):
            return value
        case nodes.Neg(node=nodes.Const(value=int() | float() as number)):
            return -number
    return None


def _path(node: nodes.Node) -> tuple[str | int, ...] | None:
    match node:
        case nodes.Name(name="args"):
            return ()
        case nodes.Getitem(node=parent, arg=nodes.Const(value=str() | int() as key)):
            above = _path(parent)
            return None if above is None else (*above, key)
    return None


def _comparison(source: str) -> _Comparison | None:
    match parsed(source):
        case nodes.Compare(expr=operand, ops=[nodes.Operand(op="in", expr=subject)]):
            name = "in"
        case nodes.Compare(expr=subject, ops=[nodes.Operand(op=name, expr=operand)]) if name in _ON_NUMBERS:
            pass
        case nodes.Call(
            node=nodes.Getitem(node=subject, arg=nodes.Const(value="startswith" | "endswith" as name)),
            args=[operand],
            dyn_args=None,
        ):
            pass
        case _:
            return None
    path, value = _path(subject), _value(operand)
    return _Comparison(path, name, value) if path and value is not None else None


def in_words(source: str) -> str:
    """Such as "body.amount is at most 20". Any other condition stays as it was written."""
    found = _comparison(source)
    if not found:
        return source
    return f"{'.'.join(map(str, found.path))} {_WORDS[found.operator]} {json.dumps(found.value, ensure_ascii=False)}"


def _outcomes(first: str, second: str) -> set[tuple[bool, bool]] | None:
    """How two conditions can come out together. None unless both compare the same argument with a number."""
    one, other = _comparison(first), _comparison(second)
    if not one or not other or one.path != other.path or not {one.operator, other.operator} <= _ON_NUMBERS.keys():
        return None
    if isinstance(one.value, str) or isinstance(other.value, str):
        return None
    if max(abs(one.value), abs(other.value)) >= _EXACT_AS_A_FLOAT:
        return None
    # An outcome can change only at one of the two values.
    samples = (-math.inf, one.value, (one.value + other.value) / 2, other.value, math.inf)
    return {(_ON_NUMBERS[one.operator](at, one.value), _ON_NUMBERS[other.operator](at, other.value)) for at in samples}


def excludes(first: str, second: str) -> bool:
    """Whether it is certain that the two never both hold. An empty condition always holds."""
    outcomes = _outcomes(first, second) if first and second else None
    return outcomes is not None and (True, True) not in outcomes


def implies(first: str, second: str) -> bool:
    """Whether it is certain that the second holds whenever the first does. An empty condition always holds."""
    if second in ("", first):
        return True
    outcomes = _outcomes(first, second) if first else None
    return outcomes is not None and (True, False) not in outcomes


def texts_taken_for_numbers(source: str) -> Iterator[str]:
    """Texts are ordered letter by letter, which puts "1000" under "20". That suits only dates and times."""
    for comparison in nodes.Output([parsed(source)]).find_all(nodes.Compare):
        left = comparison.expr
        for right in comparison.ops:
            for value in (_value(left), _value(right.expr)) if right.op in _ORDERINGS else ():
                if isinstance(value, str) and not _DATE_OR_TIME.match(value):
                    yield value
            left = right.expr
