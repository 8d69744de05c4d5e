"""What the report shows of several runs that were not set against each other."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from csperf.analysis.differences import differences
from csperf.model.comparison import Difference
from csperf.model.text import counted, shown_value
from csperf.report.export_figures import MetricFigures, status_note
from csperf.report.html import charts
from csperf.report.html.parts import (
    Evidence,
    Facts,
    Headline,
    WarningGroup,
    grouped_warnings,
    worst_tone,
)
from csperf.report.html.run_details import (
    MOST_RUNS_CHARTED,
    RunDetails,
    interval_of,
    judged_figures,
    run_details,
    shared_facts,
    status_text,
)
from csperf.report.html.run_view import run_doubts, runs_evidence, status_tone
from csperf.report.html.tables import Cell, Column, Table
from csperf.report.names import shorten
from csperf.store.saved import SavedRun

NamedRun = tuple[str, SavedRun]

_MOST_NOTES, _NAME_WIDTH = 3, 80


@dataclass(frozen=True)
class RunsView:
    """`tables` are by metric, and `runs` by anchor."""

    headline: Headline
    evidence: Sequence[Evidence]
    tables: Sequence[tuple[str, Table]]
    warnings: Sequence[WarningGroup]
    differences: Table | None
    runs: Mapping[str, RunDetails]
    facts: Facts


def runs_view(named: Sequence[NamedRun], anchor: str) -> RunsView:
    runs = [saved for _, saved in named]
    facts = shared_facts(runs)
    warnings = grouped_warnings(
        (name, it) for name, saved in named for it in saved.summary.warnings
    )
    codes = [group.code for group in warnings]
    anchors = {name: f"{anchor}-{at}" for at, (name, _) in enumerate(named, 1)}
    return RunsView(
        runs_headline(named),
        runs_evidence(runs),
        run_tables(named, {name: f"#{it}" for name, it in anchors.items()}),
        warnings,
        difference_table(named),
        {
            anchors[name]: run_details(name, saved, at < MOST_RUNS_CHARTED, facts, codes)
            for at, (name, saved) in enumerate(named)
        },
        facts,
    )


def runs_headline(named: Sequence[NamedRun]) -> Headline:
    runs = [saved for _, saved in named]
    flawed = Counter(status for saved in runs if (status := status_text(saved)) != "ok")
    statuses = ", ".join(f"{count:,} {status}" for status, count in flawed.items())
    notes = [
        f"{name}: {note}"
        for name, saved in named
        if (note := status_note(saved) or ", and ".join(run_doubts(saved)))
    ]
    more = len(notes) - _MOST_NOTES
    advice = "`csperf compare` gives one, and `csperf diff` allows for drift."
    if len({saved.name for saved in runs}) < len(runs):
        advice = "`csperf history` finds where they changed."
    return Headline(
        worst_tone([*map(status_tone, runs), "warn" if notes else "neutral"]),
        f"{counted(len(runs), 'run')}{statuses and f' ({statuses})'}{_range_text(runs)}. They were "
        "not interleaved, so there is no verdict between them.",
        [*notes[:_MOST_NOTES], *[f"{more:,} more have such notes."] * (more > 0), advice],
    )


def _range_text(runs: Sequence[SavedRun]) -> str:
    """Of those that stand, if one metric leads in them all."""
    standing = (saved for saved in runs if status_text(saved) == "ok")
    leading = [found for saved in standing for found in judged_figures(saved)[:1]]
    if len(leading) < 2 or len({(it.metric.label, it.metric.unit) for it in leading}) > 1:
        return ""
    metric, values = leading[0].metric, [it.typical for it in leading]
    low, high = (shown_value(end(values), metric.unit) for end in (min, max))
    return f", from {low} to {high} by the {metric.label}"


def run_tables(named: Sequence[NamedRun], links: Mapping[str, str]) -> list[tuple[str, Table]]:
    """One for each metric. The first is of the one that most runs have, and lists every run."""
    figures = [{it.metric.label: it for it in judged_figures(saved)} for _, saved in named]
    labels = Counter(label for found in figures for label in found)
    tables = []
    for at, (label, _) in enumerate(labels.most_common() or [("median", 0)]):
        rows = [(*run, found.get(label)) for run, found in zip(named, figures, strict=True)]
        tables.append((label, _run_table([row for row in rows if row[2] or not at], label, links)))
    return tables


def _run_table(
    rows: Sequence[tuple[str, SavedRun, MetricFigures | None]], label: str, links: Mapping[str, str]
) -> Table:
    metrics = [found.metric for _, _, found in rows if found]
    trials = [
        found.metric.series(saved.run.launches) or [found.typical] if found else []
        for _, saved, found in rows
    ]
    strips = None
    if len({metric.unit for metric in metrics}) == 1:
        strips = charts.TrialStrips(metrics[0], [value for each in trials for value in each])
    names = shorten((name for name, _, _ in rows), _NAME_WIDTH)
    counts = {found.count for _, _, found in rows if found}
    cells = []
    for (name, saved, found), values in zip(rows, trials, strict=True):
        status, is_ok = status_text(saved), status_text(saved) == "ok"
        shown = Cell()
        if found:
            text = shown_value(found.typical, found.metric.unit)
            shown = Cell(text, note="mean" * (found.median is None), order=found.typical)
        cells.append(
            [
                Cell(
                    names.of[name], href=links.get(name, ""), title=name * (names.of[name] != name)
                ),
                Cell()
                if is_ok
                else Cell(status, status_tone(saved), title=status_note(saved) or ""),
                shown,
                Cell(interval_of(found) if found else ""),
                Cell(f"{found.count:,}" if found and found.count and len(counts) > 1 else ""),
                Cell(marks=strips.marks(values, is_ok) if strips and values else ()),
            ]
        )
    columns = [
        *map(Column, ("run", "status")),
        *(Column(title, numeric=True) for title in (label, "95% interval", "trials")),
        Column("", scale=strips.scale if strips else None),
    ]
    note = f"Figures are medians. {charts.STRIP_NOTE * bool(strips)} {names.note}".strip()
    return Table(columns, cells, note=note * bool(metrics), kind="bars").without_empty_columns()


def difference_table(named: Sequence[NamedRun]) -> Table | None:
    """Of each run from the first. None if nothing recorded differs."""

    def between(first: SavedRun, second: SavedRun) -> list[Difference]:
        before, after = (it.imported.facts if it.imported else {} for it in (first, second))
        return differences(first.run, second.run, (before, after))

    (name, first), *others = named
    return differences_as_table(
        name, [(other, between(first, saved)) for other, saved in others[:MOST_RUNS_CHARTED]]
    )


def differences_as_table(
    first: str, others: Sequence[tuple[str, Sequence[Difference]]]
) -> Table | None:
    is_one = len(others) == 1
    rows = [
        [*[name] * (not is_one), it.field, it.baseline or "none", it.candidate or "none"]
        for name, found in others
        for it in found
    ]
    heading = ["what", first, others[0][0]] if is_one else ["run", "what", first, "this run"]
    return Table.of([heading, *rows], left=4) if rows else None
