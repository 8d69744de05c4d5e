"""Summaries of one series of samples."""

import functools
import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, median

from csperf.model.launch import Launch
from csperf.model.metrics import Metric

CONFIDENCE = 0.95
FEWEST_FOR_INTERVAL = 6
_MOST_FOR_EXACT_RANK = 300
_MAD_TO_SIGMA = 1.4826


def metric_interval(metric: Metric, launches: Sequence[Launch]) -> tuple[float, float] | None:
    """That of its median over the trials."""
    if metric.exact:
        return None
    return median_interval(metric.series(launches), metric.replicates(launches))


def median_interval(
    values: Sequence[float], replicates: Sequence[int | None] = ()
) -> tuple[float, float] | None:
    """Two order statistics that hold the true median with at least 95% confidence.

    It assumes independent samples and nothing about their distribution. Where `replicates` label
    the samples, the interval is over those.
    """
    if any(label is not None for label in replicates):
        return _replicated_interval(values, replicates)
    if len(values) < FEWEST_FOR_INTERVAL:
        return None
    ordered = sorted(values)
    rank = _interval_rank(len(ordered))
    return ordered[rank - 1], ordered[-rank]


def _replicated_interval(
    values: Sequence[float], replicates: Sequence[int | None]
) -> tuple[float, float] | None:
    from csperf.analysis.replicates import replicated_shift  # which loads numpy

    # Times are skewed, and their logarithms much less so.
    into, back = (math.log, math.exp) if min(values) > 0 else (float, float)
    interval = replicated_shift(map(into, values), replicates, 1 - CONFIDENCE).interval
    middle = median(values)
    return interval and (min(back(interval[0]), middle), max(back(interval[1]), middle))


@functools.lru_cache(maxsize=512)
def _interval_rank(count: int) -> int:
    """The largest rank such that fewer heads than that, in `count` tosses, is rare enough."""
    tail = (1 - CONFIDENCE) / 2
    if count > _MOST_FOR_EXACT_RANK:
        return math.floor((count + NormalDist().inv_cdf(tail) * math.sqrt(count)) / 2)
    rank = ways = 0
    while (ways := ways + math.comb(count, rank)) / 2**count <= tail:
        rank += 1
    return rank


def relative_margin(values: Sequence[float], replicates: Sequence[int | None] = ()) -> float | None:
    """How far the median's interval reaches on its longer side, as a share of the median."""
    interval = median_interval(values, replicates)
    if interval is None or not (middle := median(values)):
        return None
    return max(middle - interval[0], interval[1] - middle) / middle


def sample_deviation(values: Sequence[float]) -> float | None:
    if len(values) < 2:
        return None
    mean = fmean(values)
    return math.sqrt(math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1))


def robust_deviation(values: Sequence[float]) -> float:
    """The standard deviation as estimated from the median absolute deviation."""
    middle = median(values)
    return _MAD_TO_SIGMA * median(abs(value - middle) for value in values)
