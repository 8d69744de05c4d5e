"""Ends a step once it is clear on which side of the probed commit the change lies.

That takes far fewer rounds than a verdict on each side. It is Wald's sequential test of the probed
commit being like one end, against its being like the other.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

from csperf.analysis.paired_test import PairedTest
from csperf.analysis.verdict import Ratio

LEVEL = 0.05
_Z = NormalDist().inv_cdf(1 - LEVEL / 2)
_LOG_ODDS = math.log(1000)
# A commit midway between the ends shows that the change came in several steps.
_LOG_ODDS_AGAINST_MIDWAY = math.log(20)


def is_step_decided(gap: float, tests: Sequence[PairedTest]) -> bool:
    ratios = [test.ratio(LEVEL) for test in tests]
    sound = [ratio for ratio in ratios if isinstance(ratio, Ratio)]
    return len(sound) == len(ratios) == 2 and is_side_clear(gap, *sound)


def is_side_clear(gap: float, before: Ratio, after: Ratio) -> bool:
    """`gap` is the log ratio that the ends are expected to have. The intervals are at LEVEL."""
    if before.interval is None or after.interval is None:
        return False
    first, second = math.log(before.estimate), math.log(after.estimate)
    errors = (math.log(high / low) / 2 / _Z for low, high in (before.interval, after.interval))
    # The probed commit is in both ratios, so its noise counts twice in their difference.
    variance = 3 * fmean(error**2 for error in errors)
    # A gap that was overestimated would make it too sure.
    gap, lead = min(gap, abs(first + second)), abs(first - second)
    is_at_one_end = gap * (lead - gap / 2) > _LOG_ODDS_AGAINST_MIDWAY * variance
    return is_at_one_end and 2 * gap * lead > _LOG_ODDS * variance
