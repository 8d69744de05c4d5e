"""What the report shows of a comparison."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from csperf.model.comparison import Comparison, Pair
from csperf.model.metrics import metric_for
from csperf.model.plan import MetricChoice
from csperf.model.record import Notice
from csperf.report import comparison_words as words
from csperf.report.build_words import resource_rows
from csperf.report.html import charts
from csperf.report.html.drawing import Plot, Rows
from csperf.report.html.evidence import comparison_evidence
from csperf.report.html.explanation_view import explanation_section
from csperf.report.html.frame import Section
from csperf.report.html.headlines import comparison_headline, named_pairs, shared_doubts, statement
from csperf.report.html.layout_chart import layout_charts
from csperf.report.html.pair_table import Judging, pair_table
from csperf.report.html.parts import Evidence, Facts, Headline, WarningGroup, grouped_warnings
from csperf.report.html.run_details import (
    MOST_RUNS_CHARTED,
    RunDetails,
    run_details,
    shared_facts,
    status_text,
)
from csperf.report.html.runs_view import difference_table, differences_as_table
from csperf.report.html.scaling_charts import scaling_charts
from csperf.report.html.sweep_charts import sweep_charts
from csperf.report.html.tables import Table
from csperf.report.placement_words import placement_text, settle_text
from csperf.report.reproduce import comparing_command
from csperf.report.scaling_words import scaling_rows
from csperf.store.saved import SavedRun


@dataclass(frozen=True)
class ComparisonDetails:
    """All below the evidence, which a suite also shows of each of its comparisons."""

    curves: Sequence[Plot]
    table: Table
    scaling: Table | None
    settle: str
    figures: Facts
    explanation: Section | None
    statements: Sequence[str]
    trials: Sequence[Plot | Rows]
    layouts: Sequence[Rows]
    differences: Table | None
    method: Facts
    command: str | None
    runs: Sequence[RunDetails]


@dataclass(frozen=True)
class ComparisonView:
    headline: Headline
    error: Sequence[str]
    evidence: Sequence[Evidence]
    warnings: Sequence[WarningGroup]
    details: ComparisonDetails
    facts: Facts


def comparison_view(comparison: Comparison, runs: Sequence[SavedRun]) -> ComparisonView:
    facts, summaries = shared_facts(runs), [saved.summary for saved in runs]
    warnings = grouped_warnings(_warnings(comparison, runs))
    return ComparisonView(
        comparison_headline(comparison, summaries),
        comparison.error.message.splitlines()[1:] if comparison.error else (),
        comparison_evidence(comparison, summaries),
        warnings,
        comparison_details(comparison, runs, facts, [group.code for group in warnings]),
        facts,
    )


def _warnings(comparison: Comparison, runs: Sequence[SavedRun]) -> Iterator[tuple[str, Notice]]:
    """It records only the first variant's warning of each code, so the others' are added."""
    for warning in comparison.warnings:
        own = [(s.name, it) for s in runs for it in s.summary.warnings if it.code == warning.code]
        if not any(warning.message.endswith(it.message) for _, it in own):
            yield "", warning
        is_of_all = len(own) == len(runs) and len({it for _, it in own}) == 1
        yield from [("", own[0][1])] if is_of_all else own


def verdicts_table(comparison: Comparison, has_headline: bool = True) -> Table:
    if comparison.build_only:
        return Table.of(resource_rows(comparison, 60), left=3)
    criteria, means = comparison.criteria, comparison.geomeans
    pairs = words.leading_pairs(comparison)
    return pair_table(
        named_pairs(pairs),
        () if has_headline and len(means) == 1 else means,
        Judging(criteria.threshold, criteria.confidence, shared_doubts(pairs * has_headline)),
        keep_order=comparison.sweep is not None,
    )


def scaling_table(comparison: Comparison) -> Table | None:
    if not (found := scaling_rows(comparison.scaling, comparison.criteria.confidence)):
        return None
    if not any(pair.ratio for pair in comparison.all_pairs()):
        return None
    rows = [[cell.lower() for cell in found[0]], *found[1:]]
    shared = [at for at in range(2) if len({row[at] for row in rows[1:]}) == 1]
    kept = [[cell for at, cell in enumerate(row) if at not in shared] for row in rows]
    return Table.of(kept, left=2 - len(shared)).without_empty_columns()


def comparison_details(
    comparison: Comparison,
    runs: Sequence[SavedRun],
    said_facts: Facts,
    said_codes: Collection[str],
    in_suite: bool = False,
) -> ComparisonDetails:
    """In a suite it has no headline of its own, and its runs have no charts."""
    pairs = [] if comparison.build_only else words.leading_pairs(comparison)
    sides = {(pair.benchmark, pair.baseline, pair.candidate) for pair in pairs}
    statements = [
        *(
            map(statement, named_pairs(comparison.all_pairs()))
            if len(sides) > 1 or in_suite
            else ()
        ),
        *(it.statement for it in comparison.unjudged_benchmarks),
    ]
    speed_ups, medians = [*scaling_charts(comparison.scaling)], [*sweep_charts(comparison)]
    return ComparisonDetails(
        speed_ups or medians,
        verdicts_table(comparison, has_headline=not in_suite),
        scaling_table(comparison),
        settle_text(comparison),
        list(figure_facts(comparison)),
        explanation_section(comparison, runs),
        list(dict.fromkeys(statements)),
        [*(medians if speed_ups else ()), *_trial_charts(pairs, runs)],
        list(layout_charts(pairs)),
        _differences(comparison, runs),
        list(method_facts(comparison)),
        comparing_command(comparison, runs) or comparison.settle_with,
        [
            run_details(
                saved.run.plan.name,
                saved,
                not in_suite and at < MOST_RUNS_CHARTED,
                said_facts,
                said_codes,
            )
            for at, saved in enumerate(runs)
        ],
    )


def figure_facts(comparison: Comparison) -> Iterator[tuple[str, str]]:
    """Those that belong beside the verdicts."""
    if comparison.build_only:
        return
    launches = words.launch_counts_text(words.leading_pairs(comparison))
    kernels = words.kernel_only_times(comparison)
    facts = (
        ("kernels only", kernels and f"{kernels}, by the device clock"),
        *(("throughput", text) for text in words.throughput_texts(comparison)),
        ("first call", words.first_calls_text(comparison)),
        ("launches", launches and f"per trial, {launches}"),
    )
    yield from ((label, text) for label, text in facts if text)


def method_facts(comparison: Comparison) -> Iterator[tuple[str, str]]:
    facts = ("placement", placement_text(comparison)), ("masked", words.masked_text(comparison))
    return ((label, text) for label, text in facts if text)


def _trial_charts(pairs: Sequence[Pair], runs: Sequence[SavedRun]) -> Iterator[Rows]:
    """By each metric that was judged. The benchmarks of a harness have no axis in common."""
    asked = {choice.name: choice for saved in runs for choice in saved.run.plan.metrics}
    for name in dict.fromkeys(pair.metric for pair in pairs if not pair.benchmark):
        metric = metric_for(asked.get(name) or MetricChoice(name=name))
        metric = metric.in_unit_of(*(saved.run.launches for saved in runs))
        series = [
            (saved.run.plan.name, status_text(saved), values)
            for saved in runs
            if (values := metric.series(saved.run.launches))
        ]
        if series and not metric.exact:
            yield charts.side_by_side(series, metric)


def _differences(comparison: Comparison, runs: Sequence[SavedRun]) -> Table | None:
    if len(runs) < 2:
        return differences_as_table("baseline", [("candidate", comparison.differences)])
    baseline = comparison.comparisons[0].baseline
    named = ((saved.run.plan.name, saved) for saved in runs)
    return difference_table(sorted(named, key=lambda it: it[0] != baseline))
