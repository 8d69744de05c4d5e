"""Intervals for samples that come in replicates, such as fresh processes or code layouts.

All the samples of one replicate share its luck, so more of them cannot average it out. Each
replicate is therefore reduced to one value, and the interval is taken over those.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import fmean, median

from csperf.analysis.ranks import Shift, fewest_pairs, paired_shift
from csperf.model.limits import FEWEST_REPLICATES

Label = Hashable

# Student's interval assumes a normal spread, so it is given only this share of the level.
_STUDENT_SHARE = 0.5
_HALVINGS = 60


def replicate_medians(values: Iterable[float], labels: Iterable[Label]) -> dict[Label, float]:
    """A replicate's samples need not be next to each other."""
    groups: dict[Label, list[float]] = defaultdict(list)
    for value, label in zip(values, labels, strict=True):
        groups[label].append(value)
    return {label: median(group) for label, group in groups.items()}


def independent_values(values: Sequence[float], labels: Sequence[int | None]) -> list[float]:
    """The replicates' medians, or the values themselves if they have no labels."""
    is_labelled = any(label is not None for label in labels)
    return list(replicate_medians(values, labels).values() if is_labelled else values)


def round_labels(first: Sequence[int | None], second: Sequence[int | None]) -> list[Label] | None:
    """For the rounds that two variants both finished. None if the rounds are independent."""
    labels: list[Label] = list(zip(first, second, strict=False))
    return labels if set(labels) - {(None, None)} else None


def replicated_shift(
    differences: Iterable[float],
    labels: Iterable[Label],
    level: float,
    stratum_of: Callable[[Label], Hashable] | None = None,
) -> Shift:
    """The difference in a typical replicate. Its interval misses with chance `level`.

    The interval is Wilcoxon's, or Student's while there are too few replicates for ranks.
    `stratum_of` is for replicates that are balanced on purpose, as layouts are over the offsets in
    a cache line. The strata then weigh the same, and only the spread within them counts.
    """
    medians = replicate_medians(differences, labels)
    if stratum_of is None and len(medians) >= fewest_pairs(level):
        return paired_shift(list(medians.values()), level)
    strata: dict[Hashable, list[float]] = defaultdict(list)
    for label, value in medians.items():
        strata[stratum_of(label) if stratum_of else None].append(value)
    mean, error, freedom = _stratified_mean(list(strata.values()))
    if freedom < FEWEST_REPLICATES - 1:
        return Shift(mean, None)
    margin = student_quantile(level * _STUDENT_SHARE, freedom) * error
    return Shift(mean, (mean - margin, mean + margin))


def _stratified_mean(strata: Sequence[Sequence[float]]) -> tuple[float, float, int]:
    """With its standard error and degrees of freedom."""
    freedom = sum(len(stratum) - 1 for stratum in strata)
    variance = sum(map(_squares, strata)) / max(freedom, 1)
    error = math.sqrt(variance * sum(1 / len(stratum) for stratum in strata)) / len(strata)
    return fmean(map(fmean, strata)), error, freedom


def _squares(values: Sequence[float]) -> float:
    mean = fmean(values)
    return math.fsum((value - mean) ** 2 for value in values)


@functools.lru_cache(maxsize=1024)
def student_quantile(level: float, freedom: int) -> float:
    """The size that Student's t exceeds, either way, with chance `level`."""
    low, high = 0.0, math.pi / 2
    for _ in range(_HALVINGS):
        angle = (low + high) / 2
        low, high = (angle, high) if 1 - _chance_within(angle, freedom) > level else (low, angle)
    return math.sqrt(freedom) * math.tan(high)


def _chance_within(angle: float, freedom: int) -> float:
    """That |t| is below sqrt(freedom) * tan(angle). The series is finite for a whole `freedom`."""
    is_odd = freedom % 2
    cosine = math.cos(angle)
    total, term = 0.0, cosine if is_odd else 1.0
    for power in range(is_odd, freedom - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return (angle + total) * 2 / math.pi if is_odd else total
