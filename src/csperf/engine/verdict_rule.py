"""Stops a comparison at the first planned look at which every answer is clear."""

from collections.abc import Callable, Sequence

from csperf.analysis.alpha_spending import AlphaSpending
from csperf.analysis.paired_test import PairedTest
from csperf.analysis.verdict import Ratio
from csperf.engine.rules import Series
from csperf.model.comparison import Criteria
from csperf.model.run_record import StopReason


class VerdictRule:
    """`contests` gives them with the samples so far. With no maximum, `fixed_rounds` holds."""

    def __init__(
        self,
        paired_tests: Callable[[], Sequence[PairedTest]],
        criteria: Criteria,
        fixed_rounds: int,
    ) -> None:
        self._paired_tests = paired_tests
        self._criteria = criteria
        self._most = criteria.max_rounds or fixed_rounds
        self.looks = AlphaSpending(
            (1 - criteria.confidence) / len(paired_tests()), criteria.max_rounds
        )

    def met(self, trials: Series) -> StopReason | None:
        rounds = len(trials[0])
        if rounds >= self._most:
            return "max_rounds" if self._criteria.max_rounds else "repeat"
        if rounds not in self.looks.early:
            return None
        level = self.looks.early_level(rounds)
        for paired_test in self._paired_tests():
            ratio = paired_test.ratio(level) if paired_test.decisive else None
            if isinstance(ratio, Ratio) and not ratio.is_clear(self._criteria):
                return None
        return "verdict"

    def expected(self, done: int) -> int:
        return next((look for look in self.looks.early if look > done), self._most)

    def level(self, rounds: int, reason: StopReason | None) -> float:
        """For the intervals of a comparison that ended so."""
        return self.looks.level(rounds, reason == "verdict")
