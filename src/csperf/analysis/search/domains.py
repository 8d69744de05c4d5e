"""The values of one axis in ascending order. The search knows a value by its position there."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from csperf.analysis.search.intervals import Floats, Interval, apply, interval_of
from csperf.model.expression_syntax import exact, value_of
from csperf.model.ranges import Steps

Positions = NDArray[np.int64]

# With more values than this, a move goes to only some of the others.
_FEW_VALUES = 32


class ListedDomain:
    def __init__(self, values: Sequence[str]) -> None:
        read = {text: value_of(text) for text in values}
        intervals = {text: interval_of(value) for text, value in read.items()}
        texts = [text for text, value in read.items() if isinstance(value, str)]
        self.values: Sequence[str] = [
            *sorted((t for t, value in read.items() if not isinstance(value, str)), key=value_of),
            *sorted(texts, key=intervals.__getitem__),
        ]
        self._positions = {text: at for at, text in enumerate(self.values)}
        self._low, self._high = np.array([intervals[text] for text in self.values]).T
        self.is_numeric = not texts and not np.isnan(self._low).any()

    def position(self, text: str) -> int | None:
        return self._positions.get(text)

    def bounds(self, first: Positions, last: Positions) -> Interval:
        """Of the values between two positions."""
        return Interval(self._low[first], self._high[last])

    def numbers(self, positions: Positions) -> Floats:
        return np.asarray(self._low[positions])

    def near(self, numbers: Floats) -> Positions:
        return np.minimum(np.searchsorted(self._high, numbers), len(self.values) - 1)


class SteppedDomain:
    """A range that is too long to list."""

    is_numeric = True

    def __init__(self, steps: Steps) -> None:
        self.values = steps.ascending()
        self._first, self._step = (
            interval_of(exact(Fraction(number))) for number in (self.values.first, self.values.step)
        )

    def position(self, text: str) -> int | None:
        return self.values.position(text)

    def bounds(self, first: Positions, last: Positions) -> Interval:
        return apply("+", self._first, apply("*", self._step, Interval(first * 1.0, last * 1.0)))

    def numbers(self, positions: Positions) -> Floats:
        return np.asarray(self._first.low + self._step.low * positions)

    def near(self, numbers: Floats) -> Positions:
        steps = np.rint((numbers - self._first.low) / self._step.low)
        return np.asarray(np.clip(steps, 0, len(self.values) - 1), dtype=np.int64)


Domain = ListedDomain | SteppedDomain


def domain_of(values: Sequence[str]) -> Domain:
    return SteppedDomain(values) if isinstance(values, Steps) else ListedDomain(values)


def moves(domain: Domain, position: int, random: np.random.Generator) -> Positions:
    """Other positions to try. On a long axis: some at every distance, and round numbers."""
    size = len(domain.values)
    if size <= _FEW_VALUES:
        return np.delete(np.arange(size), position)
    distances = np.rint(size ** random.random(_FEW_VALUES // 4)).astype(np.int64)
    found = [position + sign * np.append(distances, 1) for sign in (-1, 1)]
    if domain.is_numeric:
        number = domain.numbers(np.array([position]))
        units = 2.0 ** np.floor(np.log2(max(abs(number[0]), 1)) + np.arange(-5, 3))
        rounded = [function(number / units) * units for function in (np.floor, np.ceil)]
        found.append(domain.near(np.concatenate([number / 2, number * 2, *rounded])))
    return np.setdiff1d(np.clip(np.concatenate(found), 0, size - 1), [position])
