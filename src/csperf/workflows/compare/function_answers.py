"""Sets up the answer check of each pair of functions, which runs while they are timed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from csperf.model.comparison import Parity
from csperf.model.criteria import OutputRules
from csperf.model.plan import Plan
from csperf.targets.function.answers import AnswerCheck
from csperf.workflows.compare.matrix import VariantMatrix, VariantPair
from csperf.workflows.run.measurement import Measurement

if TYPE_CHECKING:
    from csperf.targets.function.answer_pair import PairCheck


class FunctionAnswers:
    def __init__(
        self, matrix: VariantMatrix, measurements: Sequence[Measurement], rules: OutputRules
    ) -> None:
        self._matrix, self._measurements, self._rules = matrix, measurements, rules
        self._checks: dict[VariantPair, PairCheck] = {}

    def begin(self) -> None:
        """After the variants are prepared, and before their first calls."""
        for pair in dict.fromkeys(self._matrix.all_pairs()):
            first, second = (measurement.job.output.calls for measurement in self._both(pair))
            is_wanted = pair.compares_answers if self._rules.check is None else self._rules.check
            if isinstance(first, AnswerCheck) and isinstance(second, AnswerCheck) and is_wanted:
                from csperf.targets.function.answer_pair import PairCheck

                self._checks[pair] = PairCheck(
                    first, second, pair.rules_from(self._rules), self._get_same_arguments(pair)
                )

    def finish(self) -> None:
        """After the last round, and before the workers end."""
        for pair, check in self._checks.items():
            if not any(measurement.failure for measurement in self._both(pair)):
                self._both(pair)[1].job.display.stage("Checking the answers")
                check.finish()

    def parity(self, pair: VariantPair) -> Parity | None:
        """None unless both are functions."""
        return self._checks[pair].parity() if pair in self._checks else None

    def _both(self, pair: VariantPair) -> tuple[Measurement, Measurement]:
        return self._measurements[pair.baseline], self._measurements[pair.candidate]

    def _get_same_arguments(self, pair: VariantPair) -> bool:
        """By their plans. With --against, each has the make_args of its own commit."""
        jobs = [measurement.job for measurement in self._both(pair)]
        first, second = (_decides_arguments(job.plan) for job in jobs)
        return first == second and jobs[0].build_directory == jobs[1].build_directory


def _decides_arguments(plan: Plan) -> object:
    return plan.function and (plan.function.make_args, plan.function.parameters, plan.env)
