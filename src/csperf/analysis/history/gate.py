"""--fail-above for one series."""

import math
from collections.abc import Iterator
from statistics import median

from csperf.analysis.history.wording import day, percent, share
from csperf.analysis.verdict import Ratio
from csperf.model.comparison import GateOutcome
from csperf.model.history import Series

_LEVEL_OF = 10


def judge(series: Series, limit: float, has_missing_link: bool) -> tuple[GateOutcome, str | None]:
    """With the reason for anything but a pass. `has_missing_link` is of the recent nights."""
    outcomes = {net.gate(limit): net for net in _net_changes(series)}
    if failed := outcomes.get("fail"):
        return "fail", f"a recent change of {percent(failed.estimate)} is confirmed"
    jump, last = series.unconfirmed, series.points[-1]
    if close := outcomes.get("undecided"):
        reason = f"the interval of a recent change of {percent(close.estimate)} spans the limit"
    elif last.value is None:
        reason = f"its last result, of {day(last)}, has no value"
    elif jump and jump.worse and _ratio(series, jump.ratio, jump.ratio_ci).gate(limit) != "pass":
        when = day(series.points[jump.index])
        reason = f"a jump of {percent(jump.ratio)} on {when} is not confirmed"
    elif has_missing_link:
        reason = "no ratio spans some recent commits; race each night against the night before"
    elif series.resolution is None:
        reason = "it has too few results"
    elif series.resolution > limit:
        reason = f"its noise would hide a step below {share(series.resolution)}"
    elif (leap := _last_leap(series)).gate(limit) != "pass":
        reason = f"its last value, at {percent(leap.estimate)}, needs more results to confirm it"
    else:
        return "pass", None
    return "undecided", reason


def _net_changes(series: Series) -> Iterator[Ratio]:
    """From before each recent change until now: one that was undone is no regression."""
    size = variance = 0.0
    for change in reversed(series.changes):
        if change.recent:
            size += math.log(change.ratio)
            variance += math.log(change.ratio_ci[1] / change.ratio) ** 2
            low, high = (math.exp(size + side * math.sqrt(variance)) for side in (-1, 1))
            yield _ratio(series, math.exp(size), (low, high))


def _last_leap(series: Series) -> Ratio:
    """The last value over those before it, since their latest change."""
    since = series.changes[-1].last_index if series.changes else 0
    values = [point.value for point in series.points[since:] if point.value and point.value > 0]
    earlier = values[-_LEVEL_OF - 1 : -1]
    leap = values[-1] / median(earlier) if earlier else 1.0
    return _ratio(series, leap, (leap, leap))


def _ratio(series: Series, estimate: float, interval: tuple[float, float]) -> Ratio:
    return Ratio(estimate, interval, not series.higher_is_better)
