"""`csperf diff`: judges two saved runs, allowing for the drift between them."""

import datetime
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import msgspec

from csperf.analysis.benchmarks import (
    benchmark_parity,
    by_benchmark,
    unjudged_benchmarks,
    unjudged_warnings,
)
from csperf.analysis.differences import Facts, differences, differences_of_all
from csperf.analysis.geomeans import geomeans
from csperf.analysis.outcome import exit_code, first_of_each_code, pair_warnings
from csperf.analysis.paired_test import PairedTest, VariantSamples
from csperf.analysis.variant_samples import samples_of
from csperf.model.comparison import Comparison, Difference, Pair, Parity, Variant
from csperf.model.criteria import Criteria, OutputRules
from csperf.model.errors import ExitCode
from csperf.model.metrics import HOST_TIME, Metric, metrics_to_judge
from csperf.model.plan import MetricChoice
from csperf.model.record import Notice
from csperf.model.run_record import Run
from csperf.model.version import VERSION
from csperf.store.saved import SavedRun
from csperf.workflows.compare.comparing import variant_of
from csperf.workflows.diff.matching import MatchedBenchmark, Matching
from csperf.workflows.diff.metrics import (
    choices_for,
    has_two_directions,
    metric_warnings,
    with_printed_numbers,
)
from csperf.workflows.diff.suggestion import confirming_command
from csperf.workflows.saved.answers import saved_parity


@dataclass(frozen=True)
class _JudgedBenchmark:
    """A benchmark, with the metrics that it is judged by."""

    matched: MatchedBenchmark
    choices: Sequence[MetricChoice]
    metrics: Sequence[Metric]


def diff(
    matching: Matching, criteria: Criteria, rules: OutputRules, asked: Sequence[MetricChoice] = ()
) -> Comparison:
    """Unless metrics are `asked` for, each benchmark is judged by those that it declares."""
    benchmarks = [_with_metrics(matched, asked) for matched in matching.matches]
    tests = [(benchmark, *it) for benchmark in benchmarks for it in _tests(benchmark, rules)]
    level = (1 - criteria.confidence) / len(tests)
    judged = [(one, test.judge(criteria, level, parity)) for one, test, parity in tests]
    unjudged = tuple(
        dict.fromkeys(
            found
            for _, test, _ in tests
            for found in unjudged_benchmarks(test.baseline, test.candidate)
        )
    )
    pairs = tuple(pair for _, pair in judged)
    whole = [(one.matched.name, one.matched.baseline, one.matched.candidate) for one in benchmarks]
    both = [(name, first, second) for name, first, second in whole if second]
    worst, _ = max(judged, key=lambda it: _worsening(it[1]) if it[0].matched.candidate else -1)
    baseline, candidate = worst.matched.runs
    command, command_warnings = confirming_command(baseline, candidate, worst.choices, criteria)
    warnings = (
        *_other_machine((first.run, second.run) for _, first, second in both),
        *pair_warnings(pairs, criteria, rules),
        *matching.warnings,
        *unjudged_warnings(unjudged),
        *first_of_each_code(found for one in benchmarks for found in _warnings(one, bool(asked))),
        *command_warnings,
    )
    # Any two results can be read without failing, unless a gate is asked for.
    is_gate = criteria.fail_above is not None or criteria.strict or rules.check
    is_several = len(benchmarks) > 1 or len({pair.benchmark for pair in pairs}) > 1
    return Comparison(
        schema_version=1,
        tool_version=VERSION,
        name=both[0][1].run.plan.name,
        started_utc=datetime.datetime.now(datetime.UTC).isoformat(),
        exit_code=exit_code(pairs, criteria) if is_gate else ExitCode.DONE.value,
        error=None,
        seed=None,
        criteria=criteria,
        output_rules=rules,
        rounds=pairs[0].rounds,
        stop_reason=None,
        level=level,
        variants=tuple(variant for benchmark in benchmarks for variant in _variants(benchmark)),
        comparisons=pairs,
        sweep=None,
        differences=tuple(
            differences_of_all(
                [(name, _differences(first, second)) for name, first, second in both]
            )
        ),
        warnings=warnings,
        settle_with=command,
        geomeans=tuple(geomeans(pairs, criteria.threshold)) if is_several else (),
        unjudged_benchmarks=unjudged,
    )


def _with_metrics(matched: MatchedBenchmark, asked: Sequence[MetricChoice]) -> _JudgedBenchmark:
    matched = with_printed_numbers(matched, asked)
    choices = choices_for(matched, asked)
    metrics = metrics_to_judge(choices, all(saved.summary.device for saved in matched.runs))
    launches = [saved.run.launches for saved in matched.runs]
    return _JudgedBenchmark(matched, choices, [metric.in_unit_of(*launches) for metric in metrics])


