"""The size of a change, as a log ratio that is positive in the direction that is looked for."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from csperf.model.bisection import Bisection
from csperf.model.comparison import Pair

# However large the whole change, a part of this size is told from nothing.
_NOTABLE = math.log1p(0.05)


class Change(NamedTuple):
    size: float
    least: float
    most: float

    @property
    def margin(self) -> float:
        return (self.most - self.least) / 2

    def __neg__(self) -> "Change":
        return Change(-self.size, -self.most, -self.least)


def change_of(pair: Pair, improvement: bool) -> Change:
    """The pair must have a ratio."""
    assert pair.ratio
    sign = 1 if pair.higher_is_better == improvement else -1
    size = sign * math.log(pair.ratio)
    if pair.ratio_ci is None:  # an exact metric needs no interval
        margin = math.inf if pair.verdict == "inconclusive" else 0
        return Change(size, size - margin, size + margin)
    return Change(size, *sorted(sign * math.log(bound) for bound in pair.ratio_ci))


def notable_part(whole: float, threshold: float) -> float:
    """The least part of a change that counts as a step of its own."""
    return max(min(math.log1p(threshold), whole / 2), min(whole / 4, _NOTABLE))


def total(changes: Sequence[Change]) -> Change:
    """Of changes that were measured apart."""
    size = sum(change.size for change in changes)
    margin = math.hypot(*(change.margin for change in changes))
    return Change(size, size - margin, size + margin)


def unexplained(whole: Change, part: Change, threshold: float) -> float:
    """What the whole has beyond the part. 0 if that is small, or within the noise."""
    least = max(notable_part(whole.size, threshold), whole.size / 4)
    are_apart = part.most < whole.least or whole.most < part.least
    rest = whole.size - part.size
    return rest if are_apart and abs(rest) > least else 0


def unexplained_by_largest(bisection: Bisection) -> float:
    if not (bisection.culprits and bisection.ends):
        return 0
    pairs = bisection.ends, bisection.culprits[0].comparison
    whole, part = (change_of(pair, bisection.improvement) for pair in pairs)
    return unexplained(whole, part, bisection.threshold)
