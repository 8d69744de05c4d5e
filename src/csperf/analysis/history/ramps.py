"""Fits a level, a straight rise or fall, and another level."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_MOST_KNOTS = 64


@dataclass(frozen=True)
class Ramp:
    """It leaves the old level at `first`, and has the new one from `last`.

    `misfit` is the sum of the squared residuals. `error` is the deviation of `size` for noise of 1.
    """

    first: int
    last: int
    size: float
    error: float
    misfit: float


def squares(values: Floats) -> float:
    return float(values.var()) * len(values)


def best_ramp(values: Floats) -> Ramp:
    """By least squares, over every pair of knots on a grid."""
    count, centred = len(values), values - values.mean()
    knots = np.unique(np.linspace(0, count - 1, _MOST_KNOTS).round().astype(int))
    start, end = (knots[side] for side in np.triu_indices(len(knots), 1))
    sums, moments = np.cumsum(centred), np.cumsum(centred * np.arange(count))
    length, beyond = end - start, count - 1 - end
    # The regressor is 0 up to `start`, 1 from `end`, and straight between them.
    product = (moments[end] - moments[start] - start * (sums[end] - sums[start])) / length
    product -= sums[end]
    total = (length + 1) / 2 + beyond
    spread = (length + 1) * (2 * length + 1) / (6 * length) + beyond - total**2 / count
    gains = product**2 / spread
    best = int(gains.argmax())
    return Ramp(
        first=int(start[best]) + 1,
        last=int(end[best]),
        size=float(product[best] / spread[best]),
        error=float(spread[best] ** -0.5),
        misfit=squares(values) - float(gains[best]),
    )
