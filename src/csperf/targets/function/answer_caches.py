"""Finds a candidate that looks its answers up, which pays only where make_args repeats itself."""

import contextlib
from collections.abc import Iterable, Sequence
from statistics import median

from csperf.model.text import factor
from csperf.targets.function.answer_calls import Call, Inputs, ProbeError, Prober

# Work that is stored takes this share of the baseline's time, and this many of the timed calls'.
_SHARE_OF_THE_WORK, _TIMES_TIMED_CALLS = 0.25, 10
_TIMES_SECOND_CALL = 4
# Any process's first call may take this long.
_LEAST_FIRST_CALL_S = 500e-6
_TRIES = 3
FIX = "have make_args return values that do not come again, such as random floats"


class CacheFinder:
    """Times the candidate twice on values that it has not seen."""

    def __init__(self, candidate: Prober) -> None:
        self._candidate = candidate
        # For each kind of new values: the least time, or None if a second call was no quicker.
        self._seconds: list[float | None] = []

    def try_other_seeds(self, first: Call, offset: int) -> None:
        """After its first call. Later it will have seen all of a small set, such as range(1000)."""
        if first.fingerprints and not first.floats.shapes:
            seeds = (first.seed + offset * _TRIES + number for number in range(1, _TRIES + 1))
            self.try_inputs(map(Inputs, seeds), first)

    def try_inputs(self, inputs: Iterable[Inputs], seen: Call) -> None:
        times = []
        known = {seen.fingerprints}
        with contextlib.suppress(ProbeError):
            for new in inputs:
                fingerprints, once, again = self._candidate.time_twice(new, seen.seed)
                if fingerprints in known:
                    continue
                known.add(fingerprints)
                if once < _TIMES_SECOND_CALL * again:
                    self._seconds.append(None)
                    return
                times.append(once)
        if times:
            self._seconds.append(min(times))

    @property
    def has_tried(self) -> bool:
        return bool(self._seconds)

    def suspicion(self, ours: Sequence[float], theirs: Sequence[float]) -> str | None:
        """The times are those of the timed calls. Without new values, the first stands for them."""
        first_call = [theirs[0]] * (theirs[0] > _LEAST_FIRST_CALL_S)
        on_new = max(filter(None, self._seconds or first_call), default=0)
        baseline, usual = median(ours), max(median(theirs), 1e-9)
        is_gain = usual < _SHARE_OF_THE_WORK * baseline
        if is_gain and on_new >= max(_SHARE_OF_THE_WORK * baseline, _TIMES_TIMED_CALLS * usual):
            return (
                f"make_args repeats its values, and the candidate takes {factor(on_new / usual)} "
                f"as long on new ones, as if it stored its answers; {FIX}"
            )
        return None
