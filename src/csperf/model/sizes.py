"""Reads sizes that may be arithmetic. Each function raises ValueError with the fix."""

import re
from collections.abc import Mapping
from decimal import Decimal

from csperf.model.expression_syntax import Number, value_of
from csperf.model.expressions import names_in, number, substituted
from csperf.model.quantities import parse_count, parse_dimensions

# An x separates dimensions unless it is in a word or a hexadecimal number.
_SEPARATOR = re.compile(
    r"""\{[^{}]*\}|"[^"]*"|'[^']*'|\b0[xX][0-9a-fA-F]+|[(\[\])]|,"""
    r"|[\d.][\d._]*(?:[eE][+-]?\d+)?|(?<=[\d.)}])[xX]|(?<=[\d.)}]\s)[xX](?=\d)|[A-Za-z_]\w*"
)


def parse_size(text: str, least: int = 1) -> int:
    """`4096`, `1e6` or `ceil(1000/16)*16`. It is never rounded."""
    if not isinstance(value_of(text), str) and "x" not in text.lower():
        return parse_count(text, least)
    try:
        value = number(text)
    except ValueError as error:
        raise ValueError(f"{text!r} is not a size: {error}") from None
    if value.denominator != 1:
        raise ValueError(
            f"{text} is {as_decimal(value):.10g}, which is not a whole number; use ceil() or "
            "floor() to round it"
        )
    try:
        return parse_count(str(value), least)
    except ValueError as error:
        raise ValueError(f"{text} is {as_decimal(value):.10g}, and {error}") from None


def as_decimal(value: Number) -> Decimal:
    return Decimal(value.numerator) / value.denominator


def parse_sizes(text: str) -> tuple[int, ...]:
    """One to three sizes: `512,512`, `64x64x8` or `1024/4,max(8,16)`."""
    parts = _dimensions(text)
    return parse_dimensions(",".join(p if p.isdecimal() else str(parse_size(p)) for p in parts))


def sizes_for(template: str, values: Mapping[str, str]) -> tuple[int, ...]:
    """With the axes' values. The x between two dimensions is no name, even if an axis has it."""
    return parse_sizes(",".join(substituted(part, values) for part in _dimensions(template)))


def names_in_sizes(text: str) -> list[str]:
    """The names that must be filled before it can be read."""
    try:
        return [name for part in _dimensions(text) for name in names_in(part)]
    except ValueError:
        return re.findall(r"\{([\w.]+)\}", text)


def _dimensions(text: str) -> list[str]:
    parts, start, depth = [], 0, 0
    for found in _SEPARATOR.finditer(text):
        depth += (found[0] in "([") - (found[0] in ")]")
        follows_a_size = bool(re.search(r"[\d.)}]\s*$", text[: found.start()]))
        if not depth and (found[0] == "," or (found[0] in "xX" and follows_a_size)):
            parts.append(text[start : found.start()].strip())
            start = found.end()
    return [*parts, text[start:].strip()]
