"""When to stop warming up and when to stop repeating. The rules see only numbers."""

from collections.abc import Callable, Sequence
from typing import Protocol

from csperf.analysis.samples import relative_margin
from csperf.analysis.shape import find_step, is_level
from csperf.model.plan import Schedule
from csperf.model.run_record import StopReason, WarmupEnd

# One series of host times for each Target.
Series = Sequence[Sequence[float]]
# Gives the replicate of each trial so far.
Replicates = Callable[[], Sequence[int | None]]

_MOST_AUTO_WARMUPS = 100
_MOST_AUTO_WARMUP_S = 60.0
_MOST_DEMOTIONS = 5
# Looking at the interval costs a sort, so looks grow further apart and the total stays linear.
_LOOK_GROWTH = 1.05


class WarmupRule(Protocol):
    def ended(self, warmups: Series, elapsed_s: float) -> WarmupEnd | None: ...

    def unsettled(self, trials: Series) -> int:
        """How many of the first trials turn out to have been warm-ups."""
        ...

    def expected(self, done: int) -> int: ...


class StoppingRule(Protocol):
    def met(self, trials: Series) -> StopReason | None: ...

    def expected(self, done: int) -> int:
        """The best guess of the final number of trials, for the progress bar."""
        ...


class FixedWarmup:
    def __init__(self, count: int) -> None:
        self._count = count

    def ended(self, warmups: Series, elapsed_s: float) -> WarmupEnd | None:
        return "count" if len(warmups[0]) >= self._count else None

    def unsettled(self, trials: Series) -> int:
        return 0

    def expected(self, done: int) -> int:
        return self._count


class AutoWarmup:
    def __init__(self, max_time_s: float | None) -> None:
        # At least half of a time budget is left for the trials.
        self._budget_s = max_time_s / 2 if max_time_s else _MOST_AUTO_WARMUP_S
        self._demotions = 0

    def ended(self, warmups: Series, elapsed_s: float) -> WarmupEnd | None:
        if all(is_level(times) for times in warmups):
            return "level"
        spent = len(warmups[0]) >= _MOST_AUTO_WARMUPS or elapsed_s >= self._budget_s
        return "limit" if spent and warmups[0] else None

    def unsettled(self, trials: Series) -> int:
        if self._demotions == _MOST_DEMOTIONS:
            return 0
        count = max(find_step(times) or 0 for times in trials)
        self._demotions += count > 0
        return count

    def expected(self, done: int) -> int:
        return max(6, done + 1)


class FixedRepeat:
    def __init__(self, count: int) -> None:
        self._count = count

    def met(self, trials: Series) -> StopReason | None:
        return "repeat" if len(trials[0]) >= self._count else None

    def expected(self, done: int) -> int:
        return self._count


class Precision:
    """Stops once every median's interval lies within ± `precision` of it."""

    def __init__(self, precision: float, least: int, replicates: Replicates = tuple) -> None:
        self._replicates = replicates
        self._precision = precision
        self._least = least
        self._last_look = 0
        self._expected = least

    def met(self, trials: Series) -> StopReason | None:
        count = len(trials[0])
        if count < self._least or self._last_look < count < self._last_look * _LOOK_GROWTH:
            return None
        self._last_look = count
        margins = [relative_margin(times, self._replicates()) for times in trials]
        if None in margins:
            return None
        margin = max(margin or 0.0 for margin in margins)
        shortfall = min(margin / self._precision, 1e6)
        self._expected = round(count * shortfall**2)
        return "precision" if shortfall <= 1 else None

    def expected(self, done: int) -> int:
        return max(self._expected, done + 1)


def warmup_rule(schedule: Schedule) -> WarmupRule:
    if schedule.warmup == "auto":
        return AutoWarmup(schedule.max_time_s)
    return FixedWarmup(schedule.warmup)


def stopping_rule(schedule: Schedule, replicates: Replicates = tuple) -> StoppingRule:
    if schedule.precision is None:
        return FixedRepeat(schedule.repeat)
    return Precision(schedule.precision, schedule.repeat, replicates)
