"""The figures, charts and facts of one run, wherever a page shows them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from csperf.model.metrics import DEVICE_TIME, HOST_TIME, PEAK_MEMORY
from csperf.model.summary import TimingSummary
from csperf.model.text import duration, shown_value, size
from csperf.report.benchmark_runs import benchmark_rows
from csperf.report.export_figures import MetricFigures, figures_of
from csperf.report.html import charts
from csperf.report.html.drawing import Plot, Rows
from csperf.report.html.parts import Facts, WarningGroup, grouped_warnings
from csperf.report.html.tables import Cell, Table
from csperf.report.html.timeline_chart import timeline_charts
from csperf.report.names import shorten
from csperf.report.reproduce import reproducing_commands
from csperf.report.run_facts import host_clock_covers, machine_facts, other_figures
from csperf.store.saved import SavedRun

# Of the runs on one page; more would make it slow to open.
MOST_RUNS_CHARTED = 24
_MOST_KERNELS, _NAME_WIDTH = 200, 160


@dataclass(frozen=True)
class RunDetails:
    """`charts` are of the metric that was judged. `facts` lack those that the page gives once."""

    name: str
    note: str
    standing: str
    error: Sequence[str]
    figures: Table | None
    charts: Sequence[Plot]
    other_charts: Sequence[Plot]
    timeline: Sequence[Rows]
    parts: Sequence[tuple[str, Table]]
    other_figures: Facts
    facts: Facts
    warnings: Sequence[WarningGroup]
    commands: Sequence[str]


def judged_figures(saved: SavedRun) -> list[MetricFigures]:
    """The metrics that were asked for come first, and then the device's clock."""
    found = {it.metric.name: it for it in figures_of(saved)}
    asked = [choice.name for choice in saved.run.plan.metrics]
    others = (name for name in found if name != PEAK_MEMORY.name)
    names = dict.fromkeys((*asked, DEVICE_TIME.name, HOST_TIME.name, *others))
    return [found[name] for name in names if name in found]


def metric_label(saved: SavedRun, found: MetricFigures) -> str:
    device = saved.summary.device
    has_no_clock = found.metric.name == DEVICE_TIME.name and device and device.clock == "host"
    return "host clock, in kernels" if has_no_clock else found.metric.label


def interval_of(found: MetricFigures, between: str = " - ") -> str:
    return between.join(shown_value(end, found.metric.unit) for end in found.interval or ())


def status_text(saved: SavedRun) -> str:
    return (saved.exclusion.code if saved.exclusion else saved.run.status).replace("_", " ")


def standing_text(saved: SavedRun) -> str:
    return f"Its time does not stand: {saved.exclusion.message}." if saved.exclusion else ""


def shared_facts(runs: Sequence[SavedRun]) -> Facts:
    """Of the machine and the toolchain: those that all the runs have."""
    first, *others = [machine_facts(saved.run) for saved in runs] or [[]]
    return [fact for fact in first if all(fact in facts for facts in others)]


def run_details(
    name: str,
    saved: SavedRun,
    with_charts: bool = True,
    said_facts: Facts = (),
    said_codes: Collection[str] = (),
) -> RunDetails:
    """The page gives `said_facts`, and the warnings of `said_codes`, somewhere else."""
    summary, figures = saved.summary, judged_figures(saved)
    launches = saved.run.launches
    drawn = [
        [charts.launches_in_order(launches, it.metric), charts.distribution(launches, it.metric)]
        for it in figures
        if with_charts and len(it.metric.series(launches)) > 1
    ]
    typical = [shown_value(it.typical, it.metric.unit) for it in figures[:1]]
    own = [
        *([("proof", summary.proof.statement)] * (summary.proof.outcome != "not_applicable")),
        *(fact for fact in machine_facts(saved.run) if fact not in said_facts),
    ]
    tabled = tuple(f"{it.metric.name} " for it in figures)
    return RunDetails(
        name,
        ", ".join([*typical, *[status_text(saved)] * (status_text(saved) != "ok")]),
        standing_text(saved),
        summary.error.message.splitlines() if summary.error else (),
        _figures_table(saved, figures) if figures else None,
        drawn[0] if drawn else (),
        [chart for pair in drawn[1:] for chart in pair],
        timeline_charts(saved) if with_charts else (),
        [*_benchmarks(saved), *_parts(summary)],
        [fact for fact in other_figures(summary) if not fact[1].startswith(tabled)],
        own,
        grouped_warnings(("", it) for it in summary.warnings if it.code not in said_codes),
        reproducing_commands(saved),
    )


def _figures_table(saved: SavedRun, figures: Sequence[MetricFigures]) -> Table:
    rows = [["", "median", "mean", "95% interval", "first", "min", "max", "trials"]]
    for it in figures:
        every = [] if saved.imported else it.metric.series(saved.run.launches, None)
        values = it.median, it.mean if it.median is None else None, *every[:1], it.least, it.most
        middle, mean, *ends = (shown_value(value, it.metric.unit) for value in values)
        ends = ends if every else ["", *ends]
        count = "" if it.count is None else f"{it.count:,}"
        rows.append(
            [metric_label(saved, it), middle, mean, interval_of(it) or "none", *ends, count]
        )
    return Table.of(rows, note=host_clock_covers(saved)).without_empty_columns()


def _benchmarks(saved: SavedRun) -> Iterator[tuple[str, Table]]:
    if rows := benchmark_rows(saved):
        yield "Benchmarks, per iteration", Table.of(rows).without_empty_columns()


def _parts(summary: TimingSummary) -> Iterator[tuple[str, Table]]:
    if device := summary.device:
        kernels = device.kernels[:_MOST_KERNELS]
        names = shorten((kernel.name for kernel in kernels), _NAME_WIDTH, are_symbols=True)
        rows: list[Sequence[str | Cell]] = [
            ["", "count", "bytes", f"{device.clock} clock"],
            *([names.of[k.name], f"{k.launches:,}", "", duration(k.total_ms)] for k in kernels),
        ]
        for it in device.operations:
            time = "untimed" if it.total_ms is None else duration(it.total_ms)
            kind = Cell(it.kind.replace("_", " "), "neutral")
            rows.append([kind, f"{it.count:,}", size(it.bytes), time])
        rest = len(device.kernels) - len(kernels)
        note = f"{rest:,} shorter kernels are in timing_summary.json. " * bool(rest) + names.note
        table = Table.of(rows, note=note, kind="kernels").without_empty_columns()
        yield "Kernels and copies, per trial", table
    if summary.phases:
        names = shorten((phase.name for phase in summary.phases), _NAME_WIDTH)
        rows = [["", "count", "host clock", "share", "gain at most"]]
        for phase in summary.phases:
            gain = f"{phase.max_speedup:.2f}x" if phase.max_speedup else "no bound"
            figures = f"{phase.count:,}", duration(phase.total_ms), f"{phase.share:.1%}", gain
            rows.append([names.of[phase.name], *figures])
        yield "Phases, per trial", Table.of(rows, note=names.note)
