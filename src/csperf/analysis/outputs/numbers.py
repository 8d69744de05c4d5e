"""Numbers as programs print them, and when two of them agree."""

import decimal
import functools
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from csperf.model.criteria import OutputRules

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]

# Fortran drops the letter of a three-digit exponent. `12e45` is more likely a hash than a number.
NUMBER = (
    rb"[-+]?(?:0[xX][0-9a-fA-F]\.?[0-9a-fA-F]*[pP][-+]?\d{1,4}"
    rb"|\d?\.\d{4,}[-+][1-3]\d\d(?![\d.])"
    rb"|(?:\d+\.\d*|\.\d+)(?:[eEdDqQ][-+]?\d{1,4})?"
    rb"|[1-9][eE]\d{1,3}|\d+(?:[eE][-+]\d{1,4})?"
    rb"|(?i:nan(?:\(\w*\))?|inf(?:inity)?))"
)
ZEROED = bytes.maketrans(b"123456789", b"0" * 9)

_NUMBER = re.compile(NUMBER)
_ALL_ZEROED = bytes(code if code == ord(",") else ord("0") for code in range(256))
_AS_E = bytes.maketrans(b"EdDqQ", b"eeeee")
_BARE_EXPONENT = re.compile(rb"(?<=\d)(?=[-+])")
_EXACT = decimal.Context(Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN, traps=[])
_JSON_NUMBERS = msgspec.json.Decoder(list[float])
_LAST_PLACE_SHARE = 1e-3
# Beyond these, a float cannot tell two numbers apart.
_LONGEST_FLOAT, _LARGEST_WHOLE = 25, 2.0**53
# No hardware type has this many decimals, so they are the answer.
_MOST_ROUNDED_DECIMALS = 40
_ROUNDING = 1 + 1e-9


def exact_value(token: bytes) -> Decimal | None:
    if not _NUMBER.fullmatch(token):
        return None
    lower = token.lower()
    if b"n" in lower:
        return Decimal("nan" if b"a" in lower else lower.decode())
    if b"x" in lower:
        try:
            return Decimal(float.fromhex(lower.decode()))
        except OverflowError:
            return None
    return Decimal(_BARE_EXPONENT.sub(b"e", token.translate(_AS_E)).decode())


def allowed_error(rules: OutputRules, size: Floats, is_whole: Flags | bool) -> Floats:
    """`size` is that of the baseline's numbers."""
    atol = np.where(is_whole, rules.atol * rules.atol_given, rules.atol)
    rtol = np.where(is_whole, rules.rtol * rules.rtol_given, rules.rtol)
    allowed: Floats = (atol + rtol * size) * _ROUNDING
    return allowed


class TokenTable:
    """A table with a row for each version of an output, and a column for each place in it."""

    def __init__(self, rows: Sequence[Sequence[bytes]] | NDArray[Any], rules: OutputRules) -> None:
        self._rules = rules
        self.cells: NDArray[Any] = np.asarray(rows, dtype=object)
        tokens = self.cells.ravel().tolist()
        listed = b",".join(tokens)
        values, is_number = _read(tokens, listed)
        self._has_long = _has_long(listed)
        self.values = values.reshape(self.cells.shape)
        self.is_number = is_number.reshape(self.cells.shape)

    def compare(self, reference: int, rows: slice) -> tuple[Flags, Floats]:
        """Where the rows disagree with one, and each number's distance from it."""
        apart: Flags = self.cells[rows] != self.cells[reference]
        distances = np.zeros(apart.shape)
        at = np.nonzero(apart & self.is_number[rows] & self.is_number[reference])
        if len(at[0]):
            ours = self.cells[reference][at[1]], self.values[reference][at[1]]
            theirs = self.cells[rows][at], self.values[rows][at]
            apart[at], distances[at] = self._compare_numbers(*ours, *theirs)
        return apart, distances

    def _compare_numbers(
        self, ours: NDArray[Any], first: Floats, theirs: NDArray[Any], second: Floats
    ) -> tuple[Flags, Floats]:
        rules, size = self._rules, np.abs(first)
        distance = np.abs(second - first)
        distance[(first == second) | (np.isnan(first) & np.isnan(second))] = 0
        is_long = np.isinf(first)
        if self._has_long:
            is_long |= np.maximum(_lengths(ours), _lengths(theirs)) > _LONGEST_FLOAT
        is_integral = (first == np.floor(first)) & (second == np.floor(second))
        is_whole = np.zeros(len(first), bool)
        if len(at := np.flatnonzero(is_integral | is_long)):
            one, other = _decimals(ours[at]), _decimals(theirs[at])
            is_plain = ~(_has_exponent(ours[at]) | _has_exponent(theirs[at]))
            is_count = is_integral[at] & is_plain & (np.minimum(one, other) == 0)
            is_whole[at] = is_count | (np.minimum(one, other) > _MOST_ROUNDED_DECIMALS)
        allowed = allowed_error(rules, np.nan_to_num(size, posinf=0), is_whole)
        apart = ~(distance <= allowed)
        for place in np.flatnonzero(is_long | (is_whole & (size >= _LARGEST_WHOLE))):
            apart[place], distance[place] = self._compare_exactly(
                ours[place], theirs[place], bool(is_whole[place])
            )
        if not (rules.rtol_given or rules.atol_given):
            smaller = np.minimum(size, np.abs(second)) * _LAST_PLACE_SHARE / _ROUNDING
            at = np.flatnonzero(apart & ~is_whole & (distance < smaller))
            coarse, fine = np.sort([_last_place(ours[at]), _last_place(theirs[at])], axis=0)[::-1]
            # With fewer decimals, one must be the other rounded.
            unit = np.where(coarse == fine, coarse, coarse / 2 + fine)
            apart[at] = ~((distance[at] <= unit * (1 + 1e-6)) & (coarse < smaller[at]))
        return apart, distance

    def _compare_exactly(self, ours: bytes, theirs: bytes, is_whole: bool) -> tuple[bool, float]:
        first, second, rules = exact_value(ours), exact_value(theirs), self._rules
        if first is None or second is None or not (first.is_finite() and second.is_finite()):
            is_same = str(first) == str(second) and first is not None
            return not is_same, 0.0 if is_same else np.nan
        with decimal.localcontext(_EXACT):
            atol = rules.atol * (rules.atol_given or not is_whole)
            rtol = rules.rtol * (rules.rtol_given or not is_whole)
            distance = abs(second - first)
            return distance > Decimal(atol) + Decimal(rtol) * abs(first), float(distance)


