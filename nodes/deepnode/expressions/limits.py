"""Jinja2's sandbox, with bounds on size and work, which it lacks by itself."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from types import BuiltinMethodType, FunctionType, MethodType
from typing import Any

from jinja2 import StrictUndefined, Template, nodes
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from deepnode.spec.limits import MEGABYTE, RENDERED_CHARACTERS

_STEPS = 100_000
_NUMBER_BITS = 4096
# Every value built on the way counts, so that many medium ones are no way round the size limit.
_WORK = 25 * RENDERED_CHARACTERS
_TAKES_A_SIZE = {"center", "ljust", "rjust", "zfill", "expandtabs", "indent", "batch", "slice", "to_bytes"}
_TAKES_A_SIZE |= {"tojson", "round"}
_REPEATS_AN_ARGUMENT = {"replace", "join", "translate", "wordwrap", "indent", "urlize"}
_TAKES_A_FORMAT = {"format", "format_map"}


@dataclass
class _Budget:
    steps: int = _STEPS
    work: int = _WORK


_budget: ContextVar[_Budget] = ContextVar("template_budget")


def _require_size(size: float) -> None:
    if size > RENDERED_CHARACTERS:
        raise SecurityError(f"its text grows past the limit of {RENDERED_CHARACTERS // MEGABYTE} MB")


def _spend(*, steps: int = 0, work: int = 0) -> None:
    budget = _budget.get()
    budget.steps -= steps
    budget.work -= work
    if budget.steps < 0:
        raise SecurityError(f"it goes past the limit of {_STEPS:,} loop steps and calls")
    if budget.work < 0:
        _require_size(_WORK)


def _size(value: Any) -> int:
    """Roughly the length of the value as text. Stops counting at the limit."""
    total, pending = 0, [value]
    while pending and total <= RENDERED_CHARACTERS:
        item = pending.pop()
        total += len(item) if isinstance(item, str | bytes | range) else 1
        if isinstance(item, Mapping):
            pending.extend(item.items())
        elif isinstance(item, list | tuple):
            _spend(work=10 * len(item))
            pending.extend(item)
    return total


def _sized(value: Any) -> Any:
    size = _size(value)
    _require_size(size)
    _spend(work=size)
    return value


def _stepped(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        _spend(steps=1)
        yield item


def _check_format(pattern: Any, values: Any) -> None:
    if not isinstance(pattern, str):
        return
    fields = re.findall(r"%[^a-zA-Z%]*|\{[^}]*", pattern)
    if any("*" in field or "{" in field[1:] for field in fields):
        raise SecurityError("a format's width has to be a plain number")
    widths = sum(int(digits[:12]) for field in fields for digits in re.findall(r"[1-9]\d*", field))
    _require_size(widths + len(fields) * _size(values) / 100)


def _check_growth(name: str, subject: Any, arguments: list[Any]) -> None:
    """Refuses, before it starts, a call that would build a huge value from small ones."""
    if name in _TAKES_A_SIZE:
        lines = subject.count("\n") + subject.count("\t") + 1 if isinstance(subject, str) else 1
        widest = max((abs(number) for number in arguments if isinstance(number, int)), default=0)
        _require_size(widest * lines)
    if name in _REPEATS_AN_ARGUMENT and isinstance(subject, Sized):
        _require_size(len(subject) * _size(arguments) / 100)
    if name in _TAKES_A_FORMAT:
        _check_format(subject, arguments)


def _bounded_filter(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    # Some filters take Jinja2's context ahead of their subject.
    first = 1 if hasattr(function, "jinja_pass_arg") else 0

    @wraps(function)
    def bounded(*args: Any, **kwargs: Any) -> Any:
        subject, *rest = args[first:]
        subject = list(_stepped(subject)) if isinstance(subject, Iterator) else subject
        _check_growth(name, subject, [*rest, *kwargs.values()])
        return _sized(function(*args[:first], subject, *rest, **kwargs))

    return bounded


class _Undefined(StrictUndefined):
    """Fails when used, but lets `a.b.c | default(...)` reach its default."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __getitem__(self, _key: object) -> Any:
        return self

    def __repr__(self) -> str:
        return str(self)


class _Metering(NodeTransformer):
    """Routes every loop, and every value that an expression builds or prints, through the budget."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = super().generic_visit(node, *args, **kwargs)
        if isinstance(node, nodes.For):
            node.iter = _through("_stepped", node.iter)
        elif isinstance(node, nodes.Output):
            node.nodes = [_through("_sized", child) for child in node.nodes]
        elif isinstance(node, nodes.Concat):
            node.nodes = [_through("_sized", child) for child in node.nodes]
            return _through("_sized", node)
        elif isinstance(node, nodes.List | nodes.Dict | nodes.Tuple) and getattr(node, "ctx", "load") == "load":
            return _through("_sized", node)
        return node


class _MethodCalls(NodeTransformer):
    """A name is a method only where it is called, so `order.items` is a field and `order.items()` the method."""

    def visit_Call(self, node: nodes.Call) -> nodes.Node:  # noqa: N802
        self.generic_visit(node)
        match node.node:
            case nodes.Getattr(node=owner, attr=name) | nodes.Getitem(node=owner, arg=nodes.Const(value=str(name))):
                node.node = _through("_method", owner, nodes.Const(name))
        return node


def _through(name: str, value: nodes.Node, *arguments: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(value, name, list(arguments), [], None, None, lineno=value.lineno)


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"+", "*", "**", "%"})

    def __init__(self) -> None:
        super().__init__(undefined=_Undefined, keep_trailing_newline=True, optimized=False)
        del self.globals["lipsum"]
        self.filters = {name: _bounded_filter(name, function) for name, function in self.filters.items()}
        self.filters.update(_sized=_sized, _stepped=_stepped, _method=super().getattr)
        self.policies["json.dumps_kwargs"] = {"ensure_ascii": False}

    def compile_bounded(self, source: str | nodes.Node) -> Template:
        tree = _Metering().visit(_MethodCalls().visit(self.parse(source) if isinstance(source, str) else source))
        tree.set_environment(self)
        # Jinja2 works constant output out while it compiles.
        _budget.set(_Budget())
        return self.from_string(tree)

    def render_bounded(self, template: Template, variables: Mapping[str, Any]) -> str:
        _budget.set(_Budget())
        pieces, length = [], 0
        for piece in template.generate(variables):
            length += len(piece)
            _require_size(length)
            pieces.append(piece)
        return "".join(pieces)

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        found = super().getitem(obj, argument)
        is_method = isinstance(found, BuiltinMethodType | MethodType | FunctionType)
        return self.undefined(obj=obj, name=argument) if is_method else found

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        _spend(steps=1)
        method = getattr(function, "__wrapped__", function)
        if isinstance(subject := getattr(method, "__self__", None), str | bytes | int):
            args = tuple(list(_stepped(arg)) if isinstance(arg, Iterator) else arg for arg in args)
            _check_growth(method.__name__, subject, [*args, *kwargs.values()])
        return _sized(super().call(context, function, *args, **kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            bits = {"*": left.bit_length() + right.bit_length(), "**": (left.bit_length() - 1) * right}
            if bits.get(operator, 0) > _NUMBER_BITS:
                raise SecurityError(f"a number in it grows past the limit of {_NUMBER_BITS:,} bits")
        elif operator == "*" and (isinstance(left, int) or isinstance(right, int)):
            count, repeated = (left, right) if isinstance(left, int) else (right, left)
            _require_size(count * _size(repeated) if isinstance(repeated, Sized) else 0)
        elif operator == "%":
            _check_format(left, right)
        return _sized(super().call_binop(context, operator, left, right))
