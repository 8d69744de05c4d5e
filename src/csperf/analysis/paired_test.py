"""Judges one candidate against its baseline on one metric."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from csperf.analysis.caveats import drift_caveats, function_caveats, launch_caveats
from csperf.analysis.layouts import LayoutRounds, layouts_tried
from csperf.analysis.replicates import independent_values, round_labels
from csperf.analysis.setup_builds import have_same_libraries, idle_difference, unchanged_binary
from csperf.analysis.verdict import Ratio, paired_ratio, summarised_ratio, unpaired_ratio
from csperf.model.comparison import Caveat, Pair, Parity
from csperf.model.criteria import Criteria, InvalidReason
from csperf.model.function import FunctionSetup
from csperf.model.launch import Launch
from csperf.model.layouts import PairLayouts, RunLayouts
from csperf.model.metrics import HOST_TIME, Metric, change_word, grows_with_length
from csperf.model.project import ProjectBuild
from csperf.model.run_record import Harness
from csperf.model.text import counted
from csperf.model.traced import evidence, most_refused


@dataclass(frozen=True)
class VariantSamples:
    """`invalid_reason` says why nothing may be claimed for or against it."""

    name: str
    launches: Sequence[Launch]
    invalid_reason: InvalidReason | None = None
    # Equal for two that were built into the same bytes, and are launched alike.
    program: Hashable = None
    function: FunctionSetup | None = None
    layouts: RunLayouts | None = None
    # By metric, where another tool's one figure stands for its samples; as a share of it.
    standard_errors: Mapping[str, float] = field(default_factory=dict)
    harness: Harness | None = None
    # It was timed as a whole, and seems to repeat its work until a set time has passed.
    fills_fixed_time: bool = False
    project: ProjectBuild | None = None

    def refused_launches(self) -> Counter[tuple[str, str]]:
        refused = most_refused(evidence(self.launches))
        return Counter({(one.kernel, one.error): one.count for one in refused})


@dataclass(frozen=True)
class PairedTest:
    baseline: VariantSamples
    candidate: VariantSamples
    metric: Metric
    # Only a decisive test is gated, and keeps the rounds going.
    decisive: bool = True

    def rounds(self) -> int:
        """Those that both finished. An interruption may have cut the last one short."""
        return min(len(self.metric.series(variant.launches)) for variant in self._variants())

    def ratio(self, level: float, drift: float | None = None) -> Ratio | InvalidReason:
        """With a `drift`, the two were not interleaved."""
        if reason := self.invalid_reason():
            return reason
        if drift is None and (layouts := self.layout_rounds()) and layouts.is_replicated:
            return layouts.ratio(level)
        first, second = (self.metric.series(variant.launches) for variant in self._variants())
        direction = self.metric.lower_is_better
        if self.metric.exact:
            exact = second[0] / first[0]
            return Ratio(exact, (exact, exact), direction)
        labels = [self.metric.replicates(variant.launches) for variant in self._variants()]
        if drift is not None:
            first, second = map(independent_values, (first, second), labels)
            errors = [variant.standard_errors.get(self.metric.name) for variant in self._variants()]
            if any(errors):
                sides = list(zip((first, second), errors, strict=True))
                return summarised_ratio(sides, level, drift, direction)
            # Time drifts with the machine's load; memory does not.
            return unpaired_ratio(
                first, second, level, drift * (self.metric.unit != "bytes"), direction
            )
        rounds, replicates = self.rounds(), round_labels(*labels)
        return paired_ratio(first[:rounds], second[:rounds], level, direction, replicates)

    def layout_rounds(self) -> LayoutRounds | None:
        """None if they have no ratio, or were not measured by a comparison that knew of layouts."""
        if not (self.baseline.layouts and self.candidate.layouts) or self.invalid_reason():
            return None
        if self.metric.of_build:
            return None
        return LayoutRounds(self.baseline, self.candidate, self.metric)

    def judge(self, criteria: Criteria, level: float, parity: Parity) -> Pair:
        found = self.ratio(level, criteria.drift)
        is_sound = isinstance(found, Ratio) or found[0] == "no_ratio"
        both = f"{self.baseline.name} and {self.candidate.name}"
        if parity.outcome == "mismatch" and parity.enforced and is_sound:
            found = "mismatch", f"The outputs of {both} differ, so there is no speed claim"
        if parity.file_missing and isinstance(found, Ratio):
            found = "failed", f"A --check-file is missing ({parity.detail}); check its name"
        if parity.outcome == "unchecked" and parity.required and isinstance(found, Ratio):
            found = (
                "mismatch",
                f"The outputs of {both} could not be checked, so there is no speed claim",
            )
        ratio = found if isinstance(found, Ratio) else None
        caveats = (
            [*self._caveats(parity), *drift_caveats(ratio, criteria, self.metric)] if ratio else []
        )
        layouts, over_layouts = self._layouts(ratio, criteria)
        is_gated = self.decisive and criteria.fail_above is not None
        gate = ratio.gate(criteria.fail_above or 0) if ratio and is_gated else None
        if gate == "pass" and self._fixed_time_caveats():
            gate = "undecided"
        first, second = (self.metric.series(variant.launches) for variant in self._variants())
        refused = (
            self.baseline.refused_launches().total(),
            self.candidate.refused_launches().total(),
        )
        return Pair(
            baseline=self.baseline.name,
            candidate=self.candidate.name,
            metric=self.metric.name,
            unit=self.metric.unit,
            clock=self.metric.clock,
            self_reported=self.metric.self_reported,
            higher_is_better=not self.metric.lower_is_better,
            baseline_median=float(median(first)) if first else None,
            candidate_median=float(median(second)) if second else None,
            ratio=ratio.estimate if ratio else None,
            ratio_ci=ratio.interval if ratio else None,
            rounds=self.rounds(),
            interleaved=criteria.drift is None,
            output_parity=parity.outcome,
            output=parity,
            identical_builds=self._are_built_alike(),
            verdict=ratio.verdict(criteria.threshold) if ratio else "invalid",
            flaw=None if isinstance(found, Ratio) else found[0],
            gate=gate,
            statement=self._statement(found, criteria, caveats, over_layouts, layouts)
            if isinstance(found, Ratio)
            else f"{found[1]}.",
            caveats=tuple(dict.fromkeys(caveat for caveat, _ in caveats)),
            kernel_launches=self._kernel_launches(),
            refused_launches=refused if any(refused) else None,
            layouts=layouts,
        )

    def _variants(self) -> tuple[VariantSamples, VariantSamples]:
        return self.baseline, self.candidate

    def _are_built_alike(self) -> bool:
        first, second = self._variants()
        is_same = first.program is not None and first.program == second.program
        projects = first.project, second.project
        return (is_same and have_same_libraries(*projects)) or bool(idle_difference(*projects))

    def invalid_reason(self) -> InvalidReason | None:
        reasons = [variant.invalid_reason for variant in self._variants() if variant.invalid_reason]
        # A wrong answer ends the race at once, and is then why the other was not measured.
        wrong = next((reason for reason in reasons if reason[0] == "mismatch"), None)
        if wrong and any(text.endswith("was not measured") for _, text in reasons):
            return wrong
        for variant in self._variants():
            if reason := variant.invalid_reason or self._unusable_samples(variant):
                return reason
        return self._unequal_refused_launches()

    def _layouts(self, ratio: Ratio | None, criteria: Criteria) -> tuple[PairLayouts | None, str]:
        """With the words that follow the claim."""
        if criteria.drift is not None or not (self.baseline.layouts and self.candidate.layouts):
            return None, ""
        if ratio and (rounds := self.layout_rounds()):
            return rounds.record(ratio, criteria), rounds.words(ratio, criteria)
        if self.metric.of_build:
            return PairLayouts(
                count=1, as_linked_ratio=ratio.estimate if ratio else None, spread=None
            ), ""
        count = min(len(layouts_tried(variant.launches)) for variant in self._variants())
        return PairLayouts(count=count, as_linked_ratio=None, spread=None), ""

    def _unusable_samples(self, variant: VariantSamples) -> InvalidReason | None:
        values, trials = (
            self.metric.series(variant.launches),
            len(HOST_TIME.series(variant.launches)),
        )
        label, gave = self.metric.label, f"{variant.name} gave"
        if conflict := self.metric.unit_conflict(variant.launches):
            return "no_ratio", f"{gave} {conflict}"
        if not values and trials and self.metric.clock == "device":
            is_traced = any(launch.trace and launch.trace.kernels for launch in variant.launches)
            cause = "no kernel has that name" if is_traced else "it ran no kernel on a device"
            return "no_ratio", f"{gave} no {label}, since {cause}; check --metric and --backend"
        if not values:
            return "no_ratio", f"{gave} no {label if trials else 'trial'}"
        # An interruption may cost the last traced launch, and a saved run may have just one. Any
        # other gap would pair samples of different rounds.
        traced_launches = sum(
            not launch.timed and launch.outcome == "ok" for launch in variant.launches
        )
        if len(values) < (traced_launches if traced_launches and self.metric.traced else trials):
            return "no_ratio", f"{gave} its {label} in only {len(values)} of {trials} trials"
        if min(values) <= 0:
            return "no_ratio", f"{gave} {min(values):g} as its {label}, which has no ratio"
        return None

    def _kernel_launches(self) -> tuple[float, float] | None:
        first, second = (
            [trace.kernels_finished for trace in evidence(variant.launches)]
            for variant in self._variants()
        )
        if not (first and second) or median(first) == median(second):
            return None
        return float(median(first)), float(median(second))

    def _unequal_refused_launches(self) -> InvalidReason | None:
        """A refused launch is work not done, which is no gain for either variant."""
        for variant, other in (self._variants()[::-1], self._variants()):
            if extra := variant.refused_launches() - other.refused_launches():
                errors = ", ".join(dict.fromkeys(error for _, error in extra))
                return "unproven", (
                    f"{variant.name} had {counted(extra.total(), 'launch')} refused that "
                    f"{other.name} had not ({errors}), so there is no speed claim"
                )
        return None

    def _caveats(self, parity: Parity) -> list[tuple[Caveat, str]]:
        found: list[tuple[Caveat, str]] = []
        if parity.outcome == "mismatch":
            found.append(("different_answer", "with a different answer"))
        if parity.outcome == "unchecked":
            found.append(("unchecked_answer", "with the answer unchecked"))
        if words := unchanged_binary(self.baseline.project, self.candidate.project):
            found.append(("unchanged_binary", words))
        if self.metric.of_build:
            return found
        is_lengthened = any(
            t.lengthened for variant in self._variants() for t in evidence(variant.launches)
        )
        if is_lengthened and self.metric.clock == "device":
            found.append(("slowed_by_tracing", "tracing may have slowed the largest kernels"))
        found += self._fixed_time_caveats()
        found += function_caveats([(v.name, v.function, v.launches) for v in self._variants()])
        return found + [
            c
            for variant in self._variants()
            for c in launch_caveats(variant.name, variant.launches)
        ]

    def _fixed_time_caveats(self) -> list[tuple[Caveat, str]]:
        names = [variant.name for variant in self._variants() if variant.fills_fixed_time]
        if not (names and grows_with_length(self.metric)):
            return []
        return [("fixed_time", f"{names[0]} seems to fill a fixed time, whatever its speed")]

    def _statement(
        self,
        ratio: Ratio,
        criteria: Criteria,
        caveats: Sequence[tuple[Caveat, str]],
        over_layouts: str,
        layouts: PairLayouts | None,
    ) -> str:
        is_other_work = any(caveat == "different_answer" for caveat, _ in caveats)
        claim = self._claim(ratio, criteria, is_other_work)
        on_answer = "".join(f", {text}" for caveat, text in caveats if caveat.endswith("answer"))
        qualifiers = [text for caveat, text in caveats if not caveat.endswith("answer")]
        others = ", and ".join(filter(None, (*qualifiers, layouts.note if layouts else None)))
        return f"{claim}{on_answer}{over_layouts}{f'; but {others}' if others else ''}."

    def _claim(self, ratio: Ratio, criteria: Criteria, is_other_work: bool) -> str:
        name, other, by = self.candidate.name, self.baseline.name, f"by {self.metric.label}"
        verdict = ratio.verdict(criteria.threshold)
        if ratio.interval is None:
            return f"{name} has too few samples for a verdict {by}; take more than {self.rounds()}"
        low, high = ratio.interval
        exactly = self._exact_values()
        margin = f"{criteria.threshold * 100:g}%"
        if verdict == "same" and exactly:
            if ratio.estimate == 1:
                return f"{name} equals {other} {by} ({exactly})"
            word = change_word(self.metric.name, self.metric.unit, ratio.estimate > 1)
            return f"{name} is {word} than {other} {by}, but within {margin} ({exactly})"
        if verdict == "same":
            return f"{name} is within {margin} of {other} {by}"
        if verdict == "inconclusive":
            return (
                f"{name} cannot be told from {other} {by}; a change below {low - 1:+.1%} or above "
                f"{high - 1:+.1%} is ruled out"
            )
        if is_other_work:
            within = exactly or f"{low:.4g} to {high:.4g}"
            return f"{name} measures {ratio.estimate:.4g} times {other} {by} ({within})"
        rises = ratio.estimate > 1
        word = change_word(self.metric.name, self.metric.unit, rises)
        factor, *bounds = (value if rises else 1 / value for value in (ratio.estimate, low, high))
        within = exactly or f"{min(bounds):.3f} to {max(bounds):.3f}"
        return f"{name} is {factor:.3f}x {word} than {other} {by} ({within})"

    def _exact_values(self) -> str | None:
        if not self.metric.exact:
            return None
        first, second = (self.metric.series(variant.launches)[0] for variant in self._variants())
        return f"exactly {second:,.0f} against {first:,.0f} {self.metric.unit}"


def judge_together(
    paired_tests: Sequence[tuple[PairedTest, Parity]], criteria: Criteria, level: float
) -> list[Pair]:
    """A candidate whose answer is wrong in one test has no verdict in any other."""
    pairs = [paired_test.judge(criteria, level, parity) for paired_test, parity in paired_tests]
    wrong: dict[str, InvalidReason] = {}
    for pair in pairs:
        is_wrong = pair.flaw == "mismatch" and pair.output_parity == "mismatch"
        if is_wrong and pair.output.enforced and pair.baseline not in wrong:
            why = f"{pair.candidate} differs in its output from {pair.baseline}"
            wrong.setdefault(pair.candidate, ("mismatch", f"{why}, so there is no speed claim"))

    def with_reason(variant: VariantSamples) -> VariantSamples:
        return replace(variant, invalid_reason=wrong.get(variant.name))

    for at, (test, parity) in enumerate(paired_tests):
        pair = pairs[at]
        if pair.ratio is not None and wrong.keys() & {pair.baseline, pair.candidate}:
            first, second = with_reason(test.baseline), with_reason(test.candidate)
            again = replace(test, baseline=first, candidate=second)
            pairs[at] = again.judge(criteria, level, parity)
    return pairs
