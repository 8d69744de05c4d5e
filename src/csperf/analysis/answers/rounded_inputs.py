"""Inputs that differ only in digits which a narrower type of float does not have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csperf.analysis.answers.other_inputs import Change
from csperf.analysis.answers.tolerance import median_size
from csperf.analysis.answers.values import Array, Value

# Just under half a last digit of float16, and of float32.
_UNSEEN_STEPS = {"float32": 1.75 * 2.0**-13, "float64": 1.75 * 2.0**-26}
_BFLOAT16_BITS = 0xFFFF_0000


def can_be_narrowed(array: Array) -> bool:
    return array.dtype in _UNSEEN_STEPS and array.values.dtype.isnative


@dataclass(frozen=True)
class Rounding:
    """Scales the arrays, and rounds them to values that the narrower types hold exactly."""

    arrays: Sequence[Array]
    scale: int

    def change(self, exact: Array | None = None) -> Change:
        """`exact` is only scaled."""

        def change_leaf(leaf: Value) -> Value:
            if not (isinstance(leaf, Array) and any(map(leaf.is_view_of, self.arrays))):
                return leaf
            if exact and leaf.is_view_of(exact):
                return leaf.mapped(lambda values: values * self.scale)
            return leaf.mapped(self._rounded)

        return change_leaf

    def unseen_changes(self, array: Array) -> Iterator[Change]:
        """The array's larger values grow besides, or all, by less than those types can show."""
        return (self._growing(array, least) for least in (median_size(array.values), 0))

    def _growing(self, array: Array, least: float) -> Change:
        def grown(values: NDArray[Any]) -> NDArray[Any]:
            rounded = self._rounded(values)
            factor = 1 + _UNSEEN_STEPS[array.dtype]
            return np.where(np.abs(rounded) >= least * self.scale, rounded * factor, rounded)

        def change_leaf(leaf: Value) -> Value:
            if isinstance(leaf, Array) and leaf.is_view_of(array):
                return leaf.mapped(grown)
            return self.change()(leaf)

        return change_leaf

    def _rounded(self, values: NDArray[Any]) -> NDArray[Any]:
        is_single = values.itemsize == 4
        with np.errstate(all="ignore"):
            values = values * self.scale
            rounded = values.astype(np.float16 if is_single else np.float32).astype(values.dtype)
        rounded = np.where(np.isfinite(rounded) & (rounded != 0), rounded, values)
        if is_single:
            rounded.view(np.uint32)[:] &= _BFLOAT16_BITS
        return np.asarray(rounded)
