"""The rule for each place in an output, and the totals over all of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from csperf.analysis.outputs.numbers import Flags, Floats
from csperf.model.comparison import NumberError, NumberErrors

_MOST_EXAMPLES = 5


class Table(Protocol):
    """A row for each version, the baseline's first, and a column for each place."""

    values: Floats
    is_number: Flags

    def compare(self, reference: int, rows: slice) -> tuple[Flags, Floats]:
        """Where the rows disagree with one, and each number's distance from it."""
        ...


class Places:
    """Sorts the places of a table into `wrong`, `masked`, `doubtful` and the rest, which agree.

    Only what varies in both variants is masked. Where the baseline alone varies, the candidate is
    doubtful if the baseline could have given its value.
    """

    def __init__(self, table: Table, baseline_rows: int) -> None:
        self.table, self.baseline_rows = table, baseline_rows
        ours, theirs = slice(1, baseline_rows), slice(baseline_rows, None)
        self.apart, self.distances = table.compare(0, theirs)
        self.in_baseline = _in_any_row(table.compare(0, ours)[0])
        self.wrong = _in_any_row(self.apart) & ~self.in_baseline
        self.in_candidate = np.zeros_like(self.wrong)
        if self.wrong.any() or self.in_baseline.any():
            others = slice(baseline_rows + 1, None)
            self.in_candidate = _in_any_row(table.compare(baseline_rows, others)[0])
        self.masked = self.in_baseline & self.in_candidate
        self.doubtful = self.in_baseline & ~self.in_candidate
        if self.doubtful.any():
            known, value = table.values[:baseline_rows], table.values[baseline_rows]
            is_between = (known.min(axis=0) <= value) & (value <= known.max(axis=0))
            was_seen = ~table.compare(baseline_rows, slice(baseline_rows))[0].all(axis=0)
            self.refuse(self.doubtful & ~is_between & ~was_seen)

    def refuse(self, where: Flags) -> None:
        self.wrong |= where
        self.masked &= ~where
        self.doubtful &= ~where

    def mask(self, where: Flags) -> None:
        self.masked |= where
        self.wrong &= ~where
        self.doubtful &= ~where


@dataclass
class Findings:
    """Of one output. `difference` is the first; `doubt` says why it may not be called a match."""

    difference: str | None = None
    unchecked_because: str | None = None
    has_answer: bool = False
    size_bytes: int = 0
    tokens: int = 0
    masked_tokens: int = 0
    unsteady_tokens: int = 0
    tolerated_numbers: int = 0
    masked: list[str] = field(default_factory=list)
    wrong_numbers: int = 0
    # Something differs that no tolerance would excuse.
    differs_in_kind: bool = False
    largest_absolute: NumberError | None = None
    largest_relative: NumberError | None = None
    _needed_rtol: float = 0.0

    def note_masked(self, count: int, example: Callable[[], str]) -> None:
        self.masked_tokens += count
        if count and len(self.masked) < _MOST_EXAMPLES and (text := example()) not in self.masked:
            self.masked.append(text)

    def add(
        self, places: Places, name: Callable[[int], str], contrast: Callable[[int, int], str]
    ) -> None:
        """`name` says where a column is. `contrast` shows it in the first row and in another."""
        wrong, steady = places.wrong, ~places.masked & ~places.doubtful
        alone = (places.in_baseline ^ places.in_candidate) & ~places.masked
        self.unsteady_tokens += int(alone.sum())
        self.tolerated_numbers += int(((places.distances > 0).any(axis=0) & steady & ~wrong).sum())
        if self.unchecked_because is None and places.doubtful.any():
            self.unchecked_because = (
                f"{name(int(places.doubtful.argmax()))} varies in the baseline alone; mask it with "
                "--ignore-output if it is no result"
            )
        if self.difference is None and wrong.any():
            column = int(wrong.argmax())
            self.difference = contrast(
                column, places.baseline_rows + int(places.apart[:, column].argmax())
            )
            if alone[column]:
                who = "baseline" if places.in_baseline[column] else "candidate"
                self.difference += f", and varies in the {who} alone"
        self._add_errors(places, steady, name)

    def _add_errors(self, places: Places, steady: Flags, name: Callable[[int], str]) -> None:
        table, wrong = places.table, places.wrong
        is_numeric = table.is_number[0] & table.is_number[places.baseline_rows :].all(axis=0)
        self.wrong_numbers += int((wrong & is_numeric).sum())
        self.differs_in_kind |= bool((wrong & ~is_numeric).any())
        absolute = np.where(steady & is_numeric, places.distances.max(axis=0), 0)
        relative = np.where(absolute == 0, 0, absolute / np.abs(table.values[0]))
        # A given tolerance takes the place of the last decimal's, so it must cover those too.
        needed = np.where(wrong | (relative < 1e-3), relative, 0).max(initial=0)
        is_unmeasurable = math.isnan(needed) or (wrong & is_numeric & (relative == 0)).any()
        self._needed_rtol = max(self._needed_rtol, math.inf if is_unmeasurable else float(needed))
        self.largest_absolute = _larger(self.largest_absolute, absolute, wrong, name)
        self.largest_relative = _larger(self.largest_relative, relative, wrong, name)

    def errors(self) -> NumberErrors | None:
        if not self.wrong_numbers:
            return None
        can_pass = not self.differs_in_kind and 0 < self._needed_rtol < math.inf
        return NumberErrors(
            count=self.wrong_numbers,
            largest_absolute=self.largest_absolute,
            largest_relative=self.largest_relative,
            passing_rtol=_rounded_up(self._needed_rtol) if can_pass else None,
        )


def _in_any_row(flags: Flags) -> Flags:
    return np.asarray(flags.any(axis=0))


def _larger(
    known: NumberError | None, errors: Floats, wrong: Flags, name: Callable[[int], str]
) -> NumberError | None:
    errors = np.where(wrong & np.isfinite(errors), errors, 0)
    if errors.max(initial=0) <= (known.size if known else 0):
        return known
    return NumberError(float(errors.max()), name(int(errors.argmax())))


def _rounded_up(value: float) -> float:
    """To two digits."""
    digits, exponent = f"{value:.9e}".split("e")
    return float(f"{math.floor(float(digits) * 10 + 1) / 10}e{exponent}")
