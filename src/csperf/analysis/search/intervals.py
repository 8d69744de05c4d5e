"""Bounds an expression over many boxes of configurations at once, by interval arithmetic.

The bounds always hold the exact value. They are NaN where it may have none, or is not known.
"""

import functools
import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csperf.model.expression_syntax import Constant, Name, Node, Value

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

# Whole numbers below this are exact as floats.
_EXACT = 2.0**53
# Texts are numbered from here on, so that one range of floats can hold an axis of both kinds.
_TEXT = 1e300
_SLACK = 2.0**-48


class Interval(NamedTuple):
    low: Any
    high: Any

    def is_true(self) -> Any:
        return ((self.low > 0) | (self.high < 0)) & (self.high < _TEXT)

    def is_false(self) -> Any:
        return (self.low == 0) & (self.high == 0)


def interval_of(value: Value) -> Interval:
    if isinstance(value, str):
        digest = hashlib.sha256(value.encode(errors="surrogatepass")).digest()
        code = np.float64(_TEXT * (2 + int.from_bytes(digest[:8]) / 2**48))
        return Interval(code, code)
    number = np.float64(value if -_TEXT < 2 * value < _TEXT else np.nan)
    return _widened(number, number, value.denominator == 1)


def bounds(tree: Node, of_axis: Callable[[str], Interval]) -> Interval:
    if isinstance(tree, Constant):
        return interval_of(tree.value)
    if isinstance(tree, Name):
        return of_axis(tree.name)
    with np.errstate(all="ignore"):
        return apply(tree.operator, *(bounds(operand, of_axis) for operand in tree.operands))


def apply(operator: str, *operands: Interval) -> Interval:
    if operator == "if":
        return _choice(*operands)
    if operator not in ("==", "!="):
        operands = tuple(_only(each, each.high < _TEXT) for each in operands)
    if operator in ("and", "or"):
        # From the right, since an operand that is never reached need have no value.
        result = _truth(operator == "and", operator == "or")
        for test in reversed(operands):
            decided = _truth(operator == "or", operator == "and")
            result = _choice(test, *((result, decided) if operator == "and" else (decided, result)))
        return result
    known = functools.reduce(np.logical_and, (each.low <= each.high for each in operands))
    result = _RULES[operator](*operands)
    return _only(result, known & (np.abs(result.low) < _TEXT) & (np.abs(result.high) < _TEXT))


def _only(interval: Interval, where: Any) -> Interval:
    if np.all(where):
        return interval
    return Interval(np.where(where, interval.low, np.nan), np.where(where, interval.high, np.nan))


def _truth(surely: Any, never: Any) -> Interval:
    return Interval(np.where(surely, 1.0, 0.0), np.where(never, 0.0, 1.0))


def _choice(test: Interval, then: Interval, otherwise: Interval) -> Interval:
    def end(pick: Any, first: Any, second: Any) -> Any:
        either = np.where(test.is_false(), second, pick(first, second))
        return np.where(test.is_true(), first, either)

    low, high = end(np.minimum, then.low, otherwise.low), end(np.maximum, then.high, otherwise.high)
    return _only(Interval(low, high), test.high < _TEXT)


def _widened(low: Any, high: Any, is_exact: Any) -> Interval:
    """Allows for rounding, except in whole numbers that a float holds."""
    is_exact = is_exact & (np.abs(low) < _EXACT) & (np.abs(high) < _EXACT)
    if np.all(is_exact):
        return Interval(low, high)
    low_slack, high_slack = (np.where(is_exact, 0, abs(x) * _SLACK + 1e-300) for x in (low, high))
    return Interval(low - low_slack, high + high_slack)


def _are_whole(*intervals: Interval) -> Any:
    ends = (end for interval in intervals for end in interval)
    return functools.reduce(np.logical_and, ((e == np.floor(e)) & (abs(e) < _EXACT) for e in ends))


def _are_points(*intervals: Interval) -> Any:
    return functools.reduce(np.logical_and, (each.low == each.high for each in intervals))


def _corners(function: Any, left: Interval, right: Interval, is_exact: Any = True) -> Interval:
    """For a function that is monotonic in each operand."""
    corners = [function(one, other) for one in left for other in right]
    low, high = functools.reduce(np.minimum, corners), functools.reduce(np.maximum, corners)
    return _widened(low, high, is_exact & _are_whole(left, right))


