"""Sets the largest culprit against the change between the ends."""

from csperf.analysis.bisection.search import change_of, notable_part
from csperf.model.bisection import Bisection


def is_only_a_part(bisection: Bisection) -> bool:
    return _clear_excess(bisection) < 0


def exceeds_the_whole(bisection: Bisection) -> bool:
    return _clear_excess(bisection) > 0


def _clear_excess(bisection: Bisection) -> float:
    """0 if it is small, or within the noise."""
    if not (bisection.culprits and bisection.ends):
        return 0
    pairs = bisection.ends, bisection.culprits[0].comparison
    whole, part = (change_of(pair, bisection.improvement) for pair in pairs)
    least = max(notable_part(whole.size, bisection.threshold), whole.size / 4)
    are_apart = part.most < whole.least or whole.most < part.least
    excess = part.size - whole.size
    return excess if are_apart and abs(excess) > least else 0
