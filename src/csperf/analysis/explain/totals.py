"""The times that the shares are shares of. They come from the timed launches alone."""

import math
from collections.abc import Sequence
from statistics import fmean, median, stdev
from typing import NamedTuple

from csperf.analysis.layouts import layout_shift
from csperf.analysis.ranks import paired_shift
from csperf.analysis.replicates import student_quantile
from csperf.model.comparison import Interval, Pair
from csperf.model.function_samples import Profile
from csperf.model.launch import Launch

# The threads at once from which a program counts as parallel.
PARALLEL = 1.1
_SHORTEST_MS = 1e-9


class Total(NamedTuple):
    """`candidate_ci_ms` takes the baseline's time as given."""

    baseline_ms: float
    candidate_ms: float
    candidate_ci_ms: Interval

    @property
    def change_ms(self) -> float:
        return self.candidate_ms - self.baseline_ms


class _Trial(NamedTuple):
    running_ms: float
    waiting_ms: float
    layout: int


def whole_of(pair: Pair) -> Total | None:
    if pair.baseline_median is None or pair.ratio is None or pair.ratio_ci is None:
        return None
    before, (low, high) = pair.baseline_median, pair.ratio_ci
    return Total(before, before * pair.ratio, (before * low, before * high))


def running_and_waiting(
    pair: Pair, launches: Sequence[Sequence[Launch]], profiles: Sequence[Profile], level: float
) -> tuple[Total, Total] | None:
    """Splits the host time by whether any thread was on a CPU. None if that is not known."""
    threads = [[it.threads_at_once for it in profile.launches] for profile in profiles]
    # A harness's CPU time is of only some of a benchmark's threads.
    if pair.benchmark and max(map(fmean, threads)) > PARALLEL:
        return None
    sides = [_trials(pair, it, fmean(counts)) for it, counts in zip(launches, threads, strict=True)]
    rounds = list(zip(*sides, strict=False))
    if len(rounds) < max(pair.rounds, 1):
        return None
    log_ratios = [math.log(after.running_ms / before.running_ms) for before, after in rounds]
    ratio = layout_shift(log_ratios, [max(a.layout, b.layout) for a, b in rounds], level)
    wait = paired_shift([after.waiting_ms - before.waiting_ms for before, after in rounds], level)
    if ratio.interval is None or wait.interval is None:
        return None
    ran = median(before.running_ms for before, _ in rounds)
    waited = median(before.waiting_ms for before, _ in rounds)
    runs, waits = ran * math.exp(ratio.estimate), max(waited + wait.estimate, 0)
    low, high = (ran * math.exp(end) for end in ratio.interval)
    # An error in the number of threads moves time from one of the two to the other.
    moved = math.hypot(ran * _margin(threads[0], level), runs * _margin(threads[1], level))
    moved *= any(trial.waiting_ms for both in rounds for trial in both)
    least, most = (waits + end - wait.estimate for end in wait.interval)
    return (
        Total(ran, runs, (low - moved, high + moved)),
        Total(waited, waits, (least - moved, most + moved)),
    )


def _margin(values: Sequence[float], level: float) -> float:
    """Of their mean, as a fraction of it."""
    error = stdev(values) / math.sqrt(len(values)) / fmean(values)
    return student_quantile(level, len(values) - 1) * error


def _trials(pair: Pair, launches: Sequence[Launch], threads: float) -> list[_Trial]:
    trials = []
    for launch in (it for it in launches if it.role == "trial" and it.timed and it.outcome == "ok"):
        if pair.benchmark and (sample := (launch.benchmarks or {}).get(pair.benchmark)):
            host_ms, cpu_ms = sample.real_ms, sample.cpu_ms
        elif launch.user_time_ms is not None and launch.system_time_ms is not None:
            host_ms, cpu_ms = launch.wall_time_ms, launch.user_time_ms + launch.system_time_ms
        else:
            continue
        running_ms = max(min(host_ms, cpu_ms / threads), _SHORTEST_MS)
        trials.append(_Trial(running_ms, max(host_ms - running_ms, 0), launch.layout or 0))
    return trials
