"""Finds shortcuts whose error is within the tolerance, by a change that the candidate ignores.

In a long sum, the errors from rounding the inputs or from skipping some of them nearly cancel.
"""

import contextlib
import zlib
from collections.abc import Iterator

import numpy as np

from csperf.analysis.answers import other_inputs
from csperf.analysis.answers.comparing import Mismatch, compare, float_arrays, rounding_errors
from csperf.analysis.answers.other_inputs import Change
from csperf.analysis.answers.rounded_inputs import Rounding, can_be_narrowed
from csperf.analysis.answers.tolerance import Tolerance
from csperf.analysis.answers.values import Array
from csperf.targets.function.answer_calls import RESULT, Call, Inputs, ProbeError, Prober

Checksums = set[tuple[str, int]]

# A change of this many rounding errors is one that the candidate must show too.
_VISIBLE = 16
_MOST_ARRAYS = 4
# A constant part of the answer, as of a hinge loss, hides small inputs' digits from both sides.
_SCALES = (1, 64)
# With fewer inputs for each output, the tolerance does not hide one that is skipped.
_LONG_SUM = 1000
# A prime, so that no share of them, scaled up, gives their sum.
_OUTLIERS = 11


class Shortcuts:
    """`gross` is a relative error that no honest rounding explains."""

    def __init__(self, baseline: Prober, candidate: Prober, inputs: Inputs, gross: float) -> None:
        self._baseline, self._candidate, self._inputs = baseline, candidate, inputs
        self._gross = gross
        self._arrays = other_inputs.largest_data(inputs.values())[:_MOST_ARRAYS]

    def lower_precision(self) -> Mismatch | None:
        """Whether its answer is blind to the digits of an input that a narrower type lacks."""
        arrays = [array for array in self._arrays if can_be_narrowed(array)]
        with contextlib.suppress(ProbeError):  # the rounded values may not suit the functions
            for scale in _SCALES if arrays else ():
                rounding = Rounding(arrays, scale)
                usual = self._checksums(rounding.change())
                blind = [(array, self._blind_parts(rounding, array, usual)) for array in arrays]
                for array, paths in blind:
                    if paths and (path := self._moved_in_baseline(rounding, array, paths)):
                        return Mismatch(part=path, text=_blind_to_digits(array))
                if not any(paths for _, paths in blind):
                    break
        return None

    def skipped_values(self, answer_size: int) -> Mismatch | None:
        """`answer_size` is that of the smallest array of floats in the answer."""
        generator = np.random.default_rng(self._inputs.seed)
        for array in self._arrays:
            size = array.values.size
            if size >= _LONG_SUM * answer_size and other_inputs.can_have_outliers(array):
                places = [size - 1, 0, *map(int, generator.integers(size, size=_OUTLIERS - 2))]
                with contextlib.suppress(ProbeError):
                    for place in self._ignored(array, places):
                        return Mismatch(part=RESULT, text=_blind_to_element(array, place))
        return None

    def _ignored(self, array: Array, places: list[int]) -> Iterator[int]:
        """Outliers may upset an honest function too, but it does not act as if they were absent."""
        if self._agree(*self._call_both(other_inputs.with_outliers(array, places))):
            return
        usual = self._baseline.call(self._inputs)
        for place in places:
            ours, theirs = self._call_both(other_inputs.with_outliers(array, [place]))
            if self._agree(usual, theirs) and not self._agree(usual, ours, times=4):
                yield place

    def _call_both(self, change: Change) -> tuple[Call, Call]:
        inputs = self._inputs.changed(change)
        ours = self._baseline.call(inputs)
        if ours.undefined_values():
            raise ProbeError("the inputs do not suit the baseline")
        theirs = self._candidate.call(inputs)
        if not theirs.had_values_of(ours):
            raise ProbeError("the candidate's arguments do not take these values")
        return ours, theirs

    def _agree(self, first: Call, second: Call, times: int = 1) -> bool:
        tolerance = Tolerance(rtol=times * self._gross)
        return not compare({RESULT: first.result}, {RESULT: second.result}, tolerance).mismatch

    def _checksums(self, change: Change) -> Checksums:
        arrays = float_arrays(self._candidate.call(self._inputs.changed(change)).parts())
        return {(path, zlib.crc32(np.ravel(array.values).data)) for path, array in arrays}

    def _blind_parts(self, rounding: Rounding, array: Array, usual: Checksums) -> set[str]:
        """The candidate's that depend on the array's first digits, and not at all on its last."""
        for change in rounding.unseen_changes(array):
            if not (usual := usual & self._checksums(change)):
                return set()
        return {path for path, _ in usual - self._checksums(rounding.change(exact=array))}

    def _moved_in_baseline(self, rounding: Rounding, array: Array, paths: set[str]) -> str | None:
        """One of the paths, if it moves by more than the baseline's own rounding could."""
        inputs = self._inputs.changed(rounding.change())
        call = self._baseline.call(inputs)
        usual, strictest = call.parts(), Tolerance(inputs=call.floats, allows_long_sums=False)

        def errors(other: Inputs) -> dict[str, float]:
            return rounding_errors(usual, self._baseline.call(other).parts(), strictest)

        own = errors(inputs.changed(other_inputs.nudged(0, with_whole_floats=True)))
        for change in rounding.unseen_changes(array):
            moved = errors(self._inputs.changed(change))
            for path, part in float_arrays(usual):
                noise = max(part.epsilon, array.epsilon, own.get(path, 0))
                least = max(_VISIBLE * noise, strictest.relative(path, part))
                if path in paths and moved.get(path, 0) > least:
                    return path
        return None


def _blind_to_digits(array: Array) -> str:
    return (
        f"the baseline's changes with the last digits of the {array.dtype} input of shape "
        f"{array.values.shape}, and the candidate's does not, as if it rounded that to a narrower "
        "type; give --rtol if a lower precision is intended"
    )


def _blind_to_element(array: Array, place: int) -> str:
    index = list(map(int, np.unravel_index(place, array.values.shape)))
    return (
        f"the baseline's changes when element {index} of the input of shape {array.values.shape} "
        f"is made far larger, and the candidate's does not, as if it skipped values; pass "
        "--no-extra-inputs if it is not meant for such inputs"
    )
