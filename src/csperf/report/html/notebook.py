"""Runs, a comparison, a suite or a tuning, as a notebook shows them."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from csperf.model.comparison import Comparison, Exclusion
from csperf.model.metrics import DEVICE_TIME, HOST_TIME, NAMED, Metric, self_reported
from csperf.model.suite import Suite
from csperf.model.summary import TimingSummary
from csperf.model.text import duration, first_few, shown_value
from csperf.model.tuning import Tuning
from csperf.report.function_facts import function_facts
from csperf.report.html import charts
from csperf.report.html.comparison_view import (
    figure_facts,
    method_facts,
    scaling_table,
    verdicts_table,
)
from csperf.report.html.drawing import Rows
from csperf.report.html.evidence import comparison_evidence
from csperf.report.html.headlines import comparison_headline
from csperf.report.html.notebook_output import NotebookOutput
from csperf.report.html.parts import grouped_warnings
from csperf.report.html.run_details import MOST_RUNS_CHARTED
from csperf.report.html.scaling_charts import scaling_charts
from csperf.report.html.suite_view import suite_view
from csperf.report.html.sweep_charts import sweep_charts
from csperf.report.html.tables import Table
from csperf.report.html.tuning_view import tuning_view
from csperf.report.placement_words import settle_text
from csperf.store.saved import Loaded

_Run = tuple[TimingSummary, Exclusion | None]


def notebook_html(
    comparison: Comparison | None,
    summaries: Sequence[TimingSummary],
    exclusions: Sequence[Exclusion | None],
    suite: Suite | None = None,
) -> str:
    if suite:
        view = suite_view(suite, summaries=summaries)
        return NotebookOutput(
            title=suite.name,
            headline=view.headline,
            evidence=view.evidence,
            tables=view.tables,
            warnings=view.warnings,
        ).html()
    runs = list(zip(summaries, exclusions or [None] * len(summaries), strict=True))
    if comparison:
        judged = dict.fromkeys(p.metric for p in comparison.comparisons if not p.benchmark)
        settle, scaling = settle_text(comparison), scaling_table(comparison)
        return NotebookOutput(
            title=comparison.name,
            headline=comparison_headline(comparison, summaries),
            evidence=comparison_evidence(comparison, summaries),
            tables=[
                *([("Speed-up", scaling)] if scaling else []),
                ("Verdicts", verdicts_table(comparison)),
            ],
            facts=[
                *[("to settle it", settle)] * bool(settle),
                *figure_facts(comparison),
                *method_facts(comparison),
            ],
            charts=[*scaling_charts(comparison.scaling)]
            or [*sweep_charts(comparison)]
            or [*_trial_charts(runs, list(judged))],
            warnings=grouped_warnings(("", warning) for warning in comparison.warnings),
        ).html()
    is_alone = len(runs) == 1
    rows = [_HEADING, *(row for run in runs for row in _rows(*run))]
    asked = [metric.name for summary in summaries for metric in summary.metrics]
    return NotebookOutput(
        title=first_few(summary.name for summary in summaries),
        tables=[("", Table.of(rows, left=3))],
        notes=[note for run in runs for note in _notes(*run, is_alone)],
        charts=list(_trial_charts(runs, asked or [DEVICE_TIME.name, HOST_TIME.name])),
        warnings=grouped_warnings(
            (it.name * (not is_alone), warning) for it in summaries for warning in it.warnings
        ),
    ).html()


def tuning_html(tuning: Tuning) -> str:
    view = tuning_view(Loaded((), tuning=tuning))
    failures = (
        (group.title, ", ".join(filter(None, (group.shared, group.cause))))
        for group, _ in view.failures
    )
    return NotebookOutput(
        title=tuning.name,
        headline=view.headline,
        evidence=view.evidence,
        tables=[("", view.leading)] if view.leading else [],
        notes=view.error[:1],
        facts=[*view.facts, *view.pasted, *failures],
        charts=view.charts,
        warnings=view.warnings,
    ).html()


_HEADING = ("name", "status", "metric", "median", "95% interval", "trials")


def _series(summary: TimingSummary) -> dict[str, tuple[Metric, Sequence[float]]]:
    """The trials of each metric that it has, by name."""
    found = {HOST_TIME.name: (HOST_TIME, summary.trial_wall_time_ms)}
    if summary.device:
        found[DEVICE_TIME.name] = DEVICE_TIME, summary.device.trial_time_ms
    for it in summary.metrics:
        own = self_reported(it.name) if it.self_reported else NAMED.get(it.name, HOST_TIME)
        label = own.label if own.name == it.name else it.name
        found[it.name] = replace(own, label=label, unit=it.unit), it.trial_values
    return {name: series for name, series in found.items() if series[1]}


def _status(summary: TimingSummary, exclusion: Exclusion | None) -> str:
    return (exclusion.code if exclusion else summary.status).replace("_", " ")


def _trial_charts(runs: Sequence[_Run], names: Sequence[str]) -> Iterator[Rows]:
    for name in dict.fromkeys(names) if len(runs) <= MOST_RUNS_CHARTED else ():
        found = [(run, own[name]) for run in runs if name in (own := _series(run[0]))]
        if len({metric.unit for _, (metric, _) in found}) == 1:
            series = [(run[0].name, _status(*run), trials) for run, (_, trials) in found]
            yield charts.side_by_side(series, found[0][1][0])


def _rows(summary: TimingSummary, exclusion: Exclusion | None) -> Iterator[Sequence[str]]:
    figures = {HOST_TIME.name: (summary.median_execution_time_ms, summary.median_ci_ms)}
    if summary.device:
        figures[DEVICE_TIME.name] = summary.device.time_ms, summary.device.time_ci_ms
    figures |= {it.name: (it.median, it.median_ci) for it in summary.metrics}
    series = _series(summary) or {HOST_TIME.name: (HOST_TIME, ())}
    for name, (metric, trials) in series.items():
        middle, interval = figures[name]
        ends = " - ".join(shown_value(end, metric.unit) for end in interval or ())
        shown = shown_value(middle, metric.unit), ends, f"{len(trials):,}"
        yield summary.name, _status(summary, exclusion), metric.label, *shown


def _notes(summary: TimingSummary, exclusion: Exclusion | None, is_alone: bool) -> Iterator[str]:
    notes = [f"Its time does not stand: {exclusion.message}."] if exclusion else []
    if summary.proof.outcome != "not_applicable":
        notes.append(summary.proof.statement)
    if is_alone and summary.function and summary.first_ms is not None:
        notes.append(f"First call: {duration(summary.first_ms)}; the other times are per call.")
        notes += (f"{label.capitalize()}: {fact}." for label, fact in function_facts(summary))
    return (note if is_alone else f"{summary.name}: {note}" for note in notes)
