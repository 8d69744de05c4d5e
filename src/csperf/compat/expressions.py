"""Works out the expressions of a derived-config. They are parsed, and never run as code."""

import ast
import itertools
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

_LONGEST = 2000
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


def evaluate(expression: str, symbols: Mapping[str, float]) -> float:
    """A truth value comes out as 1 or 0. Raises ValueError with the reason."""
    if len(expression) > _LONGEST:
        raise ValueError(f"it is longer than {_LONGEST} characters")
    try:
        value = _value(ast.parse(" ".join(expression.split()), mode="eval").body, symbols)
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError("it is not a valid expression") from None
    except ZeroDivisionError:
        raise ValueError("division by zero") from None
    except OverflowError:
        value = math.inf
    if not math.isfinite(value):
        raise ValueError("the result is not finite")
    return value


def _value(node: ast.expr, symbols: Mapping[str, float]) -> float:
    def apply(operation: ast.AST, *operands: ast.expr) -> float:
        if type(operation) not in _OPERATORS:
            raise ValueError(f"unsupported operator: {type(operation).__name__}")
        return float(
            _OPERATORS[type(operation)](*(_value(operand, symbols) for operand in operands))
        )

    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.Name(id=name):
            if name not in symbols:
                raise ValueError(f"unknown symbol: {name}")
            return float(symbols[name])
        case ast.UnaryOp():
            return apply(node.op, node.operand)
        case ast.BinOp():
            return apply(node.op, node.left, node.right)
        case ast.BoolOp():
            combine = all if isinstance(node.op, ast.And) else any
            return float(combine(_value(part, symbols) for part in node.values))
        case ast.Compare():
            operands = itertools.pairwise([node.left, *node.comparators])
            return float(
                all(apply(test, *both) for test, both in zip(node.ops, operands, strict=True))
            )
    raise ValueError(f"unsupported syntax: {type(node).__name__}")
