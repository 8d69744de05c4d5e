"""Whether a series is still measured, by the times of its results and of all the others."""

import itertools
from collections.abc import Iterable
from typing import Literal

Standing = Literal["current", "overdue", "ended"]

DAY_S = 86400
# A series that has had no result for so long, while others had, is no longer measured.
STALE_AFTER_S = 14 * DAY_S
# The results of one night may be hours apart.
_GRACE_S = DAY_S / 2
# A job that is due may have started earlier than on the night before.
_LEEWAY_S = DAY_S / 12
_WAITS_CONSIDERED = 10


def standing_of(times: Iterable[float], newest: float) -> Standing:
    """A job that dies leaves no folder, and so no gap: its series only becomes overdue."""
    own = sorted(times)
    waits = [b - a for a, b in itertools.pairwise(own) if b - a > _GRACE_S][-_WAITS_CONSIDERED:]
    # The longest, since a job may rest at weekends, or meet its kind of machine only at times.
    usual, silence = max(waits, default=0), newest - own[-1]
    if silence > STALE_AFTER_S:
        return "ended"
    return "overdue" if silence > max(usual - _LEEWAY_S, _GRACE_S) else "current"
