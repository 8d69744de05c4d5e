"""Works out expressions over the axes' names, in exact arithmetic.

A name is an axis's, whole or short, with or without braces: define.TILE, TILE or {TILE}.
Each function raises ValueError with the reason.
"""

import math
import operator
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from csperf.model.expression_syntax import (
    TOKEN,
    Constant,
    Name,
    Node,
    Number,
    Operation,
    Value,
    exact,
    parse_tree,
    value_of,
)

Evaluator = Callable[[Any], Value]

_MOST_BITS = 1024


class UndefinedError(ValueError):
    """It has no value for these numbers, as when it divides by zero."""


def short_name(axis: str) -> str:
    return axis.rpartition(".")[2]


def axis_named(name: str, axes: Collection[str]) -> str:
    found = _axes_named(name, axes)
    if len(found) > 1:
        raise ValueError(f"{name} could be {' or '.join(found)}; write the whole name")
    if not found and axes:
        known = ", ".join(dict.fromkeys(map(short_name, axes)))
        raise ValueError(f"{name} is not one of the names {known}; text goes in quotes")
    if not found:
        raise ValueError(f"{name} is not a number, nor the name of an axis that is varied")
    return found[0]


def _axes_named(name: str, axes: Collection[str]) -> list[str]:
    return [name] if name in axes else [axis for axis in axes if short_name(axis) == name]


def nodes_of(tree: Node) -> Iterator[Node]:
    yield tree
    for operand in tree.operands if isinstance(tree, Operation) else ():
        yield from nodes_of(operand)


def names_in(text: str) -> list[str]:
    """As they are written, without braces. It also checks the syntax."""
    return list(dict.fromkeys(n.name for n in nodes_of(parse_tree(text)) if isinstance(n, Name)))


def evaluate(text: str, values: Mapping[str, str | Number] | None = None) -> Value:
    """`values` are by axis. A test gives 1 or 0."""
    known = {k: value_of(v) if isinstance(v, str) else v for k, v in (values or {}).items()}
    result = compiled(parse_tree(text), lambda name: axis_named(name, known))(known)
    return int(result) if isinstance(result, bool) else result


def number(text: str, values: Mapping[str, str | Number] | None = None) -> Number:
    return _number(evaluate(text, values))


def filled(text: str, values: Mapping[str, str], quote: Callable[[str], str] = str) -> str:
    """For text that is no expression: only a name in braces gets its value."""

    def value(found: re.Match[str]) -> str:
        is_known = _axes_named(found[1], values)
        return quote(values[axis_named(found[1], values)]) if is_known else found[0]

    return re.sub(r"\{([\w.]+)\}", value, text)


def substituted(text: str, values: Mapping[str, str]) -> str:
    """Writes the axes' values in place of their names. Other names stay."""

    def value(token: re.Match[str]) -> str:
        name = token[0].strip("{}")
        if not token["name"] or not _axes_named(name, values):
            return token[0]
        # Without braces, the M of 2M is a part of a word. Its value would make a longer number.
        neighbours = text[: token.start()][-1:] + text[token.end() :][:1]
        if name == token[0] and re.search(r"[\w.{}]", neighbours):
            return token[0]
        given = values[axis_named(name, values)]
        before, after = text[: token.start()].rstrip()[-1:], text[token.end() :].lstrip()[:1]
        # A {NAME} may also be a part of a number, or several dimensions.
        if {before, after}.isdisjoint("+-*/%<>=!&|") and not re.search(r"\b(if|in)\b", text):
            return given
        if not isinstance(value_of(given), str):
            return f"({given})" if given[0] in "+-" else given
        try:
            return f"({number(given)})"
        except ValueError:
            return f"'{given}'" if '"' in given else f'"{given}"'

    return TOKEN.sub(value, text)


def compiled(tree: Node, key_of: Callable[[str], Any]) -> Evaluator:
    """A function of the values, which it looks up by the key of each name."""
    if isinstance(tree, Constant):
        constant = tree.value
        return lambda values: constant
    if isinstance(tree, Name):
        return operator.itemgetter(key_of(tree.name))
    parts = [compiled(operand, key_of) for operand in tree.operands]
    match tree.operator, parts:
        case "and", _:
            return lambda values: all(_number(part(values)) for part in parts)
        case "or", _:
            return lambda values: any(_number(part(values)) for part in parts)
        case "if", [test, then, otherwise]:
            return lambda values: (then if _number(test(values)) else otherwise)(values)
        case "==", [left, right]:
            return lambda values: left(values) == right(values)
        case "!=", [left, right]:
            return lambda values: left(values) != right(values)
    function = OPERATIONS[tree.operator]
    if len(parts) == 2:
        left, right = parts
        return lambda values: function(_number(left(values)), _number(right(values)))
    return lambda values: function(*(_number(part(values)) for part in parts))


def _number(value: Value) -> Number:
    if isinstance(value, str):
        raise ValueError(f"{value!r} is text, which only ==, != and `in` can take")
    return value


def _divisor(value: Number) -> Number:
    if not value:
        raise UndefinedError("it divides by zero")
    return value


def _divide(top: Number, bottom: Number) -> Number:
    whole, rest = divmod(top, _divisor(bottom))
    return Fraction(top, bottom) if rest else whole


def _power(base: Number, exponent: Number) -> Number:
    bits = max(abs(base.numerator), base.denominator).bit_length() - 1
    if bits * max(exponent, -exponent) > _MOST_BITS:
        raise UndefinedError("a power is too large")
    if exponent.denominator != 1:
        return _rounded(math.pow, base, exponent)
    power = Fraction(base) ** abs(exponent.numerator)
    return exact(power) if exponent >= 0 else _divide(1, power)


def _rounded(function: Callable[..., float], *numbers: Number) -> Number:
    try:
        return exact(Fraction(function(*numbers)))
    except (ValueError, OverflowError):
        raise UndefinedError("a root or a logarithm has no value") from None


def _whole(*numbers: Number) -> Iterable[int]:
    if any(each.denominator != 1 for each in numbers):
        raise UndefinedError("&, |, << and >> take whole numbers")
    return (each.numerator for each in numbers)


OPERATIONS: dict[str, Callable[..., Number]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "**": _power,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "not": operator.not_,
    "abs": abs,
    "ceil": math.ceil,
    "floor": math.floor,
    "min": min,
    "max": max,
    "//": lambda top, bottom: top // _divisor(bottom),
    "%": lambda top, bottom: top % _divisor(bottom),
    "<<": lambda bits, count: math.floor(math.prod(_whole(bits)) * _power(2, *_whole(count))),
    ">>": lambda bits, count: math.prod(_whole(bits)) // _power(2, *_whole(count)),
    "&": lambda left, right: operator.and_(*_whole(left, right)),
    "|": lambda left, right: operator.or_(*_whole(left, right)),
    "log2": lambda value: _rounded(math.log2, value),
    "sqrt": lambda value: _rounded(math.sqrt, value),
    "round_up": lambda value, step: value + -value % _divisor(step),
}
