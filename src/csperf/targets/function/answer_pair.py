"""Checks one function's answers against its baseline's, call by call while they are timed."""

import contextlib
import functools
from collections.abc import Iterator

from csperf.analysis.answers.comparing import Compared, Mismatch
from csperf.analysis.answers.controls import Controls
from csperf.analysis.answers.tolerance import Tolerance
from csperf.model.comparison import Parity, ParityOutcome
from csperf.model.criteria import OutputRules
from csperf.model.text import counted, printable, size
from csperf.targets.function.answer_caches import FIX, CacheFinder
from csperf.targets.function.answer_calls import RESULT, Call, Inputs, ProbeError, Prober
from csperf.targets.function.answer_judge import Judge
from csperf.targets.function.answer_probes import ExtraCalls
from csperf.targets.function.answers import AnswerCheck, Captured, is_too_much_to_hold

# A match within more than this says too little.
_LOOSEST = 0.1
# A baseline that picks among a few answers may repeat one by chance.
_REPEATS_AFTER_A_MISMATCH = 4
_MORE_CONTROLS = 3
# An error of this share, and of twice the tolerance, is not from rounding.
_GROSS = 0.01


class PairCheck:
    """`is_same_work` if the two are meant to get the same values. `finish` completes the check."""

    def __init__(
        self, baseline: AnswerCheck, candidate: AnswerCheck, rules: OutputRules, is_same_work: bool
    ) -> None:
        self._sides = baseline, candidate
        self._rules, self._is_same_work = rules, is_same_work
        self._baseline, self._new_baseline = Prober(baseline), Prober(baseline, anew=True)
        self._judge = Judge(self._baseline, self._new_tolerance())
        self._controls = Controls()
        self._caches = CacheFinder(Prober(candidate))
        # Each check of a candidate needs values that the others have not shown it.
        self._number = len(candidate.listeners)
        self._calls = self._calls_with_lost_values = 0
        self._waiting: tuple[dict[int, Call], dict[int, Call]] = ({}, {})
        self._seconds: tuple[list[float], list[float]] = ([], [])
        self._last: Call | None = None
        self._lost: str | None = None
        self._distinct_inputs: set[tuple[int, ...]] = set()
        self._largest = Compared()
        self._mismatch: Mismatch | None = None
        self._unchecked_because: str | None = None
        self._is_settled = self._is_finished = self._is_refused = False
        self._had_equal_values = True
        self._extra_inputs: list[str] = []
        self._has_changed_weights = False
        for side, check in enumerate(self._sides):
            check.listeners.append(functools.partial(self._add, side))

    def finish(self) -> None:
        """Makes the untimed calls. Both variants' workers must still be there."""
        with self._probing():
            while self._waiting[1] and not self._is_settled:
                self._stop_waiting(1)
            self._waiting[0].clear()
            if self._last and not self._is_settled:
                self._look_for_doubts(self._last)
                self._last = self._last.without_answer()
                if not self._unchecked_because:
                    self._make_extra_calls(self._last)
        self._is_finished = True

    def parity(self) -> Parity:
        outcome: ParityOutcome = "unchecked"
        source, calls = RESULT, self._calls
        if self._mismatch:
            outcome, source = "mismatch", self._mismatch.part
            detail = f"{source}: {self._mismatch.text}"
        elif self._unchecked_because:
            detail = self._unchecked_because
        elif not (self._is_finished and calls):
            detail = "the check did not come to its end"
        else:
            outcome, detail = "match", self._evidence(calls)
        is_same_work = self._is_same_work or self._had_equal_values
        return Parity(
            outcome=outcome,
            enforced=bool(self._rules.check) or is_same_work,
            required=bool(self._rules.check) or self._is_refused,
            source=None if outcome == "match" else source,
            detail=printable(detail),
            launches=2 * calls,
            compared_bytes=self._largest.size_bytes,
            compared_tokens=self._largest.values,
            tolerated_numbers=self._largest.tolerated,
        )

    def _new_tolerance(self) -> Tolerance:
        rules = self._rules
        return Tolerance(
            rtol=rules.rtol if rules.rtol_given else None,
            atol=rules.atol if rules.atol_given else None,
            allows_long_sums=False,
        )

    def _add(self, side: int, captured: Captured) -> None:
        if self._is_settled:
            return
        call = Call.of(captured)
        if side == 1 and not (self._calls or self._waiting[1] or call.was_sent_values):
            self._caches.try_other_seeds(call, self._number)
        own, others = self._waiting[side], self._waiting[1 - side]
        with self._probing():
            if other := others.pop(call.seed, None):
                self._compare(*((other, call) if side else (call, other)))
            else:
                own[call.seed] = call
                if is_too_much_to_hold([held.size_bytes for held in own.values()]):
                    self._stop_waiting(side)

    def _stop_waiting(self, side: int) -> None:
        """For its oldest call. A baseline on the CPU has none that goes with a traced call."""
        call = self._waiting[side].pop(next(iter(self._waiting[side])))
        sent = self._sides[1].values_sent(call.seed)
        if side == 1 and not call.was_sent_values:
            self._compare(self._baseline.call(Inputs(call.seed)), call)
        elif side == 1 and sent:
            inputs = Inputs(call.seed, sent[0].get("values"), sent[1])
            self._compare(self._baseline.call(inputs), call)

    @contextlib.contextmanager
    def _probing(self) -> Iterator[None]:
        try:
            yield
        except ProbeError as error:
            self._withhold(f"the baseline failed when it was called again: {error}")

    def _compare(self, ours: Call, theirs: Call) -> None:
        if not theirs.had_values_of(ours):
            if self._is_same_work and self._starts_sending_values(ours, theirs):
                return
            self._had_equal_values = False
        if ours.is_late:
            self._withhold("the baseline's answer still changed after it had returned")
            return
        loosenings = self._judge.loosenings
        compared = self._judge.compare(ours, theirs)
        if compared.mismatch:
            self._refuse(ours, theirs, compared.mismatch)
            return
        if self._is_same_work and not (self._had_equal_values or self._sides[1].has_own_form):
            text = (
                "make_args gave the two different values, although it is not told the variant; "
                "look for code that changes what it draws"
            )
            self._mismatch, self._is_settled = Mismatch(part="the arguments", text=text), True
            return
        if self._judge.loosenings > loosenings:
            self._controls = Controls()
        self._controls.add(ours.parts(), self._judge.tolerance)
        self._note(compared, ours, theirs)

    def _starts_sending_values(self, ours: Call, theirs: Call) -> bool:
        """Whether the values differ because no seed decides them, as with os.urandom.

        Each device also has a generator of its own. The baseline then makes them for both.
        """
        baseline, candidate = self._sides
        if ours.was_sent_values and theirs.was_sent_values:
            return False
        if baseline.source is None:
            is_by_device = baseline.job.plan.backend != candidate.job.plan.backend
            is_known_to_repeat = not self._had_equal_values
            if not (is_by_device and ours.floats.shapes and ours.floats == theirs.floats) and (
                is_known_to_repeat or self._repeats_its_values(ours)
            ):
                return False
            baseline.source = baseline
        candidate.source = baseline.source
        return True

    def _repeats_its_values(self, ours: Call) -> bool:
        """Those that are drawn at import, or ordered by a hash, repeat only within a process."""
        probers = self._baseline, self._baseline, self._new_baseline
        return all(it.inputs(ours.seed).fingerprints == ours.fingerprints for it in probers)

    def _refuse(self, ours: Call, theirs: Call, mismatch: Mismatch) -> None:
        randomness = self._judge.randomness(ours, _REPEATS_AFTER_A_MISMATCH)
        if randomness and (randomness.is_of_form or not mismatch.is_of_form):
            self._withhold(_random(randomness))
            return
        randomness = self._between_processes(ours) if theirs.had_values_of(ours) else None
        if randomness and (randomness.is_of_form or not mismatch.is_of_form):
            self._withhold(
                f"the baseline itself differs from process to process in {randomness.part} "
                f"({randomness.text.partition(';')[0]}); seed any random numbers that its module "
                "draws, and sort what comes from a set"
            )
            return
        text = mismatch.text
        if not theirs.had_values_of(ours):
            text += "; make_args gave the two different values"
        elif self._calls:
            text += f"; it was right in {counted(self._calls, 'call')} before"
        self._mismatch, self._is_settled = Mismatch(part=mismatch.part, text=text), True

    def _between_processes(self, ours: Call) -> Mismatch | None:
        """A process may cost seconds, so one that agrees stands for all the candidates."""
        baseline, found = self._sides[0], None
        if not baseline.is_known_to_repeat_anew:
            with contextlib.suppress(ProbeError):
                found = self._judge.randomness(ours, 1, self._new_baseline)
            baseline.is_known_to_repeat_anew = found is None
        return found

    def _withhold(self, reason: str) -> None:
        """Ends the check without a match."""
        self._unchecked_because, self._is_settled = reason, True

    def _note(self, compared: Compared, ours: Call, theirs: Call) -> None:
        """A doubt leaves the check going, since a later call may yet be wrong."""
        self._last = ours
        self._distinct_inputs.add(ours.fingerprints)
        self._calls += 1
        if ours.seconds is not None and theirs.seconds is not None:
            self._seconds[0].append(ours.seconds)
            self._seconds[1].append(theirs.seconds)
        self._calls_with_lost_values += compared.lost is not None
        self._lost = compared.lost or self._lost
        self._largest = max(self._largest, compared, key=lambda it: (it.values, it.tolerated))
        unreadable = compared.unreadable
        if argument := ours.unreadable_argument or theirs.unreadable_argument:
            unreadable = unreadable or f"an argument holds an object of type {argument}"
        if unreadable:
            self._unchecked_because = (
                f"{unreadable}, which csperf cannot compare; use arrays, numbers, text, and lists "
                "and dictionaries of them, or pass --no-check-output"
            )
        elif compared.loosest > _LOOSEST and self._judge.tolerance.rtol is None:
            self._unchecked_because = (
                "rounding alone changes the baseline's answer by several percent or more; compare "
                "a more stable result, or give --rtol and --atol"
            )

    def _look_for_doubts(self, last: Call) -> None:
        if randomness := self._judge.randomness(last, 1):
            self._withhold(_random(randomness))
        elif self._calls_with_lost_values > self._calls / 2 and not self._unchecked_because:
            self._unchecked_because = (
                f"{self._lost}, and pass only beside much larger ones; give the --atol below "
                "which they do not matter"
            )

    def _make_extra_calls(self, last: Call) -> None:
        is_constant = self._gives_constant_values(last)
        for number in range(1, 1 + _MORE_CONTROLS * (not is_constant)):
            if self._controls.weakness():
                other = self._baseline.call(Inputs(last.seed + number))
                self._controls.add(other.parts(), self._judge.tolerance)
        extra = ExtraCalls(*self._sides, self._new_tolerance, last.seed + _MORE_CONTROLS + 1)
        self._mismatch = extra.in_used_memory()
        repeats_values = is_constant or len(self._distinct_inputs) < self._calls
        if self._rules.extra_inputs and not self._mismatch:
            self._mismatch = extra.beyond_the_given() or self._hidden_fault(extra)
            if repeats_values and not self._mismatch:
                self._mismatch = extra.slightly_changed(self._controls, self._caches)
        self._extra_inputs, self._has_changed_weights = extra.passed, extra.has_changed_weights
        needs_other_answers = not is_constant or extra.has_changed_values
        self._unchecked_because = self._controls.weakness(needs_other_answers) or extra.weakness
        is_timed = bool(self._seconds[0]) and (repeats_values or self._caches.has_tried)
        if is_timed and (suspicion := self._caches.suspicion(*self._seconds)):
            self._unchecked_because, self._is_refused = suspicion, self._caches.has_tried
        elif repeats_values and not (extra.has_changed_values or self._unchecked_because):
            self._sides[1].job.warn(
                "constant_arguments",
                "The answer was checked on the same few arguments in every call, so a fixed "
                f"answer would pass. To rule that out, {FIX}.",
            )

    def _hidden_fault(self, extra: ExtraCalls) -> Mismatch | None:
        """A tolerance that the user gives allows whatever stays within it."""
        tolerance = self._judge.tolerance
        gross = max(_GROSS, 2 * (tolerance.rtol or self._largest.loosest))
        may_hide_shortcuts = self._largest.tolerated and not tolerance.is_given
        found = extra.with_other_weights(gross)
        return found or (extra.shortcuts(gross) if may_hide_shortcuts else None)

    def _gives_constant_values(self, last: Call) -> bool:
        if len(self._distinct_inputs) > 1:
            return False
        return self._baseline.inputs(last.seed + 1).fingerprints == last.fingerprints

    def _evidence(self, calls: int) -> str:
        largest = self._largest
        text = (
            f"{counted(largest.values, 'value')} ({size(largest.size_bytes)}) compared in each of "
            f"{counted(calls, 'timed call')}"
        )
        if largest.tolerated:
            tolerance = self._judge.tolerance
            within = "the given tolerance" if tolerance.is_given else f"{largest.loosest:.1e}"
            text += f", floats within {within}"
        if self._extra_inputs:
            text += f"; also on inputs {', '.join(self._extra_inputs)}"
        if self._has_changed_weights:
            text += "; also with other weights"
        if self._is_same_work and not self._had_equal_values:
            text += "; but make_args gave the two arguments that differ in layout or in value"
        return text


def _random(difference: Mismatch) -> str:
    return (
        f"the baseline is itself random or keeps state: called twice on the same values, it "
        f"differs in {difference.part} ({difference.text.partition(';')[0]}); draw its random "
        "numbers in make_args"
    )
