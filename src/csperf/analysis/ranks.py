"""Rank-based estimates of a shift, with intervals that a few outliers cannot move."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_MOST_FOR_EXACT = 200
_MOST_PAIRS_FOR_EXACT = 10_000
_MOST_TO_SORT = 1_000_000
_HALVINGS = 60


@dataclass(frozen=True)
class Shift:
    """`interval` is None when there are too few samples for the level asked for."""

    estimate: float
    interval: tuple[float, float] | None


def paired_shift(differences: Sequence[float] | Floats, level: float) -> Shift:
    """Hodges and Lehmann's estimate, with Wilcoxon's interval. It misses with chance `level`."""
    halves = np.sort(np.asarray(differences, float)) / 2
    count = len(halves)
    total = count * (count + 1) // 2
    if total <= _MOST_TO_SORT:
        kth = _sorted_lookup(np.add.outer(halves, halves)[np.triu_indices(count)])
    else:

        def at_most(value: float) -> int:
            reach = np.searchsorted(halves, value - halves, side="right")
            return int(np.maximum(reach - np.arange(count), 0).sum())

        kth = _bisecting_lookup(at_most, 2 * halves[0], 2 * halves[-1])
    return _shift(kth, total, _signed_rank_cut(count, level / 2))


def unpaired_shift(first: Sequence[float], second: Sequence[float], level: float) -> Shift:
    """The same for `second` less `first`, with Mann and Whitney's interval."""
    before, after = np.asarray(first, float), np.sort(np.asarray(second, float))
    total = len(before) * len(after)
    if total <= _MOST_TO_SORT:
        kth = _sorted_lookup(np.subtract.outer(after, before).ravel())
    else:
        kth = _bisecting_lookup(
            lambda value: int(np.searchsorted(after, before + value, side="right").sum()),
            after[0] - before.max(),
            after[-1] - before.min(),
        )
    fewer, more = sorted((len(before), len(after)))
    return _shift(kth, total, _rank_sum_cut(fewer, more, level / 2))


def fewest_pairs(level: float) -> int:
    """With fewer, even pairs that all agree could be chance."""
    return math.ceil(math.log2(2 / level))


def _shift(kth: Callable[[int], float], total: int, cut: int) -> Shift:
    """`cut` of the sorted values lie outside the interval on each side; -1 for no interval."""
    estimate = (kth((total - 1) // 2) + kth(total // 2)) / 2
    return Shift(estimate, (kth(cut), kth(total - 1 - cut)) if cut >= 0 else None)


def _sorted_lookup(values: Floats) -> Callable[[int], float]:
    values.sort()
    return lambda position: float(values[position])


def _bisecting_lookup(
    at_most: Callable[[float], int], least: float, most: float
) -> Callable[[int], float]:
    def kth(position: int) -> float:
        low, high = least, most
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (low, middle) if at_most(middle) > position else (middle, high)
        return float(high)

    return kth


def _signed_rank_cut(count: int, tail: float) -> int:
    if count <= _MOST_FOR_EXACT:
        return int(np.searchsorted(_signed_rank_tails(count), tail, side="right")) - 1
    deviation = math.sqrt(count * (count + 1) * (2 * count + 1) / 24)
    return _normal_cut(count * (count + 1) / 4, deviation, tail)


@functools.lru_cache(maxsize=64)
def _signed_rank_tails(count: int) -> Floats:
    """The chance that the ranks with a plus sign add up to at most 0, 1, 2 and so on."""
    chances = np.zeros(count * (count + 1) // 2 + 1)
    chances[0] = 1
    for rank in range(1, count + 1):
        chances[rank:] += chances[:-rank].copy()
        chances /= 2
    return np.cumsum(chances)


def _rank_sum_cut(fewer: int, more: int, tail: float) -> int:
    total = fewer * more
    if total > _MOST_PAIRS_FOR_EXACT:
        return _normal_cut(total / 2, math.sqrt(total * (fewer + more + 1) / 12), tail)
    return int(np.searchsorted(_rank_sum_tails(fewer, more), tail, side="right")) - 1


@functools.lru_cache(maxsize=64)
def _rank_sum_tails(fewer: int, more: int) -> Floats:
    """The chance that at most 0, 1, 2 and so on of all pairs are in the wrong order."""
    # The counts are a Gaussian binomial's coefficients. Floats would lose them in the subtraction.
    ways = np.zeros(fewer * more + 1, object)
    ways[0] = 1
    for step in range(1, fewer + 1):
        ways[more + step :] -= ways[: -(more + step)].copy()
        for start in range(step):
            ways[start::step] = np.cumsum(ways[start::step])
    return np.asarray(np.cumsum(ways) / math.comb(fewer + more, fewer), float)


def _normal_cut(mean: float, deviation: float, tail: float) -> int:
    return max(-1, math.floor(mean + NormalDist().inv_cdf(tail) * deviation - 0.5))
