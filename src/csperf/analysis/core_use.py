"""What a program's launches show of its use of the cores."""

from collections.abc import Iterable, Sequence
from statistics import fmean, median

from csperf.model.launch import Launch
from csperf.model.metrics import CPU_TIME
from csperf.model.placement import Activity

# The launcher's clock and the kernel's account of CPU time do not start together.
_CLOCK_SLACK_MS = 0.2


def keeps_to_one_core(launches: Iterable[Launch]) -> bool:
    """False if there is no launch to show it."""
    alone = _alone(launches)
    if not alone or any(exceeds_one_core(launch) for launch in alone):
        return False
    # A process and the child that it has just forked are both runnable for a moment.
    return fmean([seen.parallel_share for seen in _activities(alone)] or [0]) <= 0.1


def exceeds_one_core(launch: Launch, margin: float = 0.01) -> bool:
    cpu_ms = CPU_TIME.read(launch) or 0
    return cpu_ms > launch.wall_time_ms * (1 + margin) + _CLOCK_SLACK_MS


def is_parallel(launches: Iterable[Launch]) -> bool:
    """Whether enough of its work overlaps that its CPU time says little of how long it takes."""
    alone = _alone(launches)
    shares = [seen.parallel_share for seen in _activities(alone)]
    return any(exceeds_one_core(launch, 0.1) for launch in alone) or median(shares or [0]) > 0.25


def mostly_waits(launches: Iterable[Launch]) -> bool:
    """Time in which other programs held its core is not waiting."""
    alone = _alone(launches)
    if not alone:
        return False
    on_cpu = [(CPU_TIME.read(launch) or 0) / (launch.wall_time_ms or 1) for launch in alone]
    runnable = [seen.running_share for seen in _activities(alone)]
    # A launch that is too short to be watched is judged by its least disturbed one.
    return max(median(on_cpu), median(runnable) if runnable else max(on_cpu)) < 0.5


def _alone(launches: Iterable[Launch]) -> list[Launch]:
    return [launch for launch in launches if launch.timed and launch.outcome == "ok"]


def _activities(launches: Sequence[Launch]) -> list[Activity]:
    return [launch.activity for launch in launches if launch.activity]
