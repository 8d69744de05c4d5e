"""From two series of samples to a ratio, a verdict and a gate."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from csperf.analysis.ranks import Shift, paired_shift, unpaired_shift
from csperf.analysis.replicates import replicated_shift, student_quantile
from csperf.analysis.samples import robust_deviation
from csperf.model.comparison import GateOutcome, Interval, Verdict
from csperf.model.criteria import Criteria
from csperf.model.limits import FEWEST_FOR_STANDARD_ERROR


@dataclass(frozen=True)
class Ratio:
    """Candidate over baseline."""

    estimate: float
    interval: Interval | None
    lower_is_better: bool = True

    def verdict(self, threshold: float) -> Verdict:
        if self.interval is None:
            return "inconclusive"
        low, high = self.interval
        if 1 - threshold <= low and high <= 1 + threshold:
            return "same"
        if low <= 1 <= high:
            return "inconclusive"
        return "slower" if (low > 1) == self.lower_is_better else "faster"

    def gate(self, fail_above: float) -> GateOutcome:
        """A rate is judged by the time that the same work would take."""
        if self.interval is None:
            return "undecided"
        low, high = self.interval
        best, worst = (low, high) if self.lower_is_better else (1 / high, 1 / low)
        limit = 1 + fail_above
        return "fail" if best > limit else "pass" if worst <= limit else "undecided"

    def is_clear(self, criteria: Criteria) -> bool:
        """Whether more rounds are needless."""
        if criteria.fail_above is not None:
            return self.gate(criteria.fail_above) != "undecided"
        verdict = self.verdict(criteria.threshold)
        # A difference that looks smaller than the threshold may yet turn out to be `same`.
        is_small = abs(self.estimate - 1) <= criteria.threshold
        return verdict == "same" or (verdict != "inconclusive" and not is_small)


def paired_ratio(
    baseline: Sequence[float],
    candidate: Sequence[float],
    level: float,
    lower_is_better: bool = True,
    replicates: Sequence[Hashable] | None = None,
) -> Ratio:
    """The samples at one position come from one round. All must be positive.

    `replicates` label the rounds, if they are not independent.
    """
    differences = np.log(candidate) - np.log(baseline)
    if replicates is None:
        return ratio_of(paired_shift(differences, level), 0, lower_is_better)
    return ratio_of(replicated_shift(differences.tolist(), replicates, level), 0, lower_is_better)


def unpaired_ratio(
    baseline: Sequence[float],
    candidate: Sequence[float],
    level: float,
    drift: float,
    lower_is_better: bool = True,
) -> Ratio:
    """For runs taken apart, between which the machine may have moved by `drift` either way."""
    shift = unpaired_shift(np.log(baseline).tolist(), np.log(candidate).tolist(), level)
    return ratio_of(shift, drift, lower_is_better)


def summarised_ratio(
    sides: Sequence[tuple[Sequence[float], float | None]],
    level: float,
    drift: float,
    lower_is_better: bool = True,
) -> Ratio:
    """The same where a side is one value with its relative standard error, in place of samples."""
    (first, first_error), (second, second_error) = (
        (math.log(median(values)), error or _median_error(values)) for values, error in sides
    )
    interval = None
    if first_error is not None and second_error is not None:
        quantile = student_quantile(level, FEWEST_FOR_STANDARD_ERROR - 1)
        margin = quantile * math.hypot(first_error, second_error)
        interval = second - first - margin, second - first + margin
    return ratio_of(Shift(second - first, interval), drift, lower_is_better)


def _median_error(values: Sequence[float]) -> float | None:
    if len(values) < FEWEST_FOR_STANDARD_ERROR:
        return None
    return math.sqrt(math.pi / 2 / len(values)) * robust_deviation(np.log(values).tolist())


def ratio_of(shift: Shift, drift: float, lower_is_better: bool) -> Ratio:
    interval = None
    if shift.interval is not None:
        low, high = map(math.exp, shift.interval)
        interval = low / (1 + drift), high * (1 + drift)
    return Ratio(math.exp(shift.estimate), interval, lower_is_better)