def _tests(benchmark: _JudgedBenchmark, rules: OutputRules) -> Iterator[tuple[PairedTest, Parity]]:
    matched, names = benchmark.matched, benchmark.matched.names
    first = _saved_samples(names[0], matched.baseline)
    if matched.candidate:
        second = _saved_samples(names[1], matched.candidate)
        patterns = [choice.pattern for choice in benchmark.choices if choice.pattern]
        parity = saved_parity(matched.baseline, matched.candidate, rules, patterns)
    else:
        second = VariantSamples(names[1], (), ("failed", matched.absence))
        parity = Parity(outcome="unchecked", detail="one side is missing")
    for metric in benchmark.metrics:
        candidate = second
        if has_two_directions(matched, metric.name) and not second.invalid_reason:
            reason = f"Only one side of {matched.name} has --higher-is-better for its {metric.name}"
            candidate = replace(second, invalid_reason=("no_ratio", reason))
        elif metric.name == HOST_TIME.name and (unlike := _unlike_host_times(matched)):
            candidate = replace(second, invalid_reason=second.invalid_reason or unlike)
        for test in by_benchmark(PairedTest(first, candidate, metric)):
            yield test, benchmark_parity(test, rules) or parity


def _unlike_host_times(matched: MatchedBenchmark) -> tuple[Literal["no_ratio"], str] | None:
    """One tool can time different things under one name, as pyperf does with --track-memory."""
    first, second = matched.baseline.imported, matched.candidate and matched.candidate.imported
    if not (first and second) or first.origin != second.origin or first.covers == second.covers:
        return None
    return "no_ratio", (
        f"The host time of {matched.names[0]} {first.covers}, but that of {matched.names[1]} "
        f"{second.covers}"
    )


def _variants(benchmark: _JudgedBenchmark) -> Iterator[Variant]:
    for name, saved in zip(benchmark.matched.names, benchmark.matched.runs, strict=False):
        folder = str(saved.folder) if saved.folder else None
        yield msgspec.structs.replace(variant_of(saved, benchmark.metrics, folder, {}), name=name)


def _warnings(benchmark: _JudgedBenchmark, is_asked: bool) -> Iterator[Notice]:
    yield from metric_warnings(benchmark.matched, benchmark.choices, is_asked)
    for saved in benchmark.matched.runs:
        yield from saved.run.warnings if saved.imported else ()


def _differences(baseline: SavedRun, candidate: SavedRun) -> list[Difference]:
    def facts(saved: SavedRun) -> Facts:
        found: Facts = dict(saved.imported.facts) if saved.imported else {}
        for choice in saved.run.plan.metrics:
            found["workload", f"metric {choice.name}"] = choice.pattern
        return found

    return differences(baseline.run, candidate.run, (facts(baseline), facts(candidate)))


def _saved_samples(name: str, saved: SavedRun) -> VariantSamples:
    """A variant that is meant to differ from its own baseline can still be set against itself."""
    samples, error = samples_of(name, saved.run), saved.run.error
    if saved.exclusion and saved.exclusion.is_invalid:
        why = f"{name} is refused: {saved.exclusion.message}"
        return replace(samples, invalid_reason=(saved.exclusion.flaw, why))
    if saved.label is not None and saved.run.status == "interrupted":  # in a suite
        return replace(samples, invalid_reason=("failed", f"{name} did not finish"))
    if saved.imported and error:
        cause = error.message.partition("\n")[0].rstrip(".")
        return replace(samples, invalid_reason=("failed", f"{name} has no result: {cause}"))
    if saved.imported:
        return replace(samples, standard_errors=saved.imported.standard_errors)
    return samples


def _worsening(pair: Pair) -> float:
    if not pair.ratio:
        return 0.0
    return 1 / pair.ratio if pair.higher_is_better else pair.ratio


def _other_machine(run_pairs: Iterable[tuple[Run, Run]]) -> list[Notice]:
    """Another tool's file may not say which machine it was."""
    facts = (
        set(filter(None, both))
        for runs in run_pairs
        for both in zip(*map(_machine_names, runs), strict=True)
    )
    if all(len(found) <= 1 for found in facts):
        return []
    message = (
        "The runs come from different machines, which no drift allows for. Measure both on one."
    )
    return [Notice("other_machine", message)]


def _machine_names(run: Run) -> tuple[str | None, ...]:
    """A file that names no host is known by its device. One host may have several."""
    device = None if run.machine.hostname else run.used_device
    return run.machine.hostname, run.machine.cpu.cpu_model, device.name if device else None
