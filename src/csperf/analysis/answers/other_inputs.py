"""Inputs made from a call's own, to measure its rounding error and to test what it assumes.

Each function changes one leaf. They keep what a function may fairly rely on: shapes, order,
symmetry, and whole numbers, which may be counts or indices.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csperf.analysis.answers.tolerance import FEW_VALUES, median_size
from csperf.analysis.answers.values import BLOCK_VALUES, Array, Value, leaves

Change = Callable[[Value], Value]

LARGEST_SCALE = 3
SLIGHT_STEPS = (1, 2, 3, 4)
_HALF_NUDGES_ONE_IN = 16
# A slight change is by one of this many parts.
_PARTS = 16
_SIGNS = np.array([-1, 1], np.int8)
_SCALES = (LARGEST_SCALE, 0.01)
_OUTLIER_TIMES_THE_REST = 100


def widened(leaf: Value) -> Value:
    """Half precision becomes float32, and float32 becomes float64."""
    if not (isinstance(leaf, Array) and leaf.is_float):
        return leaf
    if leaf.is_half:
        return Array(leaf.values.astype(np.float32))
    return Array(leaf.values.astype(np.result_type(leaf.values, float), copy=False))


def can_be_widened(arguments: Value) -> bool:
    return any(leaf.epsilon > np.finfo(float).eps for leaf in _floats(arguments))


def has_whole_floats(arguments: Value) -> bool:
    return any(not _has_fractions(leaf.values) for leaf in _floats(arguments))


def nudged(seed: int, with_whole_floats: bool = False) -> Change:
    """Moves each float by about its last digit, as rounding does. A whole one moves only up."""
    generator = np.random.default_rng(seed)

    def nudge(values: NDArray[Any], leaf: Array) -> NDArray[Any]:
        steps = generator.integers(-1, 2, values.shape, np.int8)
        if leaf.is_half:  # a step for each would be far more than its functions round by
            steps *= generator.integers(0, _HALF_NUDGES_ONE_IN, values.shape, np.int8) == 0
        steps = np.where(values == np.round(values), np.abs(steps) * with_whole_floats, steps)
        moved = values + values * steps * values.real.dtype.type(leaf.epsilon)
        return np.where(np.isfinite(moved), moved, values)

    def change(leaf: Value) -> Value:
        if not (isinstance(leaf, Array) and leaf.is_float):
            return leaf
        with np.errstate(all="ignore"):
            moved = leaf.mapped(lambda values: nudge(values, leaf))
        if _is_symmetric(leaf.values, within=0):
            return leaf.holding(np.triu(moved.values) + np.triu(moved.values, 1).T.conj())
        return moved

    return change


def beyond_the_given(arguments: Value, seed: int) -> Iterator[tuple[str, Change, bool]]:
    """Each with its description, and whether rounding errors should stay as small as they were."""
    floats = [leaf for leaf in _floats(arguments) if _has_fractions(leaf.values)]
    # Beside an array, a single number is more likely a step size or a limit than data.
    has_arrays = any(leaf.values.ndim for leaf in floats)

    def of_data(change: Callable[[Array], Array]) -> Change:
        def change_leaf(leaf: Value) -> Value:
            if isinstance(leaf, Array) and leaf.is_float and _has_fractions(leaf.values):
                return change(leaf) if leaf.values.ndim or not has_arrays else leaf
            return leaf

        return change_leaf

    def signed(leaf: Array) -> Array:
        if _is_symmetric(leaf.values):
            return leaf
        if leaf.values.size == 1 or any((block.real < 0).any() for block in leaf.blocks()):
            return leaf.holding(-leaf.values)
        return leaf.mapped(lambda block: block * generator.choice(_SIGNS, block.size))

    def scaled(by: float) -> Change:
        return of_data(lambda leaf: leaf.holding(leaf.values * by))

    # Beside a sorted array, such as a grid, the other values are likely meant to lie within it.
    has_grid = any(_is_sorted(leaf.values) for leaf in floats)
    if not floats or (has_grid and len(floats) > 1):
        return
    generator = np.random.default_rng(seed)
    if not has_grid:
        yield "with other signs", of_data(signed), True
    for scale in _SCALES:
        yield f"times {scale}", scaled(scale), False


def slightly_changed(arguments: Value, step: int) -> Change:
    """For a make_args that gives the same values every time. Each step gives different ones."""
    # A single number beside an array or a text is likely its length, or an index into it.
    has_bulk = any(map(_is_bulk, leaves(arguments)))

    def change(leaf: Value) -> Value:
        if isinstance(leaf, Array) and leaf.is_float and _has_fractions(leaf.values):
            # Many answers do not depend on the scale, so the last step shrinks large values more.
            share = 1 - 1 / (1 + np.abs(leaf.values)) if step == SLIGHT_STEPS[-1] else 1
            return leaf.holding(leaf.values * (1 - share * step / _PARTS))
        if isinstance(leaf, Array) and leaf.values.size > 1:
            values = leaf.values.reshape(-1)
            if leaf.is_float and (values == values[0]).all():
                return leaf.holding(leaf.values * (step + 1))
            repeated = np.repeat(values[:: step + 1], step + 1)[: values.size]
            return leaf.holding(repeated.reshape(leaf.values.shape))
        if isinstance(leaf, str | bytes) and _is_bulk(leaf):
            return leaf[step * (len(leaf) // _PARTS) :]
        if type(leaf) is int and leaf > 2 * step and not has_bulk:
            return leaf - step * max(1, leaf // _PARTS)
        if isinstance(leaf, Array) and leaf.is_float and not has_bulk:
            return leaf.holding(leaf.values * (1 - step / _PARTS))
        return leaf

    return change


def largest_data(arguments: Value) -> list[Array]:
    """The long arrays of fractions, from the largest down. There are none beside a grid."""
    floats = [leaf for leaf in _floats(arguments) if _has_fractions(leaf.values)]
    if len(floats) > 1 and any(_is_sorted(leaf.values) for leaf in floats):
        return []
    long = (leaf for leaf in floats if leaf.values.size >= FEW_VALUES)
    return sorted(long, key=lambda leaf: -leaf.values.size)


def can_have_outliers(array: Array) -> bool:
    return not (array.is_half or _is_symmetric(array.values) or _is_sorted(array.values))


def with_outliers(array: Array, places: Sequence[int]) -> Change:
    """Each outweighs the sum of all the usual values."""

    def change(leaf: Value) -> Value:
        if not (isinstance(leaf, Array) and leaf.is_view_of(array)):
            return leaf
        values = leaf.values.copy()
        with np.errstate(all="ignore"):
            values.flat[list(places)] = _OUTLIER_TIMES_THE_REST * values.size * median_size(values)
        return leaf.holding(values)

    return change


def _is_bulk(leaf: Value) -> bool:
    if isinstance(leaf, Array):
        return leaf.values.size > 1
    return isinstance(leaf, str | bytes) and len(leaf) > _PARTS


def _floats(arguments: Value) -> Iterator[Array]:
    return (leaf for leaf in leaves(arguments) if isinstance(leaf, Array) and leaf.is_float)


def _sample(values: NDArray[Any]) -> NDArray[Any]:
    return values.reshape(-1)[:: values.size // BLOCK_VALUES | 1]


def _has_fractions(values: NDArray[Any]) -> bool:
    sample = _sample(values)
    return bool(((sample != np.round(sample)) & np.isfinite(sample)).any())


def _is_symmetric(values: NDArray[Any], within: float = 1e-3) -> bool:
    is_square = values.ndim == 2 and values.shape[0] == values.shape[1] > 1
    return is_square and all(
        np.allclose(row, column.conj(), rtol=within, atol=0)
        for row, column in zip(values, values.T, strict=True)
    )


def _is_sorted(values: NDArray[Any]) -> bool:
    return values.ndim == 1 and values.size > 8 and bool((np.diff(_sample(values)) >= 0).all())
