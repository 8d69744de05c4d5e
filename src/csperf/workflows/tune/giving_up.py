"""Ends a configuration's trials early once it is clearly worse than the best so far."""

from collections.abc import Callable, Sequence

from csperf.engine.rules import Series
from csperf.model.run_record import StopReason

# How many times worse even its best trial must be, after one trial, two, and more.
_CLEARLY_WORSE = (4.0, 2.0, 1.5)


class GiveUpRule:
    """`values` gives the objective in each trial so far, and `best` is the best median."""

    def __init__(
        self,
        values: Callable[[], Sequence[float]],
        trials: int,
        best: float | None,
        lower_is_better: bool = True,
    ) -> None:
        self._values, self._trials = values, trials
        self._best, self._lower_is_better = best, lower_is_better
        self.gave_up = False

    def met(self, trials: Series) -> StopReason | None:
        if len(trials[0]) >= self._trials:
            return "repeat"
        if self._best is not None and (values := self._values()):
            factor = _CLEARLY_WORSE[min(len(values), len(_CLEARLY_WORSE)) - 1]
            if self._lower_is_better:
                self.gave_up = min(values) > self._best * factor
            else:
                self.gave_up = max(values) < self._best / factor
        return "verdict" if self.gave_up else None

    def expected(self, done: int) -> int:
        return self._trials
