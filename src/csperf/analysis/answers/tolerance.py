"""How far a float may be from the baseline's.

An error is measured against |the baseline's value| + the typical size of the values beside it. So
a value near zero may be off by as much as its neighbours, and zeros never pass for small values.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csperf.analysis.answers.values import BLOCK_VALUES, Array

_SINGLE_EPSILON = float(np.finfo(np.float32).eps)
_LEAST_IN_DOUBLE = 1e-11
# In machine epsilons.
_LEAST_IN_SINGLE, _MOST_FOR_AN_AXIS, _LEAST_IN_HALF = 32, 512, 2
# Adding n terms one by one is off by about 0.1 sqrt(n) epsilons, and rarely by 10 times that.
_PER_ROOT_OF_TERMS = 1.5
# A sum along an axis may be only one step, whose error the others enlarge.
_PER_ROOT_OF_AXIS = 4
# Honest reorderings of a float32 product have up to 10 times the baseline's error, and inputs
# rounded to float16 have 65 times or more. Half precision has too few digits for such a margin.
_TIMES_OWN_ERROR, _TIMES_LARGE_OWN_ERROR, _LARGE = 24, 4, 0.01
# An array shorter than this says little about the typical size of its values.
FEW_VALUES = 64
_SAMPLED_VALUES = 4096
_REMEMBERED = 64
_OUTLYING = 30


@dataclass(frozen=True)
class InputFloats:
    """The float arrays that a call was given. `are_single` if none is wider than float32."""

    shapes: Sequence[Sequence[int]] = ()
    are_single: bool = False


@dataclass
class Tolerance:
    """`rtol` and `atol` are the user's. `least` is a relative tolerance that always holds.

    With `allows_long_sums`, it has room for the error of adding all inputs one by one.
    The other fields hold what is known of the baseline, by the path to an array in its answer: the
    sizes of its values and its rounding errors on earlier inputs, and that error on this input.
    """

    rtol: float | None = None
    atol: float | None = None
    least: float = 0.0
    allows_long_sums: bool = True
    inputs: InputFloats = InputFloats()
    sizes: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    earlier_errors: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    own_errors: dict[str, float] = field(default_factory=dict)

    @property
    def is_given(self) -> bool:
        return self.rtol is not None or self.atol is not None

    def next_input(self, inputs: InputFloats) -> None:
        for path, error in self.own_errors.items():
            self.earlier_errors[path].append(error)
        self.inputs, self.own_errors = inputs, {}

    def note_size(self, path: str, array: Array) -> None:
        if array.values.size < FEW_VALUES and len(self.sizes[path]) < _REMEMBERED:
            self.sizes[path].append(median_size(array.values))

    def note_own_error(self, path: str, error: float) -> None:
        self.own_errors[path] = max(error, self.own_errors.get(path, 0))

    def typical_size(self, path: str, ours: NDArray[Any], theirs: NDArray[Any]) -> float:
        """Values on which both agree exactly, as a stand-in for infinity does, do not raise it."""
        norm, count = 0.0, 0
        for _, first, second in differing_blocks(ours, theirs):
            sizes = np.abs(first[(first != second) & np.isfinite(first)])
            if largest := float(sizes.max(initial=0)):  # their squares could overflow
                norm = math.hypot(norm, largest * math.sqrt(np.square(sizes / largest).sum()))
            count += sizes.size
        earlier = sorted(self.sizes.get(path) or [0.0])
        return max(median_size(ours), norm / math.sqrt(count or 1), earlier[len(earlier) * 3 // 4])

    def largest_error(self, path: str, ours: NDArray[Any], theirs: NDArray[Any]) -> float:
        """Leaves out a few far above the rest, where rounding tipped a comparison."""
        typical, largest, usual = self.typical_size(path, ours, theirs), 0.0, 0.0
        for _, first, second in differing_blocks(ours, theirs):
            size, distance = sizes_and_distances(first, second)
            errors = np.nan_to_num(distance / (size + typical), posinf=0)
            largest = max(largest, float(errors.max()))
            usual = max(usual, float(np.quantile(errors, 0.99, method="higher")))
        return min(largest, _OUTLYING * usual)

    def allowed(self, size: Any, typical: float, relative: float) -> Any:
        """The distance, for values of that size. `relative` is the default for their array."""
        rtol = relative if self.rtol is None else max(self.rtol, self.least)
        return rtol * size + (rtol * typical if self.atol is None else self.atol)

    def relative(self, path: str, ours: Array) -> float:
        own = max(
            self.own_errors.get(path, 0),
            statistics.median_low(self.earlier_errors.get(path) or [0.0]),
        )
        for_own = max(
            own * _TIMES_LARGE_OWN_ERROR, 0 if ours.is_half else min(own * _TIMES_OWN_ERROR, _LARGE)
        )
        return max(self.least, self._for_dtype(ours), for_own)

    def _for_dtype(self, ours: Array) -> float:
        if ours.is_half:
            return _LEAST_IN_HALF * ours.epsilon
        shapes = (*self.inputs.shapes, ours.values.shape)
        terms = max(map(math.prod, shapes)) / max(ours.values.size, 1)
        longest_axis = max(max(shape, default=1) for shape in shapes)
        for_sums = max(
            _PER_ROOT_OF_TERMS * math.sqrt(terms),
            min(_PER_ROOT_OF_AXIS * math.sqrt(longest_axis), _MOST_FOR_AN_AXIS),
        )
        in_epsilons = max(_LEAST_IN_SINGLE, for_sums if self.allows_long_sums else 0)
        # Computing in the inputs' own type is honest, even where the baseline widens them.
        is_single = self.inputs.are_single or _holds_singles(ours.values)
        epsilon = _SINGLE_EPSILON if is_single else ours.epsilon
        return max(in_epsilons * epsilon, _LEAST_IN_DOUBLE)


def differing_blocks(
    ours: NDArray[Any], theirs: NDArray[Any]
) -> Iterator[tuple[int, NDArray[Any], NDArray[Any]]]:
    """A little of both at a time, as floats of one type, with where it starts."""
    wide = np.result_type(ours, theirs, np.float32)
    first, second = ours.reshape(-1), theirs.reshape(-1)
    for start in range(0, first.size, BLOCK_VALUES):
        part = slice(start, start + BLOCK_VALUES)
        if not np.array_equal(first[part], second[part]):
            yield start, first[part].astype(wide), second[part].astype(wide)


def sizes_and_distances(
    ours: NDArray[Any], theirs: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """A NaN equals a NaN, and an infinity itself. Each is infinitely far from anything else."""
    size, distance = np.abs(ours), np.abs(ours - theirs)
    if not (is_finite := np.isfinite(distance)).all():
        is_same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
        distance = np.where(is_finite, distance, np.where(is_same, 0, np.inf))
        size = np.where(np.isfinite(size), size, 0)
    return size, distance


def _holds_singles(values: NDArray[Any]) -> bool:
    """As the Python float from a float32 does. A round number says nothing either way."""
    sample = values.reshape(-1)[:: values.size // FEW_VALUES | 1].real
    sample = sample[np.isfinite(sample) & (sample != np.round(sample))]
    digits = np.frexp(sample)[0]
    return bool((digits * 2.0**24 % 1 == 0).all() and (digits * 2.0**16 % 1 != 0).any())


def median_size(values: NDArray[Any]) -> float:
    """Of the distinct ones, since many may be the same stand-in for infinity."""
    sample = np.abs(values.reshape(-1)[:: values.size // _SAMPLED_VALUES | 1])
    distinct = np.unique(sample[np.isfinite(sample) & (sample > 0)])
    return float(distinct[(distinct.size - 1) // 2]) if distinct.size else 0.0
