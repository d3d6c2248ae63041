"""Exact arithmetic for the model."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from simpleeval import InvalidExpression, SimpleEval

from deepnode import BuildContext, Look, NodeSpec, TrustedToolConfig

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

_LONGEST_EXPRESSION = 2000
_LARGEST_BITS = 10_000
_MATH = ("sqrt", "exp", "log", "log10", "log2", "sin", "cos", "tan", "asin", "acos", "atan", "floor", "ceil")


def _power(base: float, exponent: float) -> Any:
    if abs(base) > 1 and exponent * math.log2(abs(base)) > _LARGEST_BITS:
        raise OverflowError("the result is too large")
    return base**exponent


def _round(number: float, digits: int = 0) -> float:
    return round(number, max(-400, min(digits, 400)))


_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS = {name: getattr(math, name) for name in _MATH} | {
    "abs": abs,
    "min": min,
    "max": max,
    "round": _round,
    "pow": _power,
}


def calculate(expression: str) -> str:
    if len(expression) > _LONGEST_EXPRESSION:
        raise ValueError(f"the expression is longer than {_LONGEST_EXPRESSION} characters")
    # Models write powers with ^, which Python reads as XOR, at another precedence.
    source = expression.strip().replace("^", "**").replace("\N{MULTIPLICATION SIGN}", "*").replace("÷", "/")
    try:
        for node in ast.walk(ast.parse(source, mode="eval")):
            is_text = isinstance(node, ast.Constant) and not isinstance(node.value, int | float)
            if is_text or isinstance(node, ast.Attribute):
                raise ValueError("only numbers, operators and functions are allowed")
        result = SimpleEval(_OPERATORS, _FUNCTIONS, {"pi": math.pi, "e": math.e}).eval(source)
        if not isinstance(result, int | float) or (isinstance(result, float) and not math.isfinite(result)):
            raise ValueError("the result is not a finite real number")
        return str(result) if isinstance(result, int) else f"{result:.15g}"
    except (InvalidExpression, SyntaxError, ArithmeticError, TypeError, RecursionError) as error:
        raise ValueError(f"cannot calculate this: {error}") from None


def _build(_config: TrustedToolConfig, _context: BuildContext) -> BaseTool:
    from langchain_core.tools import StructuredTool

    return StructuredTool.from_function(
        calculate,
        name="calculator",
        description="Works out an arithmetic expression, such as (17.5 * 12) ** 2 / 3. "
        f"Knows + - * / // % **, pi, e, and {', '.join(_FUNCTIONS)}.",
        metadata={"read_only": True},
    )


SPEC = NodeSpec(
    type="calculator",
    kind="tool",
    title="Calculator",
    description="Lets the agent do arithmetic.",
    config=TrustedToolConfig,
    build=_build,
    tool_names=lambda _config: ["calculator"],
    look=Look(color="#10b981", icon="calculator"),
)
