"""Spends one false-alarm rate over several tests of a growing series (Lan and DeMets).

Each test gets a level such that the chance of a miss in any test so far stays within what has
been spent. The tests share most of their samples, so the levels add up to more.
"""

import functools
import math

import numpy as np

from csperf.analysis.ranks import fewest_pairs

_FIRST_CHECKPOINTS = (10, 15, 20, 30, 50, 80)
_GROWTH = 1.6
# The levels come from a normal approximation, so a part of alpha is never spent.
_SPENDABLE = 0.8
_EARLY_SHARE = 0.6
_GRID = 161
_HALVINGS = 30
_erfc = np.vectorize(math.erfc, otypes=[float])


class AlphaSpending:
    """`alpha` is the chance that one interval misses.

    `checkpoints` are the rounds after which it may stop early; with no `max_rounds` there are none.
    """

    def __init__(self, alpha: float, max_rounds: int | None) -> None:
        self._budget = alpha * _SPENDABLE
        self.checkpoints = _checkpoints(max_rounds or 0)
        self.fewest_rounds = fewest_pairs(self._budget)

    def level(self, rounds: int, was_clear: bool) -> float:
        """For the intervals of a comparison that ended after these rounds."""
        return (
            self.checkpoint_level(rounds)
            if was_clear and rounds in self.checkpoints
            else self.final_level(rounds)
        )

    def checkpoint_level(self, rounds: int) -> float:
        """For one of the `checkpoints`."""
        return _levels(self._spending(self.checkpoints.index(rounds) + 1))[-1]

    def final_level(self, rounds: int) -> float:
        """For the test after the last round, however the rounds ended. It gets what is left."""
        before = sum(point < rounds for point in self.checkpoints)
        return _levels((*self._spending(before), (max(rounds, 1), self._budget)))[-1]

    def _spending(self, count: int) -> tuple[tuple[int, float], ...]:
        each = self._budget * _EARLY_SHARE / max(len(self.checkpoints), 1)
        return tuple((point, each * (at + 1)) for at, point in enumerate(self.checkpoints[:count]))


def _checkpoints(max_rounds: int) -> tuple[int, ...]:
    points = list(_FIRST_CHECKPOINTS)
    while points[-1] < max_rounds:
        points.append(round(points[-1] * _GROWTH))
    return tuple(point for point in points if point < max_rounds)


@functools.lru_cache(maxsize=256)
def _levels(spending: tuple[tuple[int, float], ...]) -> tuple[float, ...]:
    """Follows the sums that have crossed no boundary yet. Takes rounds with the total spent."""
    sums, chances = np.zeros(1), np.ones(1)
    levels, rounds_before, spent_before = [], 0, 0.0
    for rounds, spent in spending:
        step = math.sqrt(rounds - rounds_before)
        low, high = 0.0, 12 * math.sqrt(rounds)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            crossing = chances @ _erfc((middle - sums) / step / math.sqrt(2))
            low, high = (middle, high) if crossing > spent - spent_before else (low, middle)
        levels.append(math.erfc(high / math.sqrt(2 * rounds)))
        width = 2 * high / _GRID
        grid = (np.arange(_GRID) + 0.5) * width - high
        density = np.exp(-0.5 * ((grid[:, None] - sums) / step) ** 2) / math.sqrt(2 * math.pi)
        sums, chances = grid, density @ chances * width / step
        rounds_before, spent_before = rounds, spent
    return tuple(levels)
