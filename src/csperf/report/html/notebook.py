"""A result as a table and charts, to stand inside a notebook's page."""

from collections.abc import Iterator, Sequence

from csperf.model.comparison import Comparison, Exclusion
from csperf.model.metrics import DEVICE_TIME, HOST_TIME, Metric
from csperf.model.summary import TimingSummary
from csperf.model.text import duration
from csperf.model.tuning import Tuning
from csperf.report import comparison_words
from csperf.report.function_facts import function_facts
from csperf.report.html import charts, drawing
from csperf.report.html.drawing import Plot, Rows
from csperf.report.html.frame import template
from csperf.report.html.page import comparison_charts
from csperf.report.html.tuning_charts import tuning_charts
from csperf.report.markdown import comparison_notes, comparison_table
from csperf.report.tuning_summary import tuning_notes
from csperf.report.tuning_tables import leading_table
from csperf.report.tuning_words import extent_text

_MOST_RUNS_CHARTED = 24


def notebook_html(
    comparison: Comparison | None,
    summaries: Sequence[TimingSummary],
    exclusions: Sequence[Exclusion | None],
) -> str:
    """Needs no script and no network, and its styles reach nothing outside it."""
    runs = list(zip(summaries, exclusions or [None] * len(summaries), strict=True))
    drawn: list[Plot | Rows] = []
    if comparison:
        title = f"{comparison.name} ({comparison_words.ending_text(comparison)})"
        rows, left = comparison_table(comparison), 4
        pairs = [] if comparison.build_only else comparison_words.leading_pairs(comparison)
        statements = map(comparison_words.statement_text, pairs)
        notes = list(dict.fromkeys((*statements, *comparison_notes(comparison))))
        drawn += comparison_charts(comparison)
    else:
        title = comparison_words.first_few(summary.name for summary in summaries)
        rows, left = [_HEADING, *(row for run in runs for row in _rows(*run))], 3
        notes = [note for run in runs for note in _notes(*run, is_alone=len(runs) == 1)]
    standing = [summary for summary, exclusion in runs if exclusion is None]
    for metric in (HOST_TIME, DEVICE_TIME) if len(standing) <= _MOST_RUNS_CHARTED else ():
        series = [(it.name, times) for it in standing if (times := _trials(it, metric))]
        if series and not (comparison and comparison.sweep):
            drawn.append(charts.side_by_side(series, metric))
    return template("notebook.html.jinja").render(
        title=title, rows=rows, left=left, notes=notes, charts=drawn, drawing=drawing
    )


def tuning_html(tuning: Tuning) -> str:
    return template("notebook.html.jinja").render(
        title=f"{tuning.name} ({extent_text(tuning)}). {tuning.statement}",
        rows=leading_table(tuning),
        left=1,
        notes=tuning_notes(tuning),
        charts=tuning_charts(tuning),
        drawing=drawing,
    )


_HEADING = ("Name", "Status", "Clock", "Median", "95% interval", "Trials")


def _trials(summary: TimingSummary, metric: Metric) -> Sequence[float]:
    if metric is HOST_TIME:
        return summary.trial_wall_time_ms
    return summary.device.trial_time_ms if summary.device else ()


def _rows(summary: TimingSummary, exclusion: Exclusion | None) -> Iterator[Sequence[str]]:
    status = (exclusion.code if exclusion else summary.status).replace("_", " ")
    clocks = [(HOST_TIME, summary.median_execution_time_ms, summary.median_ci_ms)]
    if summary.device:
        clocks.append((DEVICE_TIME, summary.device.time_ms, summary.device.time_ci_ms))
    for metric, middle, interval in clocks:
        shown = (
            "" if middle is None else duration(middle),
            " to ".join(map(duration, interval or ())),
        )
        yield summary.name, status, metric.label, *shown, f"{len(_trials(summary, metric)):,}"


def _notes(summary: TimingSummary, exclusion: Exclusion | None, is_alone: bool) -> Iterator[str]:
    notes = [f"Its time does not stand: {exclusion.message}."] if exclusion else []
    if summary.proof.outcome != "not_applicable":
        notes.append(summary.proof.statement)
    if is_alone and summary.function and summary.first_ms is not None:
        notes.append(f"First call: {duration(summary.first_ms)}; the other times are per call.")
        notes += (f"{label.capitalize()}: {fact}." for label, fact in function_facts(summary))
    notes += (f"Warning: {warning.message}" for warning in summary.warnings)
    return (note if is_alone else f"{summary.name}: {note}" for note in notes)
