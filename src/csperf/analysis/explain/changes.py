"""The change in each function's time, with its interval."""

import math
from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from csperf.analysis.explain.shares import Floats, Shares
from csperf.analysis.explain.totals import Total
from csperf.analysis.replicates import student_quantile
from csperf.model.explanation import FunctionChange

FEWEST_ROUNDS = 4
# Below this share of the two variants together, a function is not tested, and so takes nothing
# from the others' error level.
_SMALLEST_SHARE = 0.001
# With fewer layouts or processes than this, an interval over them alone could name nothing.
_FEWEST_GROUPS = 8


def function_changes(
    first: Shares, second: Shares, total: Total, level: float
) -> dict[str, FunctionChange]:
    """Any of their intervals misses with chance `level` at most, if the `total` is right."""
    symbols = {**first.symbols, **second.symbols}
    names = [
        name
        for name in symbols
        if first.of(name).mean() * total.baseline_ms + second.of(name).mean() * total.candidate_ms
        >= _SMALLEST_SHARE * (total.baseline_ms + total.candidate_ms)
    ]
    groups = _groups(first, second)
    is_grouped = len(groups) >= _FEWEST_GROUPS
    count = len(groups) if is_grouped else len(first.labels)
    quantile = student_quantile(level / max(len(names), 1), count - 1)
    changes = {}
    for name in names:
        before, after = first.of(name) * total.baseline_ms, second.of(name) * total.candidate_ms
        by_group = _means(after - before, groups)
        if is_grouped:
            before, after = _means(before, groups), _means(after, groups)
        change = float((after - before).mean())
        sides = (first, total.baseline_ms), (second, total.candidate_ms)
        # A few rounds can agree by chance more closely than their counts allow.
        variance = max(
            float((after - before).var(ddof=1)) / count,
            sum(_counting_variance(shares, name) * ms**2 for shares, ms in sides),
        )
        variance += sum(shares.added_variance.get(name, 0) * ms**2 for shares, ms in sides)
        share = float(after.mean()) / total.candidate_ms
        below, above = (
            math.hypot(quantile * math.sqrt(variance), share * (end - total.candidate_ms))
            for end in total.candidate_ci_ms
        )
        ends = [change - below, change + above]
        if not is_grouped and len(groups) < count:  # it must then hold in each group
            ends += by_group.tolist()
        symbol = symbols[name]
        changes[name] = FunctionChange(
            name=name,
            baseline_ms=float(before.mean()),
            candidate_ms=float(after.mean()),
            change_ci_ms=(min(ends), max(ends)),
            kind=symbol.kind,
            module=symbol.module,
        )
    return changes


def _groups(first: Shares, second: Shares) -> list[list[int]]:
    """The rounds of each layout, or of each pair of processes."""
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    for at, labels in enumerate(zip(first.labels, second.labels, strict=True)):
        groups[labels].append(at)
    return list(groups.values())


def _means(values: Floats, groups: list[list[int]]) -> Floats:
    return np.array([values[group].mean() for group in groups])


def _counting_variance(shares: Shares, name: str) -> float:
    share = float(shares.of(name).mean())
    return max(share * (1 - share), 0) / max(shares.samples, 1)
