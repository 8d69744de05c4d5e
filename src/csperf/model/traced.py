"""What "per trial" means for traced launches."""

import statistics
from collections.abc import Iterable

from csperf.model.launch import Launch
from csperf.model.trace import RefusedLaunch, TraceDigest


def evidence(launches: Iterable[Launch]) -> list[TraceDigest]:
    """The traces that device figures come from: those of the successful trials."""
    return [
        launch.trace
        for launch in launches
        if launch.trace and launch.role == "trial" and launch.outcome == "ok"
    ]


def most_refused(traces: Iterable[TraceDigest]) -> tuple[RefusedLaunch, ...]:
    """By kernel and error, the most launches that the runtime refused in any one trial."""
    every = (refused for trace in traces for refused in trace.refused)
    most: dict[tuple[str, str], RefusedLaunch] = {}
    for refused in sorted(every, key=lambda refused: -refused.count):
        most.setdefault((refused.kernel, refused.error), refused)
    return tuple(most.values())


def phase_launches(launches: Iterable[Launch]) -> list[Launch]:
    """The trials in which phases were looked for: the traced launches, or else the timed ones."""
    trials = [launch for launch in launches if launch.role == "trial" and launch.outcome == "ok"]
    alone = [launch for launch in trials if not launch.shared]
    return [launch for launch in alone if not launch.timed] or alone


def median_count(counts: Iterable[float]) -> int | float:
    middle = statistics.median(counts)
    return int(middle) if middle == int(middle) else middle
