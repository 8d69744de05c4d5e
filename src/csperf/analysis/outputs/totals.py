"""The rule for each token or element of an output, and the totals over all of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from csperf.analysis.outputs.numbers import Flags, Floats
from csperf.model.comparison import NumberError, NumberErrors

_MOST_EXAMPLES = 5


class Table(Protocol):
    """A row for each version, the baseline's first, and a column for each token."""

    values: Floats
    is_number: Flags

    def compare(self, reference: int, rows: slice) -> tuple[Flags, Floats]:
        """Where the rows disagree with one, and each number's distance from it."""
        ...


class ColumnStates:
    """Sorts a table's columns into `wrong`, `masked`, `uncertain` and the rest, which agree.

    Only what varies in both variants is masked. Where the baseline alone varies, the candidate is
    uncertain if the baseline could have given its value.
    """

    def __init__(self, table: Table, baseline_rows: int) -> None:
        self.table, self.baseline_rows = table, baseline_rows
        ours, theirs = slice(1, baseline_rows), slice(baseline_rows, None)
        self.differs, self.distances = table.compare(0, theirs)
        self.in_baseline = _in_any_row(table.compare(0, ours)[0])
        self.wrong = _in_any_row(self.differs) & ~self.in_baseline
        self.in_candidate = np.zeros_like(self.wrong)
        if self.wrong.any() or self.in_baseline.any():
            others = slice(baseline_rows + 1, None)
            self.in_candidate = _in_any_row(table.compare(baseline_rows, others)[0])
        self.masked = self.in_baseline & self.in_candidate
        self.uncertain = self.in_baseline & ~self.in_candidate
        if self.uncertain.any():
            known, value = table.values[:baseline_rows], table.values[baseline_rows]
            is_between = (known.min(axis=0) <= value) & (value <= known.max(axis=0))
            was_seen = ~table.compare(baseline_rows, slice(baseline_rows))[0].all(axis=0)
            self.mark_wrong(self.uncertain & ~is_between & ~was_seen)

    def mark_wrong(self, where: Flags) -> None:
        self.wrong |= where
        self.masked &= ~where
        self.uncertain &= ~where

    def mask(self, where: Flags) -> None:
        self.masked |= where
        self.wrong &= ~where
        self.uncertain &= ~where


@dataclass
class OutputTotals:
    """Of one output. `difference` is the first. With `unchecked_because`, it is no match."""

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
        self, states: ColumnStates, name: Callable[[int], str], describe: Callable[[int, int], str]
    ) -> None:
        """`name` says where a column is. `describe` shows it in the first row and in another."""
        wrong, steady = states.wrong, ~states.masked & ~states.uncertain
        alone = (states.in_baseline ^ states.in_candidate) & ~states.masked
        self.unsteady_tokens += int(alone.sum())
        self.tolerated_numbers += int(((states.distances > 0).any(axis=0) & steady & ~wrong).sum())
        if self.unchecked_because is None and states.uncertain.any():
            self.unchecked_because = (
                f"{name(int(states.uncertain.argmax()))} varies in the baseline alone; mask it "
                "with --ignore-output if it is no result"
            )
        if self.difference is None and wrong.any():
            column = int(wrong.argmax())
            self.difference = describe(
                column, states.baseline_rows + int(states.differs[:, column].argmax())
            )
            if alone[column]:
                who = "baseline" if states.in_baseline[column] else "candidate"
                self.difference += f", and varies in the {who} alone"
        self._add_errors(states, steady, name)

    def _add_errors(self, states: ColumnStates, steady: Flags, name: Callable[[int], str]) -> None:
        table, wrong = states.table, states.wrong
        is_numeric = table.is_number[0] & table.is_number[states.baseline_rows :].all(axis=0)
        self.wrong_numbers += int((wrong & is_numeric).sum())
        self.differs_in_kind |= bool((wrong & ~is_numeric).any())
        absolute = np.where(steady & is_numeric, states.distances.max(axis=0), 0)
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
