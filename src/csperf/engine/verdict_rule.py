"""Stops a comparison at the first checkpoint at which every verdict is clear."""

import functools
from collections.abc import Callable, Sequence

from csperf.analysis.alpha_spending import AlphaSpending
from csperf.analysis.paired_test import PairedTest
from csperf.analysis.verdict import Ratio
from csperf.engine.rules import Series
from csperf.model.criteria import Criteria
from csperf.model.run_record import StopReason


class VerdictRule:
    """`paired_tests` gives the samples so far. With no maximum, `fixed_rounds` holds.

    `is_answered` may end it at a checkpoint sooner, for a caller that needs less than verdicts.
    """

    def __init__(
        self,
        paired_tests: Callable[[], Sequence[PairedTest]],
        criteria: Criteria,
        fixed_rounds: int,
        is_answered: Callable[[Sequence[PairedTest]], bool] | None = None,
    ) -> None:
        self._paired_tests = paired_tests
        self._criteria, self._is_answered = criteria, is_answered
        self._most = criteria.max_rounds or fixed_rounds
        is_open_ended = criteria.max_rounds is not None
        self._is_exact = is_open_ended and all(test.metric.exact for test in paired_tests())

    @functools.cached_property
    def _spending(self) -> AlphaSpending:
        """Not before the variants are prepared, since each benchmark that they list is a test."""
        alpha = (1 - self._criteria.confidence) / len(self._paired_tests())
        return AlphaSpending(alpha, self._criteria.max_rounds)

    @property
    def fewest_rounds(self) -> int:
        return self._spending.fewest_rounds

    def met(self, trials: Series) -> StopReason | None:
        rounds = len(trials[0])
        if rounds >= self._most:
            return "max_rounds" if self._criteria.max_rounds else "repeat"
        if self._is_exact:
            return "verdict"
        if rounds not in self._spending.checkpoints:
            return None
        if self._is_answered and self._is_answered(self._paired_tests()):
            return "verdict"
        level = self._spending.checkpoint_level(rounds)
        for paired_test in self._paired_tests():
            ratio = paired_test.ratio(level) if paired_test.decisive else None
            if isinstance(ratio, Ratio) and not ratio.is_clear(self._criteria):
                return None
        return "verdict"

    def expected(self, done: int) -> int:
        return next((point for point in self._spending.checkpoints if point > done), self._most)

    def level(self, rounds: int, reason: StopReason | None) -> float:
        """For the intervals of a comparison that ended so."""
        return self._spending.level(rounds, reason == "verdict")
