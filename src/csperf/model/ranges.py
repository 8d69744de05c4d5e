"""Reads the values of an axis: words, and ranges such as 16..128:16 or 1..1024:x2."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from typing import TypeVar, overload

from csperf.model.limits import MAX_LISTED_VALUES, MAX_RANGE_VALUES

Item = TypeVar("Item")

_NUMBER = r"[+-]?(?:0|[1-9]\d{0,29})(?:\.\d{1,30})?(?:[eE][+-]?\d{1,2})?"
_RANGE = re.compile(rf"({_NUMBER})(\\*)\.\.({_NUMBER})(?::(.*))?", re.ASCII | re.DOTALL)
_STEP = re.compile(rf"([x*/]?)({_NUMBER})", re.ASCII)


@dataclass(frozen=True)
class Steps(Sequence[str]):
    """Evenly spaced numbers as text. They are worked out on request."""

    first: Decimal
    step: Decimal
    length: int

    def __len__(self) -> int:
        return self.length

    @overload
    def __getitem__(self, at: int) -> str: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[str]: ...
    def __getitem__(self, at: int | slice) -> str | Sequence[str]:
        found = range(self.length)[at]
        if isinstance(found, int):
            number = Fraction(self.first) + Fraction(self.step) * found
            return _text(number, _has_decimals(self.first) or _has_decimals(self.step))
        return [self[each] for each in found]

    def __contains__(self, text: object) -> bool:
        return isinstance(text, str) and self.position(text) is not None

    def __str__(self) -> str:
        return f"{self[0]}..{self[-1]}:{abs(self.step):f}"

    def position(self, text: str) -> int | None:
        if not re.fullmatch(r"-?\d{1,300}(?:\.\d{1,300})?", text, re.ASCII):
            return None
        at = int((Fraction(text) - Fraction(self.first)) / Fraction(self.step))
        return at if 0 <= at < self.length and self[at] == text else None

    def ascending(self) -> "Steps":
        return self if self.step > 0 else Steps(Decimal(self[-1]), -self.step, self.length)


def expand(words: Sequence[str]) -> Sequence[str]:
    """A tuple, unless it is one long range. Raises ValueError with the fix."""
    parts = list(map(_values, words))
    if sum(len(part) for part in parts if isinstance(part, Steps)) <= MAX_LISTED_VALUES:
        return tuple(value for part in parts for value in part)
    if len(parts) > 1:
        raise ValueError(
            f"it lists over {MAX_LISTED_VALUES:,} values; so long a range must be alone on its axis"
        )
    return parts[0]


def as_words(values: Iterable[str]) -> list[str]:
    """What `expand` would turn into these values."""
    if isinstance(values, Steps):
        return [str(values)]
    return [
        value.replace("..", "\\..", 1) if _RANGE.fullmatch(value) else value for value in values
    ]


def product(lists: Sequence[Sequence[Item]]) -> Iterator[tuple[Item, ...]]:
    """As itertools.product, which would first copy each range."""
    if not lists:
        yield ()
    for start in product(lists[:-1]) if lists else ():
        yield from ((*start, item) for item in lists[-1])


def _values(word: str) -> Sequence[str]:
    if not (found := _RANGE.fullmatch(word)):
        return (word,)
    if found[2]:
        return (word.replace("\\", "", 1),)
    first, last = Fraction(found[1]), Fraction(found[3])
    step = _STEP.fullmatch("1" if found[4] is None else found[4])
    if not step or not (size := Fraction(step[2])) or (size < 0 and (step[1] or first < last)):
        raise ValueError(
            f"the step of {word} does not lead to its end; write it like 16..128:16 or 1..64:x2, "
            "or write \\.. for two plain dots"
        )
    if step[1]:
        return _multiples(word, first, last, size, _has_decimals(Decimal(found[1])))
    length = abs(last - first) // abs(size) + 1
    if length > MAX_RANGE_VALUES:
        raise ValueError(f"{word} has over {MAX_RANGE_VALUES:,} values; use a longer step")
    stride = Decimal(step[2]).copy_abs()
    return Steps(Decimal(found[1]), stride if first <= last else stride.copy_negate(), length)


def _multiples(
    word: str, first: Fraction, last: Fraction, factor: Fraction, is_real: bool
) -> list[str]:
    if first <= 0 or last <= 0 or factor == 1:
        raise ValueError(f"{word} multiplies, so its ends must be above 0, and its factor not 1")
    if (factor > 1) != (first < last):
        factor = 1 / factor
    values, value = [], first
    while min(first, last) <= value <= max(first, last):
        values.append(value)
        if Fraction(_text(value, is_real)) != value or len(values) > MAX_LISTED_VALUES:
            raise ValueError(f"the values of {word} have too many digits; list them yourself")
        value *= factor
    is_real = is_real or any(value.denominator != 1 for value in values)
    return [_text(value, is_real) for value in values]


def _has_decimals(number: Decimal) -> bool:
    return "." in f"{number:f}"


def _text(number: Fraction, is_real: bool) -> str:
    """A whole number among fractions keeps its point, or C would divide by it as an integer."""
    if number.denominator == 1:
        return f"{number}.0" if is_real else str(number)
    return f"{Context(prec=300).divide(number.numerator, number.denominator):f}"
