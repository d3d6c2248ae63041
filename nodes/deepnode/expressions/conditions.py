"""A condition is an expression without braces, such as `args.amount <= 20`."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from jinja2 import Template, TemplateSyntaxError, nodes
from jinja2.parser import Parser
from jinja2.visitor import NodeTransformer

from deepnode.expressions.limits import Sandbox

_sandbox = Sandbox()


class _AsKeys(NodeTransformer):
    """`args.amount` becomes `args["amount"]`, so that whatever reads a condition has one form to know."""

    def visit_Getattr(self, node: nodes.Getattr) -> nodes.Node:  # noqa: N802
        return nodes.Getitem(self.visit(node.node), nodes.Const(node.attr), node.ctx, lineno=node.lineno)


def parsed(source: str) -> nodes.Expr:
    bare = source.strip()
    if bare.startswith("{{") and bare.endswith("}}"):
        bare = bare[2:-2]
    parser = Parser(_sandbox, bare, state="variable")
    expression = parser.parse_expression()
    if not parser.stream.eos:
        raise TemplateSyntaxError(f"'{parser.stream.current.value}' is not expected there", 1)
    found: nodes.Expr = _AsKeys().visit(expression)
    return found


@lru_cache(maxsize=512)
def _compiled(source: str) -> Template:
    mark = nodes.CondExpr(parsed(source), nodes.Const("1"), nodes.Const(""))
    return _sandbox.compile_bounded(nodes.Template([nodes.Output([mark])]).set_lineno(1))


def fields_read(source: str) -> set[tuple[str, str]]:
    """Each name with the field that is read from it, or with "". Raises a ValueError for a mistake."""
    try:
        _compiled(source)
    except TemplateSyntaxError as error:
        raise ValueError(str(error.message).rstrip(".")) from None
    except (RecursionError, SyntaxError, MemoryError):
        raise ValueError("it is too large or too deeply nested") from None
    tree = nodes.Output([parsed(source)])
    fields = {
        (item.node.name, str(item.arg.value))
        for item in tree.find_all(nodes.Getitem)
        if isinstance(item.node, nodes.Name) and isinstance(item.arg, nodes.Const)
    }
    return fields | {(name.name, "") for name in tree.find_all(nodes.Name)}


def holds(source: str, variables: Mapping[str, Any]) -> bool | None:
    """None if it cannot be evaluated."""
    try:
        return bool(_sandbox.render_bounded(_compiled(source), variables))
    except Exception:
        return None
