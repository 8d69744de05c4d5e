"""Finds where, along a numeric axis, one variant overtakes another."""

import itertools
import math
from collections.abc import Iterator, Sequence

from csperf.model.comparison import Crossover, Pair, SweepPoint


def crossovers(contenders: Sequence[str], points: Sequence[SweepPoint]) -> Iterator[Crossover]:
    """Only between points with opposite verdicts. The points are in ascending order."""
    decided: dict[tuple[int, int, str, str | None], list[tuple[float, Pair]]] = {}
    for point in points:
        position = {name: at for at, name in enumerate(point.variants)}
        for pair in point.comparisons:
            if position.keys() >= {pair.baseline, pair.candidate}:
                key = position[pair.candidate], position[pair.baseline], pair.metric, pair.benchmark
                found = decided.setdefault(key, [])
                if pair.verdict in ("faster", "slower") and "different_answer" not in pair.caveats:
                    found.append((point.value, pair))
    for (candidate, baseline, metric, benchmark), found in decided.items():
        for (low, before), (high, after) in itertools.pairwise(found):
            if before.verdict != after.verdict:
                names = contenders[candidate], contenders[baseline]
                winner, loser = names if after.verdict == "faster" else names[::-1]
                yield Crossover(
                    metric=metric,
                    winner=winner,
                    loser=loser,
                    between=(low, high),
                    estimate=_interpolate(low, before, high, after),
                    benchmark=benchmark,
                )


def _interpolate(low: float, before: Pair, high: float, after: Pair) -> float:
    """Where a straight line on logarithmic axes gives a ratio of 1."""
    start, end = math.log(before.ratio or 1), math.log(after.ratio or 1)
    share = start / (start - end)
    return low * math.pow(high / low, share) if low > 0 else low + (high - low) * share
