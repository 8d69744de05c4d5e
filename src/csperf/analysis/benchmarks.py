"""Judges each benchmark inside two programs by its own time."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import median

from msgspec.structs import replace

from csperf.analysis.geomeans import geomeans
from csperf.analysis.paired_test import PairedTest, VariantSamples
from csperf.analysis.variant_samples import samples_of
from csperf.analysis.verdict import Ratio
from csperf.model.comparison import Caveat, Comparison, Pair, Parity, UnjudgedBenchmark
from csperf.model.criteria import Criteria, InvalidReason, OutputRules
from csperf.model.launch import BenchmarkSample
from csperf.model.layouts import PairLayouts
from csperf.model.metrics import of_benchmark
from csperf.model.record import Notice
from csperf.model.run_record import Benchmark, Harness, Run
from csperf.model.text import counted

ONLY_TIMES = "Google Benchmark reports times, and no answers"
_UNEQUAL_COUNTS = 1.5
# A quarter of a fast CPU's cycle.
_SHORTEST_ITERATION_MS = 5e-8
_SHORT_REPETITION_MS = 5
_MOST_NAMED = 3


@dataclasses.dataclass(frozen=True)
class BenchmarkTest(PairedTest):
    benchmark: str = ""

    def invalid_reason(self) -> InvalidReason | None:
        if not any(variant.invalid_reason for variant in self._variants()):
            name, found = self.candidate.name, _find(self.candidate.harness, self.benchmark)
            if found is None:
                return "failed", f"{self.benchmark} is gone from {name}, so it was not judged"
            if found.outcome != "ok":
                return "failed", _why_untimed(found, name)
        return super().invalid_reason()

    def judge(self, criteria: Criteria, level: float, parity: Parity) -> Pair:
        return replace(super().judge(criteria, level, parity), benchmark=self.benchmark)

    def _caveats(self, parity: Parity) -> list[tuple[Caveat, str]]:
        # A round's own time is a mean, whose first value says nothing of a cache.
        found = [it for it in super()._caveats(parity) if it[0] != "slow_first_launch"]
        both = [_samples(variant, self.benchmark) for variant in self._variants()]
        first, second = (median(sample.iterations or 0 for sample in it) for it in both)
        if first and second and max(first / second, second / first) > _UNEQUAL_COUNTS:
            counts = f"{first:,.0f} and {second:,.0f}"
            found.append(("unequal_iterations", f"they ran unequal iterations ({counts})"))
        for variant, samples in zip(self._variants(), both, strict=True):
            if median(max(it.cpu_ms, it.real_ms) for it in samples) < _SHORTEST_ITERATION_MS:
                found.append(("empty_loop", f"its loop in {variant.name} seems optimised away"))
        if 0 < (length_ms := max(map(repetition_ms, both))) < _SHORT_REPETITION_MS:
            words = f"repetitions of {length_ms:.2g} ms may miss a rarer cost"
            found.append(("short_repetitions", words))
        return found

    def _statement(
        self,
        ratio: Ratio,
        criteria: Criteria,
        caveats: Sequence[tuple[Caveat, str]],
        over_layouts: str,
        layouts: PairLayouts | None,
    ) -> str:
        """A slowdown that was seen needs no word on those that may not have been."""
        if ratio.verdict(criteria.threshold) == "slower":
            caveats = [it for it in caveats if it[0] != "short_repetitions"]
        return super()._statement(ratio, criteria, caveats, over_layouts, layouts)


def repetition_ms(samples: Iterable[BenchmarkSample]) -> float:
    """The usual length of one. It is 0 if only aggregates were reported."""
    return median(sample.real_ms * (sample.iterations or 0) for sample in samples)


def of_one_benchmark(test: PairedTest, name: str | None) -> PairedTest:
    if name is None:
        return test
    found = _find(test.baseline.harness, name)
    metric = of_benchmark(test.metric, name, is_manual=bool(found and found.manual_time))
    return BenchmarkTest(test.baseline, test.candidate, metric, test.decisive, name)


def by_benchmark(test: PairedTest) -> list[PairedTest]:
    """One for each that the baseline measured, and for each that failed in the candidate.

    The list is known before the first round, so the chance of a false alarm can be shared out.
    """
    first, second = test.baseline.harness, test.candidate.harness
    if first is None or second is None or not first.measured:
        has_one = (first or second) and not test.invalid_reason()
        name = (test.baseline if first else test.candidate).name
        why = f"Only {name} was timed by benchmark, so the times are unlike; measure both again"
        unlike = dataclasses.replace(test.candidate, invalid_reason=("no_ratio", why))
        return [dataclasses.replace(test, candidate=unlike) if has_one else test]
    return [of_one_benchmark(test, name) for name in _judged(first, second)]


def _judged(baseline: Harness, candidate: Harness) -> list[str]:
    failed = [it.name for it in candidate.benchmarks if it.outcome == "error"]
    return list(dict.fromkeys((*baseline.measured, *failed)))


def benchmark_parity(test: PairedTest, rules: OutputRules) -> Parity | None:
    """None for whole programs. A label often names the code path, so it is no answer by default."""
    if not (test.baseline.harness or test.candidate.harness):
        return None
    if not (rules.check and isinstance(test, BenchmarkTest)):
        return Parity(outcome="unchecked", detail=ONLY_TIMES)
    both = [_samples(variant, test.benchmark) for variant in (test.baseline, test.candidate)]
    first, second = ({sample.label for sample in samples} for samples in both)
    parity = Parity(outcome="unchecked", enforced=True, required=True, source="label")
    if len(first) != 1 or len(second) != 1 or None in first | second:
        detail = f"{test.benchmark} has no steady label; put its answer there with SetLabel"
        return replace(parity, detail=detail)
    if first != second:
        detail = f"the label of {test.benchmark}: {first.pop()!r} against {second.pop()!r}"
        return replace(parity, outcome="mismatch", detail=detail)
    return replace(parity, outcome="match", detail="by each benchmark's label")


def with_benchmarks(comparison: Comparison, runs: Mapping[str, Run]) -> Comparison:
    """Adds the geometric means, and the benchmarks that have no pair."""
    groups: dict[tuple[str, str], list[Pair]] = {}
    for pair in comparison.all_pairs():
        if pair.benchmark is not None:
            groups.setdefault((pair.baseline, pair.candidate), []).append(pair)
    if not groups:
        return comparison
    means = (
        mean
        for pairs in groups.values()
        if len({pair.benchmark for pair in pairs}) > 1
        for mean in geomeans(pairs, comparison.criteria.threshold)
    )
    both = ([samples_of(name, runs[name]) for name in names] for names in groups)
    unjudged = (found for variants in both for found in unjudged_benchmarks(*variants))
    return replace(comparison, geomeans=tuple(means), unjudged_benchmarks=tuple(unjudged))


def unjudged_benchmarks(
    baseline: VariantSamples, candidate: VariantSamples
) -> Iterator[UnjudgedBenchmark]:
    first, second = baseline.harness, candidate.harness
    if first is None or second is None:
        return
    judged = set(_judged(first, second))
    for name in dict.fromkeys(it.name for it in (*first.benchmarks, *second.benchmarks)):
        if name in judged:
            continue
        old = _find(first, name)
        why = _why_untimed(old, baseline.name) if old else f"{name} is new in {candidate.name}"
        yield UnjudgedBenchmark(
            baseline=baseline.name,
            candidate=candidate.name,
            benchmark=name,
            reason="new" if old is None else "error" if old.outcome == "error" else "skipped",
            statement=f"{why}.",
        )


def unjudged_warnings(unjudged: Sequence[UnjudgedBenchmark]) -> Iterator[Notice]:
    if unjudged:
        yield Notice(
            "benchmarks_not_judged",
            f"With no time in the baseline, {unjudged_text(unjudged)} had no verdict and no gate. "
            "Measure each against a commit in which it runs.",
        )


def unjudged_text(unjudged: Sequence[UnjudgedBenchmark]) -> str:
    named = list(dict.fromkeys(f"{it.benchmark} ({it.reason})" for it in unjudged))
    more = len(named) - _MOST_NAMED
    return ", ".join(named[:_MOST_NAMED]) + f" and {counted(more, 'other')}" * (more > 0)


def _why_untimed(benchmark: Benchmark, variant: str) -> str:
    what = "was skipped" if benchmark.outcome == "skipped" else "failed"
    return f"{benchmark.name} {what} in {variant} ({benchmark.message})"


def _find(harness: Harness | None, name: str) -> Benchmark | None:
    return next((it for it in harness.benchmarks if it.name == name), None) if harness else None


def _samples(variant: VariantSamples, name: str) -> list[BenchmarkSample]:
    trials = (launch.benchmarks or {} for launch in variant.launches if launch.role == "trial")
    return [samples[name] for samples in trials if name in samples]
