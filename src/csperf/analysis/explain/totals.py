"""The times that the shares are shares of. The whole comes from the timed launches alone."""

import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from csperf.analysis.replicates import replicated_shift
from csperf.model.comparison import Interval, Pair
from csperf.model.function_samples import Profile, SampledLaunch

# Of the whole, which keeps the running time above 0.
_MOST_WAITING = 0.9999


class Total(NamedTuple):
    """`candidate_ci_ms` takes the baseline's time as given."""

    baseline_ms: float
    candidate_ms: float
    candidate_ci_ms: Interval

    @property
    def change_ms(self) -> float:
        return self.candidate_ms - self.baseline_ms


def whole_of(pair: Pair) -> Total | None:
    if pair.baseline_median is None or pair.ratio is None or pair.ratio_ci is None:
        return None
    before, (low, high) = pair.baseline_median, pair.ratio_ci
    return Total(before, before * pair.ratio, (before * low, before * high))


def running_and_waiting(
    whole: Total, profiles: Sequence[Profile], level: float, is_per_iteration: bool
) -> tuple[Total, Total] | None:
    """Splits a host time. None if too few launches know their waiting.

    A wait for a CPU counts as running, since a busy machine stretches every function alike. Other
    waits do not stretch, so they are taken as they were measured, and not as shares.
    """

    def waited_ms(launch: SampledLaunch, whole_ms: float) -> float:
        time_ms = launch.waiting_ms or 0
        if is_per_iteration and time_ms:
            return whole_ms * time_ms / (time_ms + sum(it.elapsed_ms for it in launch.times))
        return time_ms

    rounds = [
        (waited_ms(first, whole.baseline_ms), waited_ms(second, whole.candidate_ms))
        for first, second in zip(*(profile.launches for profile in profiles), strict=False)
        if first.waiting_ms is not None and second.waiting_ms is not None
    ]
    differences = [second - first for first, second in rounds]
    shift = replicated_shift(differences, range(len(rounds)), level) if rounds else None
    if shift is None or shift.interval is None:
        return None
    before = min(median(first for first, _ in rounds), _MOST_WAITING * whole.baseline_ms)
    after = min(max(before + shift.estimate, 0), _MOST_WAITING * whole.candidate_ms)
    less, more = (abs(end - shift.estimate) for end in shift.interval)
    below, above = (abs(end - whole.candidate_ms) for end in whole.candidate_ci_ms)
    runs = whole.candidate_ms - after
    running_ci = runs - math.hypot(below, more), runs + math.hypot(above, less)
    if is_per_iteration:  # a share is also as uncertain as its whole
        share = after / whole.candidate_ms
        less, more = math.hypot(less, share * below), math.hypot(more, share * above)
    return (
        Total(whole.baseline_ms - before, runs, running_ci),
        Total(before, after, (after - less, after + more)),
    )
