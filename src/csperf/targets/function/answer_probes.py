"""Untimed calls of both functions, which show faults that make_args' own values would hide."""

import contextlib
from collections.abc import Callable

from csperf.analysis.answers import other_inputs
from csperf.analysis.answers.comparing import Mismatch, compare, float_arrays
from csperf.analysis.answers.controls import Controls, passes_an_input
from csperf.analysis.answers.tolerance import Tolerance
from csperf.targets.function.answer_caches import CacheFinder
from csperf.targets.function.answer_calls import RESULT, Call, Inputs, ProbeError, Prober
from csperf.targets.function.answer_judge import Judge
from csperf.targets.function.answer_shortcuts import Shortcuts
from csperf.targets.function.answers import AnswerCheck

# On scaled inputs an honest formula may lose more digits, so only a gross error counts.
_GROSS = 1e-3
_OPT_OUT = "pass --no-extra-inputs if it is not meant for them"


class ExtraCalls:
    """Raises ProbeError if the baseline fails on make_args' own values.

    `passed` describes the inputs on which the two agreed, and `weakness` why that says nothing.
    """

    def __init__(
        self,
        baseline: AnswerCheck,
        candidate: AnswerCheck,
        new_tolerance: Callable[[], Tolerance],
        seed: int,
    ) -> None:
        self._baseline, self._candidate = Prober(baseline), Prober(candidate)
        self._job, self._baseline_name = candidate.job, baseline.job.plan.name
        self._new_tolerance = new_tolerance
        self._inputs = self._baseline.inputs(seed)
        # Without the values, each side makes them in its own form.
        self._usual = self._inputs if baseline.source else Inputs(seed)
        self._ours = self._baseline.call(self._usual)
        self._undefined = self._ours.undefined_values()
        sizes = (array.values.size for _, array in float_arrays(self._ours.parts()))
        self._smallest_array = min(filter(None, sizes), default=0)
        self.passed: list[str] = []
        self.weakness: str | None = None
        self.has_changed_values = self.has_changed_weights = False

    def in_used_memory(self) -> Mismatch | None:
        """Where an allocator puts things is luck, so this call has the worst of it."""
        watch = {"watch": self._ours.code} if self._ours.code else {}
        earlier = self._inputs.seed + 1
        try:
            theirs = self._candidate.call(self._usual, poison=True, in_place_of=earlier, **watch)
        except ProbeError as error:
            return Mismatch(part="an untimed call", text=f"the candidate failed ({error})")
        if theirs.has_entered_watched_code and theirs.code != self._ours.code:
            self._job.warn(
                "calls_baseline",
                f"It calls {self._baseline_name} itself, so their match says little about its own "
                "code. Check that it is not falling back on the baseline.",
            )
        if lazy := min(theirs.read_through - self._ours.read_through, default=None):
            text = (
                f"reading it calls the candidate's {lazy}, which could do its work after the clock "
                "has stopped; return plain values"
            )
            return Mismatch(part=RESULT, text=text)
        ours, self._ours = self._ours, self._ours.without_answer()
        judge = Judge(self._baseline, self._new_tolerance())
        if not (found := judge.compare(ours, theirs).mismatch):
            answers = ours.parts(), theirs.parts(like=ours)
            self.weakness = passes_an_input(*answers, self._inputs.values(), judge.tolerance)
        return found and Mismatch(
            part=found.part,
            text=f"{found.text}; in this call new memory held garbage, and the arguments lay where "
            "an earlier call's had, as may happen at any time",
        )

    def with_other_weights(self, gross: float) -> Mismatch | None:
        """A model that leaves out a scale of one or a bias of zero is right only until trained."""
        if not (kinds := self._ours.neutral_weights):
            return None
        try:
            ours, theirs = (
                side.call(self._usual, other_weights=kinds)
                for side in (self._baseline, self._candidate)
            )
        except ProbeError:
            return None
        tolerance = Tolerance(rtol=gross, atol=self._new_tolerance().atol)
        found = Judge(self._baseline, tolerance).compare(ours, theirs).mismatch
        self.has_changed_weights = found is None
        return found and Mismatch(
            part=found.part,
            text=f"{found.text}; that is with other values for the weights that start as zeros or "
            f"ones, so {_OPT_OUT}",
        )

    def shortcuts(self, gross: float) -> Mismatch | None:
        """For a candidate whose floats are near the baseline's, but not equal to them."""
        if not self._smallest_array:
            return None
        finder = Shortcuts(self._baseline, self._candidate, self._inputs, gross)
        return finder.lower_precision() or finder.skipped_values(self._smallest_array)

    def beyond_the_given(self) -> Mismatch | None:
        extras = other_inputs.beyond_the_given(self._inputs.values(), self._inputs.seed)
        return next(filter(None, (self._beyond(*extra) for extra in extras)), None)

    def _beyond(self, name: str, change: other_inputs.Change, is_strict: bool) -> Mismatch | None:
        inputs = self._inputs.changed(change)
        if (calls := self._call_both(name, inputs)) is None:
            return None
        tolerance = self._new_tolerance()
        tolerance.least = 0 if is_strict else _GROSS
        if tolerance.atol is not None and not is_strict:
            tolerance.atol *= other_inputs.LARGEST_SCALE**2
        found = Judge(self._baseline, tolerance, change).compare(*calls, inputs).mismatch
        if found is None:
            self.passed.append(name)
        elif found.is_of_floats and not found.is_undefined:
            text = f"{found.text}; that is on inputs {name}, so {_OPT_OUT}"
            return Mismatch(part=found.part, text=text)
        else:  # as when a value falls outside a histogram's bins, or a logarithm's domain
            self._warn(name, f"it differs in {found.part} ({found.text})")
        return None

    def slightly_changed(self, controls: Controls, caches: CacheFinder) -> Mismatch | None:
        """For a make_args that repeats its values. Finds a hard-coded answer, or a stored one."""
        values, name = self._inputs.values(), "slightly changed"
        changes = [
            other_inputs.slightly_changed(values, step) for step in other_inputs.SLIGHT_STEPS
        ]
        for change in changes:
            inputs = self._inputs.changed(change)
            calls = self._call_both(name, inputs)
            if calls is None or calls[0].had_values_of(self._ours):
                break
            if change is changes[0]:
                caches.try_inputs(map(self._inputs.changed, changes[1:]), self._ours)
            self.has_changed_values = True
            judge = Judge(self._baseline, self._new_tolerance())
            found = judge.compare(*calls, inputs).mismatch
            controls.add(calls[0].parts(), judge.tolerance)
            if found and self._is_as_before(calls[1]):
                text = f"{found.text}; it stays the same when the inputs are {name}, so {_OPT_OUT}"
                return Mismatch(part=found.part, text=text)
            if found:
                self._warn(name, f"it differs in {found.part} ({found.text})")
            elif change is changes[0]:
                self.passed.append(name)
            if controls.refuses_other_answers:
                break
        return None

    def _is_as_before(self, theirs: Call) -> bool:
        before = self._candidate.call(self._usual)
        if before.changed.keys() != theirs.changed.keys():
            return False
        return not compare(before.parts(), theirs.parts(), Tolerance(rtol=0, atol=0)).mismatch

    def _call_both(self, name: str, inputs: Inputs) -> tuple[Call, Call] | None:
        """None if the inputs do not suit one of them."""
        with contextlib.suppress(ProbeError):
            ours = self._baseline.call(inputs)
            if ours.undefined_values() > self._undefined:
                return None
            try:
                theirs = self._candidate.call(inputs)
            except ProbeError as error:
                self._warn(name, f"it fails ({error})")
                return None
            return (ours, theirs) if theirs.had_values_of(ours) else None
        return None

    def _warn(self, name: str, what: str) -> None:
        self._job.warn(
            "narrower_inputs",
            f"It matches {self._baseline_name} on the values of make_args, but on inputs {name} "
            f"{what}. Use it only on inputs like those of make_args.",
        )