def count_tolerated(lists: Sequence[bytes], rules: OutputRules) -> int | None:
    """The quick way for equally long lists of plain decimals, with commas between them.

    Counts those that differ from the first list's. None unless all are within the tolerance.
    """
    first = _plain_values(lists[0])
    if first is None or any(map(_has_long, lists)) or not (abs(first) < _LARGEST_WHOLE).all():
        return None
    # Two whole numbers have a rule of their own, so any that differ are left to `Tokens`.
    allowed, is_integral = allowed_error(rules, np.abs(first), False), first == np.floor(first)
    is_tolerated = np.zeros(len(first), bool)
    for other in map(_plain_values, lists[1:]):
        if other is None or len(other) != len(first):
            return None
        is_whole = is_integral & (other == np.floor(other))
        if not (np.abs(other - first) <= np.where(is_whole, 0, allowed)).all():
            return None
        is_tolerated |= other != first
    return int(np.count_nonzero(is_tolerated))


def _has_long(listed: bytes) -> bool:
    return b"0" * (_LONGEST_FLOAT + 1) in listed.translate(_ALL_ZEROED)


def _plain_values(listed: bytes) -> Floats | None:
    if letters := listed.translate(None, b"0123456789.+-,"):
        listed = listed.translate(_AS_E)
        if len(letters) != listed.count(b"e+") + listed.count(b"e-"):
            return None
    try:  # several times quicker than float(), but it takes only JSON's spellings
        numbers = _JSON_NUMBERS.decode(b"[%s]" % listed)
    except msgspec.DecodeError:
        try:
            numbers = list(map(float, listed.split(b",")))
        except ValueError:
            return None
    return np.fromiter(numbers, float, len(numbers))


def _read(tokens: list[bytes], listed: bytes) -> tuple[Floats, Flags]:
    """`listed` has the tokens with commas between them."""
    if (plain := _plain_values(listed)) is not None and len(plain) == len(tokens):
        return plain, np.ones(len(tokens), bool)
    read = [exact_value(token) for token in tokens]
    values = np.array([np.nan if value is None else float(value) for value in read])
    return values, np.array([value is not None for value in read], bool)


def _lengths(tokens: NDArray[Any]) -> NDArray[np.int64]:
    return np.fromiter(map(len, tokens.tolist()), np.int64, len(tokens))


def _forms(tokens: NDArray[Any]) -> list[bytes]:
    """With every digit a zero, millions of numbers have a few forms."""
    return b" ".join(tokens.tolist()).translate(ZEROED).translate(_AS_E).split()


def _decimals(tokens: NDArray[Any]) -> NDArray[np.int64]:
    return np.fromiter(map(_decimals_of, _forms(tokens)), np.int64, len(tokens))


@functools.lru_cache(4096)
def _decimals_of(form: bytes) -> int:
    fraction = form.partition(b".")[2]
    return len(fraction) - len(fraction.lstrip(b"0"))


def _has_exponent(tokens: NDArray[Any]) -> Flags:
    return np.fromiter(map(_has_exponent_of, _forms(tokens)), bool, len(tokens))


@functools.lru_cache(4096)
def _has_exponent_of(form: bytes) -> bool:
    return bool(form.lstrip(b"+-").strip(b"0."))


def _last_place(tokens: NDArray[Any]) -> Floats:
    """The value of a unit in each one's last decimal place; infinite if it has none."""
    decimals = _decimals(tokens)
    powers = -decimals.astype(float)
    for at in np.flatnonzero(_has_exponent(tokens)):
        value = exact_value(tokens[at])
        powers[at] = value.as_tuple().exponent if value and value.is_finite() else -np.inf
    return np.where(decimals > 0, 10.0**powers, np.inf)
