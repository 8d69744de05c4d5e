"""Derives a comparison's ratios, verdicts, statements and warnings again."""

from collections.abc import Iterator
from pathlib import Path

from csperf.analysis.alpha_spending import AlphaSpending
from csperf.analysis.benchmarks import of_one_benchmark, unjudged_warnings
from csperf.analysis.explain.explaining import unexplained
from csperf.analysis.matrix_totals import with_matrix_totals
from csperf.analysis.outcome import exit_code, pair_warnings
from csperf.analysis.paired_test import PairedTest, judge_together
from csperf.analysis.placement import with_placement
from csperf.analysis.shared_core import for_placement
from csperf.analysis.sweep import crossovers
from csperf.analysis.variant_samples import samples_of
from csperf.model.comparison import Comparison, Pair
from csperf.model.metrics import metric_for
from csperf.model.plan import MetricChoice
from csperf.model.run_record import Run
from csperf.model.version import VERSION
from csperf.workflows.compare.comparing import variant_warnings
from csperf.workflows.verify.benchmarks import comparison_benchmark_faults
from csperf.workflows.verify.explanations import explanation_faults
from csperf.workflows.verify.faults import Fault, in_folder, mismatches, read_noting_faults
from csperf.workflows.verify.runs import check_run

COMPARISON = "comparison.json"


def comparison_faults(folder: Path) -> Iterator[Fault]:
    faults: list[Fault] = []
    comparison = read_noting_faults(folder, COMPARISON, Comparison, faults)
    yield from faults
    runs: dict[str, Run] = {}
    for at, variant in enumerate(comparison.variants if comparison else ()):
        name = Path(variant.folder or "elsewhere").name
        run, faults = check_run(folder / name)
        yield from in_folder(name, faults)
        if run is None:
            return
        yield from mismatches(COMPARISON, f"variants[{at}].status", variant.status, run.status)
        if variant.kernels or run.plan.mode == "build":
            kernels = run.build.kernel_figures() if run.build else ()
            yield from mismatches(COMPARISON, f"variants[{at}].kernels", variant.kernels, kernels)
        runs[variant.name] = run
    if comparison is not None:
        yield from _verdict_faults(comparison, runs)
        yield from _summary_faults(comparison, runs)
        yield from comparison_benchmark_faults(COMPARISON, comparison, runs)
        yield from explanation_faults(folder, COMPARISON, comparison, runs)


def _verdict_faults(comparison: Comparison, runs: dict[str, Run]) -> Iterator[Fault]:
    """The outputs that were compared are not all kept, so their parity is taken as it stands."""
    criteria = comparison.criteria
    of_threads = comparison.scaling.comparisons if comparison.scaling else ()
    count = len(comparison.all_pairs()) + len(of_threads)
    spending = AlphaSpending((1 - criteria.confidence) / max(count, 1), criteria.max_rounds)
    level = spending.level(comparison.rounds, comparison.stop_reason == "verdict")
    yield from mismatches(COMPARISON, "level", comparison.level, level)
    points = enumerate(comparison.sweep.points if comparison.sweep else ())
    groups = {f"sweep.points[{at}].comparisons": point.comparisons for at, point in points}
    groups["scaling.comparisons"] = of_threads
    stored: dict[str, Pair] = {}
    for group, pairs in ({"comparisons": comparison.comparisons} | groups).items():
        for at, pair in enumerate(pairs):
            if {pair.baseline, pair.candidate} <= runs.keys():
                stored[f"{group}[{at}]"] = pair
            else:
                yield Fault(COMPARISON, f"{group}[{at}]", "names a variant that is not there")
    paired_tests = [
        (for_placement(_paired_test(pair, runs), criteria.placement), pair.output)
        for pair in stored.values()
    ]
    is_ours = comparison.tool_version == VERSION
    derived = (
        judge_together(paired_tests, criteria, level)
        if is_ours
        else [paired_test.judge(criteria, level, parity) for paired_test, parity in paired_tests]
    )
    for (place, pair), again in zip(stored.items(), derived, strict=True):
        # Another version may name another of a pair's flaws.
        if is_ours or again.verdict != "invalid" or pair.verdict != "invalid":
            yield from mismatches(COMPARISON, place, unexplained(pair), again)


def _paired_test(pair: Pair, runs: dict[str, Run]) -> PairedTest:
    chosen = {choice.name: choice for choice in runs[pair.baseline].plan.metrics}
    metric = metric_for(chosen.get(pair.metric) or MetricChoice(pair.metric))
    metric = metric.in_unit_of(*(run.launches for run in runs.values()))
    first, second = (samples_of(name, runs[name]) for name in (pair.baseline, pair.candidate))
    whole = PairedTest(first, second, metric, decisive=pair.gate is not None)
    return of_one_benchmark(whole, pair.benchmark)


def _summary_faults(comparison: Comparison, runs: dict[str, Run]) -> Iterator[Fault]:
    criteria, every = comparison.criteria, comparison.all_pairs()
    is_build_only = all(run.plan.mode == "build" for run in runs.values())
    yield from mismatches(COMPARISON, "build_only", comparison.build_only, is_build_only)
    if comparison.error is None:
        is_built = all(run.status == "built" for run in runs.values())
        derived = 0 if is_built else exit_code(every, criteria)
        yield from mismatches(COMPARISON, "exit_code", comparison.exit_code, derived)
    warnings = (
        *pair_warnings(every, criteria, comparison.output_rules),
        *unjudged_warnings(comparison.unjudged_benchmarks),
        *variant_warnings(list(runs.values()), is_fixed=criteria.max_rounds is None),
    )
    yield from mismatches(COMPARISON, "warnings", comparison.warnings, warnings)
    if comparison.placement is not None or comparison.tool_version == VERSION:
        placed = with_placement(comparison, list(runs.values()))
        yield from mismatches(COMPARISON, "placement", comparison.placement, placed.placement)
        yield from mismatches(COMPARISON, "to_settle", comparison.to_settle, placed.to_settle)
    totals = with_matrix_totals(comparison, list(runs.values()))
    yield from mismatches(COMPARISON, "scaling", comparison.scaling, totals.scaling)
    yield from mismatches(COMPARISON, "geomeans", comparison.geomeans, totals.geomeans)
    if (sweep := comparison.sweep) and all(
        len(point.variants) == len(sweep.contenders) for point in sweep.points
    ):
        found = tuple(crossovers(sweep.contenders, sweep.points))
        yield from mismatches(COMPARISON, "sweep.crossovers", sweep.crossovers, found)
