"""Compares every version of a .npy file with the baseline's first, element by element."""

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from csperf.analysis.outputs.filters import Versions
from csperf.analysis.outputs.numbers import Flags, Floats, allowed_error
from csperf.analysis.outputs.totals import ColumnStates, OutputTotals
from csperf.model.answers import Content
from csperf.model.criteria import OutputRules
from csperf.model.limits import KIB

# Of all versions together.
_HELD_ELEMENTS = 1 << 19
_HEADER_BYTES = 64 * KIB


def is_array(content: Content) -> bool:
    return content[: len(npy.MAGIC_PREFIX)] == npy.MAGIC_PREFIX


class _Array:
    """Raises ValueError unless the content is a whole array of numbers."""

    def __init__(self, content: Content) -> None:
        header = io.BytesIO(content[:_HEADER_BYTES])
        is_first = npy.read_magic(header) == (1, 0)
        read = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        self.shape, self.by_columns, self._dtype = read(header)
        self._content, self._start = content, header.tell()
        self.size = math.prod(self.shape)
        is_whole = len(content) == self._start + self.size * self._dtype.itemsize
        if self._dtype.kind not in "biufc" or not is_whole:
            raise ValueError

    def to_rows(self) -> None:
        if self.by_columns:
            whole = self.elements(0, self.size).reshape(self.shape, order="F")
            self._content, self._start, self.by_columns = whole.tobytes(), 0, False

    def elements(self, start: int, stop: int) -> NDArray[Any]:
        first, last = (self._start + at * self._dtype.itemsize for at in (start, stop))
        return np.frombuffer(self._content[first:last], self._dtype)


class _ElementTable:
    def __init__(self, rows: Sequence[NDArray[Any]], rules: OutputRules) -> None:
        self._rows, self._rules = rows, rules
        self.values: Floats = np.array(
            [np.abs(row) if row.dtype.kind == "c" else row for row in rows], float
        )
        self.is_number = np.ones(self.values.shape, bool)

    def compare(self, reference: int, rows: slice) -> tuple[Flags, Floats]:
        first, size = self._rows[reference], np.abs(self.values[reference])
        distances = np.zeros(self.values[rows].shape)
        differs = np.zeros(distances.shape, bool)
        for at, other in enumerate(self._rows[rows]):
            is_whole = first.dtype.kind in "biu" and other.dtype.kind in "biu"
            if is_whole:  # floats cannot hold every 64-bit integer
                differing = np.flatnonzero(first != other)
                distances[at, differing] = np.abs(
                    other[differing].astype(object) - first[differing].tolist()
                )
            else:
                is_same = (first == other) | (np.isnan(first) & np.isnan(other))
                wide = np.result_type(first, other, float)
                distances[at] = np.where(is_same, 0, np.abs(other.astype(wide) - first))
            allowed = allowed_error(self._rules, np.nan_to_num(size, posinf=0), is_whole)
            differs[at] = ~(distances[at] <= allowed)
        return differs, distances


def compare_arrays(ours: Versions, theirs: Versions, rules: OutputRules) -> OutputTotals:
    """Raises ValueError unless all are arrays of numbers."""
    arrays = [_Array(content) for content in (*ours.values(), *theirs.values())]
    first, launches = arrays[0], [*ours, *theirs]
    totals = OutputTotals(tokens=first.size)
    if other := next((array for array in arrays if array.shape != first.shape), None):
        totals.difference = f"its shape is {first.shape} or {other.shape}"
        return totals
    if len({array.by_columns for array in arrays}) > 1:
        for array in arrays:
            array.to_rows()
    step = max(KIB, _HELD_ELEMENTS // len(arrays))
    for start in range(0, first.size, step):
        rows = [array.elements(start, start + step) for array in arrays]
        if all(np.array_equal(rows[0], row) for row in rows[1:]):
            totals.has_answer = True
        else:
            states = ColumnStates(_ElementTable(rows, rules), len(ours))
            _compare_part(totals, rows, states, launches, first, start)
    return totals


def _compare_part(
    totals: OutputTotals,
    rows: Sequence[NDArray[Any]],
    states: ColumnStates,
    launches: Sequence[int],
    array: _Array,
    start: int,
) -> None:
    def name(column: int) -> str:
        index = np.unravel_index(start + column, array.shape, "F" if array.by_columns else "C")
        return f"element {list(map(int, index))}"

    def describe(column: int, version: int) -> str:
        when = f" in launch {launches[version]}" if launches[version] > 1 else ""
        return f"{name(column)} is {rows[0][column]} against {rows[version][column]}{when}"

    is_finite, count = np.isfinite(states.table.values), states.baseline_rows
    states.mark_wrong(
        states.masked & is_finite[:count].all(axis=0) & ~is_finite[count:].all(axis=0)
    )
    masked = states.masked
    totals.has_answer |= not masked.all()
    totals.note_masked(
        int(masked.sum()), lambda: f"{name(int(masked.argmax()))} (it varies in both)"
    )
    totals.add(states, name, describe)
