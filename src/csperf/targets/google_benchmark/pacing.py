"""How many iterations a benchmark runs in one launch.

Short launches keep the variants close together in time, so that the machine's drift cancels, and
leave time for many processes, whose luck then averages out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from csperf.targets.google_benchmark.flags import UserFlags

SHORT_S, LONG_S = 0.0002, 0.02
_SLOW_S = 0.1
# Fewer, the longer each is.
_REPETITIONS = ((0.0008, 5), (_SLOW_S, 3), (math.inf, 1))
# A repetition is longer where the start-up and set-up around it cost much more.
_SHARE_OF_LAUNCH, _LONGEST_S = 0.05, 0.05
# To give a much faster variant enough iterations, a slow one may take this many times its length.
_MOST_STRETCH = 10
_MOST_ITERATIONS = 10**9
_LEAST_MIN_TIME_S = 1e-9
# The library aims at this many times its min_time.
_OVERSHOOT = 1.4


@dataclass
class Pace:
    """`count` is of each thread. A library that takes no count is steered to it by `min_time_s`.

    `needs_length` says that a shorter run would not do, so no other variant may shorten it much.
    """

    iteration_s: float
    count: int
    repetitions: int
    min_time_s: float
    needs_length: bool

    @classmethod
    def of(cls, iteration_s: float, count: float, repetitions: int, needs_length: bool) -> "Pace":
        whole = min(max(round(count), 1), _MOST_ITERATIONS)
        return cls(iteration_s, whole, repetitions, whole * iteration_s / _OVERSHOOT, needs_length)

    @classmethod
    def usual(cls, iteration_s: float, launch_s: float, flags: UserFlags) -> "Pace":
        """From a first launch, which took `launch_s` in all."""
        length_s = flags.seconds or min(max(SHORT_S, launch_s * _SHARE_OF_LAUNCH), _LONGEST_S)
        count = flags.iterations or length_s / iteration_s
        usual = next(it for limit_s, it in _REPETITIONS if max(count, 1) * iteration_s < limit_s)
        is_chosen = bool(flags.iterations or flags.seconds)
        return cls.of(iteration_s, count, flags.repetitions or usual, is_chosen)

    @property
    def is_short(self) -> bool:
        """Whether a run of LONG_S could show a cost that this one misses."""
        return not self.needs_length and self.count * self.iteration_s < LONG_S / 4

    @property
    def is_slow(self) -> bool:
        return self.iteration_s >= _SLOW_S

    def set_count(self, count: int) -> None:
        self.min_time_s *= count / self.count
        self.count = count

    def min_time(self) -> float:
        return _LEAST_MIN_TIME_S if self.count == 1 else max(self.min_time_s, _LEAST_MIN_TIME_S)

    def steer(self, observed: int) -> None:
        """Goes half the way, so that one disturbed launch does little."""
        step = min(max(math.sqrt(self.count / observed), 0.5), 2)
        longest_s = _MOST_STRETCH * self.count * self.iteration_s
        self.min_time_s = min(self.min_time_s * step, longest_s)


def equalise(paces: Sequence[Pace]) -> None:
    """Gives one benchmark the same count and repetitions in every variant."""
    counts = [pace.count for pace in paces]
    if needed := [pace.count for pace in paces if pace.needs_length]:
        count = min(needed)
    else:
        affordable = int(_MOST_STRETCH * SHORT_S / max(pace.iteration_s for pace in paces))
        count = max(min(counts), min(max(counts), affordable))
    repetitions = min(pace.repetitions for pace in paces)
    for pace in paces:
        pace.set_count(count)
        pace.repetitions = repetitions