def _divide(top: Interval, bottom: Interval) -> Interval:
    divides = _are_points(top, bottom) & (top.low % bottom.low == 0)
    return _only(_corners(np.divide, top, bottom, divides), bottom.is_true())


def _floor_divide(top: Interval, bottom: Interval) -> Interval:
    return Interval(*np.floor(np.broadcast_arrays(*_divide(top, bottom))))


def _modulo(top: Interval, bottom: Interval) -> Interval:
    quotient = _floor_divide(top, bottom)
    rest = _corners(np.subtract, top, _corners(np.multiply, quotient, bottom))
    low = np.maximum(rest.low, np.minimum(bottom.low, 0))
    return Interval(low, np.minimum(rest.high, np.maximum(bottom.high, 0)))


def _power(base: Interval, exponent: Interval) -> Interval:
    power = _corners(np.power, base, exponent, False)
    whole = Interval(np.ceil(power.low), np.floor(power.high))
    is_whole = _are_points(base, exponent) & _are_whole(base, exponent) & (exponent.low >= 0)
    power = Interval(*(np.where(is_whole, *ends) for ends in zip(whole, power, strict=True)))
    return _only(power, (base.low > 0) & (power.low > 1e-290))


def _bitwise(function: Any, left: Interval, right: Interval) -> Interval:
    known = _are_points(left, right) & _are_whole(left, right)
    value = function(*(np.where(known, each.low, 0).astype(np.int64) for each in (left, right)))
    return _only(Interval(value * 1.0, value * 1.0), known)


def _shift(function: Any, bits: Interval, count: Interval) -> Interval:
    known = _are_points(bits, count) & _are_whole(bits, count) & (count.low >= 0)
    return _only(function(bits, _power(interval_of(2), count)), known)


def _equal(left: Interval, right: Interval) -> Interval:
    apart = (left.high < right.low) | (right.high < left.low)
    return _truth(_are_points(left, right) & ~apart, apart)


def _negation(test: Interval) -> Interval:
    return _truth(test.is_false(), test.is_true())


def _each_end(function: Any, *operands: Interval) -> Interval:
    return Interval(*(functools.reduce(function, ends) for ends in zip(*operands, strict=True)))


def _round_up(value: Interval, step: Interval) -> Interval:
    return apply("*", apply("ceil", _divide(value, step)), step)


_RULES: dict[str, Callable[..., Interval]] = {
    "+": functools.partial(_corners, np.add),
    "-": functools.partial(_corners, np.subtract),
    "*": functools.partial(_corners, np.multiply),
    "/": _divide,
    "//": _floor_divide,
    "%": _modulo,
    "**": _power,
    "<<": functools.partial(_shift, functools.partial(_corners, np.multiply)),
    ">>": functools.partial(_shift, _floor_divide),
    "&": functools.partial(_bitwise, np.bitwise_and),
    "|": functools.partial(_bitwise, np.bitwise_or),
    "<": lambda a, b: _truth(a.high < b.low, a.low >= b.high),
    "<=": lambda a, b: _truth(a.high <= b.low, a.low > b.high),
    ">": lambda a, b: _RULES["<"](b, a),
    ">=": lambda a, b: _RULES["<="](b, a),
    "==": _equal,
    "!=": lambda a, b: _negation(_equal(a, b)),
    "not": _negation,
    "min": functools.partial(_each_end, np.minimum),
    "max": functools.partial(_each_end, np.maximum),
    "abs": lambda a: Interval(
        np.maximum(np.maximum(a.low, -a.high), 0), np.maximum(-a.low, a.high)
    ),
    "ceil": lambda a: Interval(np.ceil(a.low), np.ceil(a.high)),
    "floor": lambda a: Interval(np.floor(a.low), np.floor(a.high)),
    "log2": lambda a: _widened(np.log2(a.low) - _SLACK, np.log2(a.high) + _SLACK, False),
    "sqrt": lambda a: _widened(np.sqrt(a.low), np.sqrt(a.high), False),
    "round_up": _round_up,
}
