"""Finds the benchmarks with a cost that comes only now and then, such as a flush.

A short repetition can miss it, and a long one cannot. But a long one also escapes no disturbance,
so a benchmark that is lengthened for nothing gets fewer and noisier samples, and slows every round.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from csperf.targets.google_benchmark.pacing import LONG_S, SHORT_S
from csperf.targets.google_benchmark.report import Timed

# By so much a long run's iterations must cost more than a short one's, at best of so many.
_COSTLIER, _TRIES = 1.15, 16
_SHORT_REPETITIONS = 5


class Probe(NamedTuple):
    timed: Timed
    was_preempted: bool


def costlier_when_long(
    names: Sequence[str], probe: Callable[[str, float, int], Probe | None]
) -> dict[str, Timed]:
    """Each with its best long run. `probe` takes a name, the seconds and the repetitions.

    They take turns, so that one busy spell of the machine does not cover all the tries of any.
    """
    suspects: dict[str, tuple[list[Probe], list[Probe]]] = {name: ([], []) for name in names}
    for _ in range(_TRIES):
        for name, (shorts, longs) in list(suspects.items()):
            short, long = probe(name, SHORT_S, _SHORT_REPETITIONS), probe(name, LONG_S, 1)
            if short and long:
                shorts.append(short)
                longs.append(long)
            # A first short run may be disturbed, and must not clear a benchmark by itself.
            if not (short and long) or (len(shorts) > 1 and not _is_costlier(shorts, longs, 0)):
                del suspects[name]
    # Among so many short runs, the very best may be a process's luck.
    return {
        name: min((it.timed for it in longs), key=lambda timed: timed.iteration_s)
        for name, (shorts, longs) in suspects.items()
        if _is_costlier(shorts, longs, _TRIES // 4)
    }


def _is_costlier(shorts: Sequence[Probe], longs: Sequence[Probe], rank: int) -> bool:
    """The best long run against the short one of that rank, in CPU time or else in real time."""
    cpu_ms = sorted(it.timed.sample.cpu_ms for it in shorts)[rank]
    real_ms = sorted(it.timed.sample.real_ms for it in shorts)[rank]
    undisturbed = [it.timed.sample.real_ms for it in longs if not it.was_preempted]
    computes = min(it.timed.sample.cpu_ms for it in longs) > _COSTLIER * cpu_ms
    return computes or min(undisturbed, default=0) > _COSTLIER * real_ms
