"""How many iterations a benchmark runs in one launch.

Short launches keep the variants close together in time, so that the machine's drift cancels.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from csperf.targets.google_benchmark.flags import UserFlags
from csperf.targets.google_benchmark.report import Timed

PILOT_S = 0.002
# The median of three drops the cold first repetition, or one that was interrupted.
_REPETITIONS = 3
# A repetition is longer where the start-up and set-up around it cost much more.
_SHARE_OF_LAUNCH, _LONGEST_S = 0.1, 0.05
# The first iterations fill the caches, so there are this many if they fit in that time.
_FEWEST, _TIME_FOR_FEWEST_S = 10, 0.02
_SLOW_ITERATION_S = 0.1
# To give a much faster variant enough iterations, a slow one may take this many times its length.
_MOST_STRETCH = 10
_MOST_ITERATIONS = 10**9
_LEAST_MIN_TIME_S = 1e-9


@dataclass
class Pace:
    """`count` is of each thread. A library that takes no count is steered to it by `min_time_s`."""

    iteration_s: float
    count: int
    repetitions: int
    min_time_s: float
    is_chosen_by_user: bool

    @classmethod
    def after(cls, pilot: Sequence[Timed], launch_s: float, flags: UserFlags) -> "Pace":
        """From a first launch. Benchmarks of one name run together, so the slowest decides."""
        slowest = max(pilot, key=lambda timed: timed.iteration_s)
        each_s = slowest.iteration_s
        length_s = min(max(PILOT_S, launch_s * _SHARE_OF_LAUNCH), _LONGEST_S)
        count = max(length_s / each_s, min(_FEWEST, _TIME_FOR_FEWEST_S / each_s))
        count = flags.iterations or (flags.seconds / each_s if flags.seconds else count)
        is_chosen = bool(flags.iterations or flags.seconds)
        is_long = each_s * max(count, 1) >= _SLOW_ITERATION_S
        pace = cls(
            iteration_s=each_s,
            count=1,
            repetitions=flags.repetitions or (1 if is_long else _REPETITIONS),
            # The library aims at 1.4 times its min_time.
            min_time_s=each_s / 1.4,
            is_chosen_by_user=is_chosen,
        )
        pace.set_count(min(max(round(count), 1), _MOST_ITERATIONS))
        return pace

    @property
    def is_slow(self) -> bool:
        return self.iteration_s >= _SLOW_ITERATION_S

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
    """Gives one benchmark the same count in every variant."""
    counts = [pace.count for pace in paces]
    if any(pace.is_chosen_by_user for pace in paces):
        count = min(counts)
    else:
        slowest_s = max(pace.iteration_s for pace in paces)
        affordable = int(_MOST_STRETCH * PILOT_S / slowest_s)
        count = max(min(counts), min(max(counts), affordable))
    repetitions = min(pace.repetitions for pace in paces)
    for pace in paces:
        pace.set_count(count)
        pace.repetitions = repetitions
