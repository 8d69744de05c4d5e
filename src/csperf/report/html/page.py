"""Gathers what the report shows, and fills the template."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from csperf.analysis.differences import differences
from csperf.analysis.samples import metric_interval
from csperf.model import text
from csperf.model.comparison import Comparison, Difference
from csperf.model.metrics import DEVICE_TIME, HOST_TIME, Metric
from csperf.model.version import VERSION
from csperf.report import build_words, comparison_words, placement_words
from csperf.report.advice_summary import advice_facts, figure_text
from csperf.report.exports import named_runs
from csperf.report.html import charts, drawing
from csperf.report.html.advice_charts import advice_charts
from csperf.report.html.drawing import Plot, Rows
from csperf.report.html.frame import template
from csperf.report.html.layout_chart import layout_charts
from csperf.report.html.suite_view import suite_view
from csperf.report.html.timeline_chart import timeline_charts
from csperf.report.html.tuning_view import tuning_view
from csperf.report.offload_summary import region_notes, region_rows
from csperf.report.profile_summary import profile_facts
from csperf.report.reproduce import comparing_command, reproducing_commands
from csperf.report.run_facts import host_clock_covers, machine_facts, other_figures
from csperf.store.saved import Loaded, SavedRun

_MOST_RUNS_CHARTED = 24


@dataclass(frozen=True)
class _Clock:
    label: str
    cells: tuple[str, ...]


@dataclass(frozen=True)
class _RunView:
    name: str
    saved: SavedRun
    clocks: Sequence[_Clock]
    covers: str
    charts: Sequence[Plot | Rows]
    facts: Sequence[tuple[str, str]]
    commands: Sequence[str]


@dataclass(frozen=True)
class _ComparisonView:
    comparison: Comparison
    charts: Sequence[Plot | Rows]
    command: str | None


def render(results: Sequence[Loaded]) -> str:
    tunings = [tuning_view(result.tuning, result.best_run) for result in results if result.tuning]
    named = list(named_runs([result for result in results if not result.tuning]))
    runs = [
        _run_view(name, saved, at < _MOST_RUNS_CHARTED) for at, (name, saved) in enumerate(named)
    ]
    # A suite's tables speak for its runs, which are not meant to be set against each other.
    in_suites = {id(saved) for result in results if result.suite for saved in result.runs}
    apart = [view for view in runs if id(view.saved) not in in_suites]
    named = [(view.name, view.saved) for view in apart]
    suites = [suite_view(result.suite) for result in results if result.suite]
    comparisons = [_comparison_view(r.comparison, r.runs) for r in results if r.comparison]
    names = (
        [
            *(view.tuning.name for view in tunings),
            *(view.suite.name for view in suites),
            *(view.comparison.name for view in comparisons),
        ]
        or [name for name, _ in named]
        or ["Is a GPU worth it?"]
    )
    return template("report.html.jinja").render(
        title=", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else ""),
        tunings=tunings,
        is_shared=len(results) > 1,
        comparisons=comparisons,
        runs=runs,
        advices=[
            (r.advice, advice_charts(r.advice), list(advice_facts(r.advice)))
            for r in results
            if r.advice
        ],
        profiles=[(r.profile, list(profile_facts(r.profile))) for r in results if r.profile],
        offloads=[
            (r.offload, region_rows(r.offload), region_notes(r.offload))
            for r in results
            if r.offload
        ],
        figure_text=figure_text,
        suites=suites,
        is_unpaired=len(apart) > 1 and not comparisons,
        outcomes=_by_outcome(apart),
        overview=_overview(named),
        differences=_differences(named),
        version=VERSION,
        drawing=drawing,
        text=text,
        build_words=build_words,
        words=comparison_words,
        placement=placement_words,
    )


def _by_outcome(views: Sequence[_RunView]) -> dict[tuple[str, str], list[_RunView]]:
    groups: dict[tuple[str, str], list[_RunView]] = {}
    for view in views:
        run = view.saved.run
        statement = run.error.message.partition("\n")[0] if run.error else run.proof.statement
        if exclusion := view.saved.exclusion:
            statement = f"Its time does not stand: {exclusion.message}."
        groups.setdefault((_status(view.saved), statement), []).append(view)
    return groups


def _status(saved: SavedRun) -> str:
    return saved.exclusion.code if saved.exclusion else saved.run.status


def _clocks(saved: SavedRun) -> list[Metric]:
    has = (saved.summary.trial_wall_time_ms, saved.summary.device)
    return [
        metric for metric, is_there in zip((HOST_TIME, DEVICE_TIME), has, strict=True) if is_there
    ]


def _run_view(name: str, saved: SavedRun, with_charts: bool) -> _RunView:
    launches, clocks = saved.run.launches, []
    drawn: list[Plot | Rows] = []
    for metric in _clocks(saved):
        times = metric.series(launches)
        bounds = metric_interval(metric, launches) or ()
        interval = " to ".join(map(text.duration, bounds)) or "too few trials"
        first, *others = map(
            text.duration, (median(times), metric.series(launches, None)[0], min(times), max(times))
        )
        clocks.append(_Clock(metric.label, (first, interval, *others, f"{len(times):,}")))
        if with_charts:
            drawn += (
                charts.launches_in_order(launches, metric),
                charts.distribution(launches, metric),
            )
    drawn += timeline_charts(saved) if with_charts else []
    return _RunView(
        name,
        saved,
        clocks,
        host_clock_covers(saved),
        drawn,
        [*other_figures(saved.summary), *machine_facts(saved.run)],
        reproducing_commands(saved),
    )


def _comparison_view(comparison: Comparison, runs: Sequence[SavedRun]) -> _ComparisonView:
    command = comparing_command(comparison, runs) or comparison.settle_with
    return _ComparisonView(comparison, comparison_charts(comparison), command)


def comparison_charts(comparison: Comparison) -> list[Plot | Rows]:
    pairs, criteria = comparison_words.leading_pairs(comparison), comparison.criteria
    labelled = [(charts.pair_label(pair), pair) for pair in pairs]
    ratios = charts.ratios(labelled, criteria.threshold, criteria.confidence)
    return [*filter(None, [ratios]), *layout_charts(pairs), *charts.sweep_curves(comparison)]


def _overview(named: Sequence[tuple[str, SavedRun]]) -> list[Rows]:
    drawn = []
    for metric in (HOST_TIME, DEVICE_TIME):
        series = [
            (
                name if _status(saved) == "ok" else f"{name} ({_status(saved).replace('_', ' ')})",
                metric.series(saved.run.launches),
            )
            for name, saved in named
            if metric in _clocks(saved)
        ]
        drawn += [charts.side_by_side(series, metric)] if len(series) > 1 else []
    return drawn


def _differences(named: Sequence[tuple[str, SavedRun]]) -> list[tuple[str, str, list[Difference]]]:
    def between(first: SavedRun, second: SavedRun) -> list[Difference]:
        before, after = (it.imported.facts if it.imported else {} for it in (first, second))
        return differences(first.run, second.run, (before, after))

    return [
        (named[0][0], name, between(named[0][1], saved))
        for name, saved in named[1:_MOST_RUNS_CHARTED]
    ]
