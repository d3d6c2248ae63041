"""A tool's setting that is filled in for each user. Each value is put in by itself, so that it can be escaped."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from jinja2 import Template, meta, nodes

from deepnode.expressions.limits import Sandbox
from deepnode.expressions.rendering import syntax_problem
from deepnode.spec.errors import suggest
from deepnode.spec.tool_settings import SignInNeededError
from deepnode.spec.user import USER_FIELDS, User

_EXAMPLE = "{{ user.claims.sub }}"
_sandbox = Sandbox()


@dataclass(frozen=True)
class _Slot:
    as_json: Template
    claim: str
    """Its name, if the expression is that claim and nothing else."""

    def value_for(self, user: User) -> Any:
        # What is empty is left undefined, so that `'c-' ~ user.claims.id` cannot come out as `c-None`.
        variable = user.as_variable()
        variable["claims"] = {name: value for name, value in user.claims.items() if not _is_empty(value)}
        for name in [name for name in ("name", "chat_id") if not variable[name]]:
            del variable[name]
        try:
            value = json.loads(_sandbox.render_bounded(self.as_json, {"user": variable}))
        except Exception:
            value = None
        if _is_empty(value):
            raise SignInNeededError(is_verified=user.is_verified)
        return value


def _is_empty(value: object) -> bool:
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def _steps(expression: nodes.Node) -> list[str]:
    """`user.claims.sub` as its three names. Empty for anything but such a chain."""
    match expression:
        case nodes.Name(name=name):
            return [name]
        case nodes.Getattr(node=inner, attr=step) | nodes.Getitem(node=inner, arg=nodes.Const(value=str(step))):
            return [*before, step] if (before := _steps(inner)) else []
    return []


def _slot(expression: nodes.Expr) -> _Slot:
    for read in nodes.Output([expression]).find_all((nodes.Getattr, nodes.Getitem)):
        if len(steps := _steps(read)) == 2 and steps[1] not in USER_FIELDS:
            raise ValueError(f"a user has no '{steps[1]}'. {suggest(steps[1], USER_FIELDS)}")
    steps = _steps(expression)
    value = nodes.Getattr(expression, "id", "load") if steps == ["user"] else expression
    tree = nodes.Template([nodes.Output([nodes.Filter(value, "tojson", [], [], None, None)])]).set_lineno(1)
    is_claim = len(steps) == 3 and steps[1] == "claims"
    return _Slot(_sandbox.compile_bounded(tree), steps[2] if is_claim else "")


@lru_cache(maxsize=512)
def _pieces(source: str) -> tuple[str | _Slot, ...]:
    if problem := syntax_problem("", source):
        raise ValueError(problem.message.replace("{{ trigger.text }}", _EXAMPLE))
    tree = _sandbox.parse(source)
    outputs = [part for part in tree.body if isinstance(part, nodes.Output)]
    if len(outputs) < len(tree.body):
        raise ValueError(f"a statement between {{% and %}} is not read here. Write it like {_EXAMPLE}.")
    for name in sorted(meta.find_undeclared_variables(tree) - {"user"}):
        raise ValueError(f"an expression here knows only 'user', and not '{name}'. Write it like {_EXAMPLE}.")
    found = (piece for output in outputs for piece in output.nodes)
    return tuple(piece.data if isinstance(piece, nodes.TemplateData) else _slot(piece) for piece in found)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class UserTemplate:
    """Text with expressions over `user`. A mistake in it raises a ValueError that says what to write."""

    def __init__(self, source: str) -> None:
        self._pieces = _pieces(source)

    @property
    def is_constant(self) -> bool:
        return all(isinstance(piece, str) for piece in self._pieces)

    @property
    def claims(self) -> list[str]:
        """Those that it puts in as they are, and so cannot do without."""
        return [piece.claim for piece in self._pieces if isinstance(piece, _Slot) and piece.claim]

    def with_stand_in(self, stand_in: str) -> str:
        return "".join(piece if isinstance(piece, str) else stand_in for piece in self._pieces)

    def text_for(self, user: User, escape: Callable[[str, str], str] = lambda value, _before: value) -> str:
        """`escape` is given each value, and the text before it. A missing value raises a SignInNeededError."""
        text = ""
        for piece in self._pieces:
            text += piece if isinstance(piece, str) else escape(as_text(piece.value_for(user)), text)
        return text

    def value_for(self, user: User) -> Any:
        """An expression that stands alone keeps its type, such as a number."""
        match self._pieces:
            case [_Slot() as only]:
                return only.value_for(user)
        return self.text_for(user)
