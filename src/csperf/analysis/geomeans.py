"""Geometric means over many benchmarks.

The ends of an interval are the means of the members' ends. Those intervals hold together, so this
one holds with them, and costs no further chance of a false alarm. A narrower one would average away
errors that need not cancel, such as that of stopping early.
"""

from collections.abc import Iterator, Sequence
from statistics import geometric_mean

from csperf.analysis.verdict import Ratio
from csperf.model.comparison import WORKING_TREE, Change, Geomean, Interval, Pair
from csperf.model.units import conversion

Names = tuple[str | None, str | None]


def geomeans(
    pairs: Sequence[Pair], threshold: float, units_apart: bool = True
) -> Iterator[Geomean]:
    """For pairs that all measure one change, such as from one saved result to another.

    For each metric: of all its pairs, then of those between variants of the same names.
    """
    for positions in _of_each_metric(pairs, units_apart):
        every = [pairs[at] for at in positions]
        by_names = _grouped([(pair, (pair.baseline, pair.candidate)) for pair in every])
        groups = by_names if len(by_names) == 1 else {(None, None): every} | _repeated(by_names)
        yield from _means(groups, threshold)


def geomeans_by_change(pairs: Sequence[tuple[Pair, Names]], threshold: float) -> Iterator[Geomean]:
    """Each pair comes with its change. -O3 over -O0 and -O2 over -O0 never share a mean.

    For each metric: of each change that recurs, then of its pairs that have the same names.
    """
    for positions in _of_each_metric([pair for pair, _ in pairs]):
        every = [pairs[at] for at in positions]
        by_change, groups = _grouped(every), dict[Names, list[Pair]]()
        for change, group in (by_change if len(by_change) == 1 else _repeated(by_change)).items():
            by_names = _grouped([(pair, (pair.baseline, pair.candidate)) for pair in group])
            # Labels may give the same names to another change.
            is_named = len(by_names) == 1 and groups.keys().isdisjoint(by_names)
            is_of_all = len(by_change) == 1 and change[1] == WORKING_TREE
            whole: dict[Names, list[Pair]] = {(None, None) if is_of_all else change: group}
            groups = groups | (by_names if is_named else whole | _repeated(by_names)) | groups
        yield from _means(groups, threshold)


def with_changes(pairs: Sequence[Pair], changes: Sequence[Change]) -> list[tuple[Pair, Names]]:
    """Where none was recorded, the two names are all that is known of it."""
    known = {(it.baseline, it.candidate): (it.before, it.after) for it in changes}
    return [(p, known.get(names := (p.baseline, p.candidate), names)) for p in pairs]


def _of_each_metric(pairs: Sequence[Pair], units_apart: bool = True) -> list[list[int]]:
    """Their positions. Two programs may print unlike things, such as ms and MB, under one name."""
    groups: dict[tuple[str, bool, str], list[int]] = {}
    units = list(dict.fromkeys(pair.unit for pair in pairs))
    for at, pair in enumerate(pairs):
        unit = next(it for it in units if not units_apart or conversion(pair.unit, it))
        groups.setdefault((pair.metric, pair.higher_is_better, unit), []).append(at)
    return list(groups.values())


def _grouped(pairs: Sequence[tuple[Pair, Names]]) -> dict[Names, list[Pair]]:
    groups: dict[Names, list[Pair]] = {}
    for pair, key in pairs:
        groups.setdefault(key, []).append(pair)
    return groups


def _repeated(groups: dict[Names, list[Pair]]) -> dict[Names, list[Pair]]:
    return {names: group for names, group in groups.items() if len(group) > 1}


def _means(groups: dict[Names, list[Pair]], threshold: float) -> Iterator[Geomean]:
    for (baseline, candidate), group in groups.items():
        apart = sum("different_answer" in pair.caveats for pair in group)
        if valid := [p for p in group if p.ratio and "different_answer" not in p.caveats]:
            estimate = geometric_mean(pair.ratio or 1 for pair in valid)
            interval = mean_interval([pair.ratio_ci for pair in valid])
            yield Geomean(
                metric=group[0].metric,
                baseline=baseline,
                candidate=candidate,
                count=len(valid),
                left_out=len(group) - len(valid) - apart,
                different_answers=apart,
                ratio=estimate,
                ratio_ci=interval,
                verdict=Ratio(estimate, interval, not group[0].higher_is_better).verdict(threshold),
            )


def mean_interval(intervals: Sequence[Interval | None]) -> Interval | None:
    if None in intervals:
        return None
    low, high = map(geometric_mean, zip(*filter(None, intervals), strict=True))
    return low, high
