"""Sets one call against the baseline's, and measures the baseline's rounding when it matters."""

import contextlib
from collections.abc import Iterator

from csperf.analysis.answers import other_inputs
from csperf.analysis.answers.comparing import (
    Compared,
    Mismatch,
    compare,
    float_arrays,
    rounding_errors,
)
from csperf.analysis.answers.tolerance import FEW_VALUES, Tolerance
from csperf.targets.function.answer_calls import RESULT, Call, Inputs, ProbeError, Prober

# A larger difference from the run in float64 means that the function does not take that type.
_MOST_ERROR_FROM_WIDENING = 0.1
# A larger one from moving whole numbers means that they are labels or indices.
_MOST_ERROR_FROM_WHOLES = 1e-4
# One number's rounding error may be small by luck, so it takes several calls to know it.
_NUDGES, _OTHER_INPUTS = 3, 6
# Threads that add in any order change an answer by less than this many default tolerances.
_ORDER_OF_SUMS = 10


class Judge:
    """`change` is what was done to make_args' values, for all the calls that it is given."""

    def __init__(
        self, baseline: Prober, tolerance: Tolerance, change: other_inputs.Change | None = None
    ) -> None:
        self._baseline, self._change = baseline, change
        self.tolerance = tolerance
        # Goes up whenever the tolerance does.
        self.loosenings = 0

    def compare(self, ours: Call, theirs: Call, inputs: Inputs | None = None) -> Compared:
        """`inputs` are those of both calls, unless their seed gives them."""
        if mismatch := _unlike_effects(ours, theirs):
            return Compared(mismatch)
        self.tolerance.next_input(ours.floats)
        self._note_sizes(ours)
        first, second = ours.parts(), theirs.parts(like=ours)
        compared = compare(first, second, self.tolerance)
        if _may_be_rounding(compared) and self.tolerance.rtol is None:
            for _ in self._loosen(ours, inputs):
                self.loosenings += 1
                compared = compare(first, second, self.tolerance)
                if not _may_be_rounding(compared):
                    break
        return compared

    def randomness(self, ours: Call, repeats: int, by: Prober | None = None) -> Mismatch | None:
        """How the baseline's answer differs between calls on equal values. Raises ProbeError.

        `by` makes the repeated calls, if not the baseline's own process.
        """
        inputs, by = Inputs(ours.seed), by or self._baseline
        for _ in range(repeats):
            again = by.call(inputs)
            if not again.had_values_of(ours):
                inputs = self._baseline.inputs(ours.seed)
                ours, again = self._baseline.call(inputs), by.call(inputs)
            # Its measured rounding errors are left out, since randomness would be among them.
            tolerance = Tolerance(inputs=ours.floats, sizes=self.tolerance.sizes)
            least = max((tolerance.relative(*it) for it in float_arrays(ours.parts())), default=0)
            tolerance.least = min(_ORDER_OF_SUMS * least, max(least, 1e-4))
            found = _unlike_effects(ours, again)
            if found := found or compare(ours.parts(), again.parts(), tolerance).mismatch:
                return found
        return None

    def _note_sizes(self, call: Call) -> None:
        for path, array in float_arrays(call.parts()):
            self.tolerance.note_size(path, array)

    def _loosen(self, ours: Call, inputs: Inputs | None) -> Iterator[None]:
        """Yields after each thing that it has learnt, the cheapest first."""
        if not self.tolerance.allows_long_sums:
            self.tolerance.allows_long_sums = True
            yield
        with contextlib.suppress(ProbeError):
            if inputs is None:
                inputs = self._baseline.inputs(ours.seed)
                if inputs.fingerprints != ours.fingerprints:
                    ours = self._baseline.call(inputs)
            if other_inputs.can_be_widened(inputs.values()):
                with contextlib.suppress(ProbeError):
                    wide = self._baseline.call(inputs.changed(other_inputs.widened), wide=True)
                    self._note_errors(ours, wide, _MOST_ERROR_FROM_WIDENING)
                    yield
            is_small = any(a.values.size < FEW_VALUES for _, a in float_arrays(ours.parts()))
            nudges = _NUDGES if is_small else 1
            for number in range(nudges):
                nudged = inputs.changed(other_inputs.nudged(number))
                self._note_errors(ours, self._baseline.call(nudged))
                yield
            for number in range(nudges if other_inputs.has_whole_floats(inputs.values()) else 0):
                with contextlib.suppress(ProbeError):
                    nudged = inputs.changed(other_inputs.nudged(number, with_whole_floats=True))
                    self._note_errors(ours, self._baseline.call(nudged), _MOST_ERROR_FROM_WHOLES)
                    yield
            for number in range(_OTHER_INPUTS if is_small else 0):
                other = Inputs(ours.seed + number + 1)
                if self._change:
                    other = self._baseline.inputs(other.seed).changed(self._change)
                self._note_sizes(self._baseline.call(other))
                yield

    def _note_errors(self, ours: Call, other: Call, most: float = float("inf")) -> None:
        for path, error in rounding_errors(ours.parts(), other.parts(), self.tolerance).items():
            if error <= most:
                self.tolerance.note_own_error(path, error)


def _may_be_rounding(compared: Compared) -> bool:
    found = compared.mismatch
    return found is not None and found.is_of_floats and not found.is_undefined


def _unlike_effects(ours: Call, theirs: Call) -> Mismatch | None:
    if theirs.is_late:
        return Mismatch(
            part=RESULT,
            text="it still changed after the call had returned; wait for the work to end",
        )
    for order in sorted(ours.changed.keys() ^ theirs.changed.keys()):
        if order in ours.changed:
            part, text = ours.changed[order][0], "the baseline changes it, and the candidate"
        elif order < len(ours.fingerprints):
            part, text = theirs.changed[order][0], "the candidate changes it, and the baseline"
        else:
            continue
        return Mismatch(part=f"argument {part + 1}", text=f"{text} does not")
    return None
