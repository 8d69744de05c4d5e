"""Finds where, along a numeric axis, one variant overtakes another."""

import itertools
import math
from collections.abc import Iterator, Sequence

from csperf.model.comparison import Crossover, Pair, SweepPoint


def crossovers(contenders: Sequence[str], points: Sequence[SweepPoint]) -> Iterator[Crossover]:
    """Only between points with opposite verdicts. The points are in ascending order."""
    metrics = dict.fromkeys(pair.metric for point in points for pair in point.comparisons)
    for position, metric in itertools.product(range(1, len(contenders)), metrics):
        decided = [
            (point.value, pair)
            for point in points
            for pair in point.comparisons
            if (pair.candidate, pair.metric) == (point.variants[position], metric)
            and pair.verdict in ("faster", "slower")
            and "different_answer" not in pair.caveats
        ]
        for (low, before), (high, after) in itertools.pairwise(decided):
            if before.verdict != after.verdict:
                names = contenders[position], contenders[0]
                winner, loser = names if after.verdict == "faster" else names[::-1]
                yield Crossover(
                    metric=metric,
                    winner=winner,
                    loser=loser,
                    between=(low, high),
                    estimate=_interpolate(low, before, high, after),
                )


def _interpolate(low: float, before: Pair, high: float, after: Pair) -> float:
    """Where a straight line on logarithmic axes gives a ratio of 1."""
    start, end = math.log(before.ratio or 1), math.log(after.ratio or 1)
    share = start / (start - end)
    return low * math.pow(high / low, share) if low > 0 else low + (high - low) * share
