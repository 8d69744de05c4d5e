"""Negative controls: a check counts only once it has refused answers that are known to be wrong."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csperf.analysis.answers.comparing import Parts, compare, float_arrays, rounding_errors
from csperf.analysis.answers.tolerance import Tolerance, median_size
from csperf.analysis.answers.values import BLOCK_VALUES, Array, Opaque, Value, leaves

# In machine epsilons. A smaller change is rounding, as after a transform and its inverse.
_LEAST_CHANGE = 8
# A candidate that is off by less than this share of the baseline's change has made that change.
_CLOSE = 0.25


class Controls:
    """Is given the baseline's answers, each to other inputs than the last."""

    def __init__(self) -> None:
        self._has_values = False
        self._has_nonzero = False
        # By the path of each array of floats that is not all zeros.
        self._refuses_zeros: dict[str, bool] = {}
        self.refuses_other_answers = False
        self._last: Parts | None = None

    def add(self, answer: Parts, tolerance: Tolerance) -> None:
        if not self._has_nonzero:
            found = [leaf for part in answer.values() for leaf in leaves(part)]
            self._has_values |= any(leaf is not None for leaf in found)
            self._has_nonzero = any(map(_is_nonzero, found))
        for path, array in float_arrays(answer):
            if not self._refuses_zeros.get(path) and _is_nonzero(array):
                scale = median_size(array.values), tolerance.relative(path, array)
                self._refuses_zeros[path] = any(
                    size > tolerance.allowed(size, *scale) for size in map(_largest, array.blocks())
                )
        if self._last is not None:
            self.refuses_other_answers = answer.keys() != self._last.keys() or bool(
                compare(_beginnings(answer), _beginnings(self._last), tolerance).mismatch
                or compare(answer, self._last, tolerance).mismatch
            )
        self._last = None if self.refuses_other_answers else answer

    def weakness(self, needs_other_answers: bool = True) -> str | None:
        """Why a match would mean nothing, and the fix."""
        if not self._has_values:
            return "the baseline returns nothing and changes no argument; return its result"
        if not self._has_nonzero:
            return (
                "the check would pass zeros, as the baseline's answer is all zeros, NaNs or empty; "
                "give it inputs for which it is not"
            )
        if path := next((path for path, is_ok in self._refuses_zeros.items() if not is_ok), None):
            return f"the check would pass zeros for {path}; lower --rtol and --atol"
        if needs_other_answers and not self.refuses_other_answers:
            return (
                "the check would pass the answer to other inputs, as the baseline's changes less "
                "than the tolerance; use inputs that it depends on, or lower --rtol and --atol"
            )
        return None


def passes_an_input(ours: Parts, theirs: Parts, inputs: Value, tolerance: Tolerance) -> str | None:
    """As a weakness. A small step of a simulation may move its state by less than the tolerance."""
    for path, array in float_arrays(ours):
        for leaf in leaves(inputs):
            if not (isinstance(leaf, Array) and leaf.values.shape == array.values.shape):
                continue
            moved, still = {path: array}, {path: leaf}
            if (
                compare(_beginnings(moved), _beginnings(still), tolerance).mismatch
                or compare(moved, still, tolerance).mismatch
            ):
                continue
            change = rounding_errors(moved, still, tolerance).get(path, 0)
            error = rounding_errors(ours, theirs, tolerance).get(path, 0)
            if change > _LEAST_CHANGE * array.epsilon and error > _CLOSE * change:
                return (
                    f"the check would pass an unchanged input for {path}, as the baseline changes "
                    "it by less than the tolerance; take a larger step, or lower --rtol and --atol"
                )
    return None


def _beginnings(answer: Parts) -> Parts:
    """Of its large arrays. Those of two answers to other inputs nearly always differ."""
    return {
        name: part.holding(next(part.blocks()))
        if isinstance(part, Array) and part.values.size > BLOCK_VALUES
        else None
        for name, part in answer.items()
    }


def _largest(values: NDArray[Any]) -> float:
    sizes = np.abs(values)
    return float(np.max(sizes, initial=0, where=np.isfinite(sizes)))


def _is_nonzero(leaf: Value) -> bool:
    if isinstance(leaf, Array):
        return any(map(_largest if leaf.is_float else np.count_nonzero, leaf.blocks()))
    if isinstance(leaf, bytes):
        return leaf.count(0) < len(leaf)
    return bool(leaf) and not isinstance(leaf, Opaque)
