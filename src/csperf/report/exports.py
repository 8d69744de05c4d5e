"""Saved results in the formats of other tools."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from csperf.analysis.tuning_search import search_values
from csperf.model.comparison import Pair
from csperf.model.errors import StorageError, UsageError
from csperf.model.metrics import DEVICE_TIME, HOST_TIME
from csperf.model.record import Notice
from csperf.model.text import shown_value
from csperf.model.tuning import Tuning
from csperf.report.benchmark_runs import only_benchmark, per_benchmark
from csperf.report.bisection_summary import bisection_markdown
from csperf.report.csv_text import Cell, csv_text
from csperf.report.export_figures import MetricFigures, figures_of, status_note, status_of
from csperf.report.hyperfine_files import NamedRun, hyperfine_json
from csperf.report.layout_words import layout_note
from csperf.report.markdown import comparison_markdown, escaped, markdown_table
from csperf.report.suite_summary import suite_markdown
from csperf.report.t4 import t4_text, t4_warnings
from csperf.report.tuning_failures import cause_of
from csperf.report.tuning_summary import tuning_markdown
from csperf.report.tuning_words import configuration_name, outcome_of
from csperf.store.json_text import to_json
from csperf.store.saved import Loaded, SavedRun

_BENCHER_NAME, _BENCHER_MEASURE = 1024, 64
_BENCHER_MEASURES = {HOST_TIME.name: "latency", DEVICE_TIME.name: "device-latency"}
_CSV_COLUMNS = (
    *("name", "backend", "status", "proof", "metric", "unit", "clock", "trials", "median"),
    *("ci_low", "ci_high", "mean", "stdev", "min", "max"),
    *("baseline", "ratio", "ratio_low", "ratio_high", "verdict", "output_parity", "note"),
    *("date", "commit", "dirty"),
)
_MARKDOWN_COLUMNS = (
    *("Name", "Backend", "Status", "Proof", "Metric"),
    *("Median", "95% interval", "Min", "Max", "Trials"),
)


@dataclass(frozen=True)
class ExportFormat:
    """One with no place for a status gets only the runs that are `ok`."""

    write: Callable[[Sequence[Loaded]], str]
    has_status: bool


def named_runs(results: Sequence[Loaded], only_ok: bool = False) -> Iterator[tuple[str, SavedRun]]:
    """With names made distinct, since other tools match by name."""
    seen: Counter[str] = Counter()
    for saved in (saved for result in results for saved in result.runs):
        name = saved.name
        seen[name] += 1
        if status_of(saved) == "ok" or not only_ok:
            yield (name if seen[name] == 1 else f"{name} #{seen[name]}"), saved


def exported_runs(
    results: Sequence[Loaded], only_ok: bool = False
) -> Iterator[tuple[str, SavedRun]]:
    """Each benchmark inside a program is given as a run of its own."""
    runs = (one for result in results for saved in result.runs for one in per_benchmark(saved))
    return named_runs([Loaded(tuple(runs))], only_ok)


def _csv(results: Sequence[Loaded]) -> str:
    rows: list[dict[str, Cell]] = []
    pairs = {
        (id(saved.run.plan), pair.benchmark, pair.metric): pair
        for whole in results
        for result in whole.members or [whole]
        for pair in (result.comparison.comparisons if result.comparison else ())
        # A race's ratios are optimistic.
        if not whole.tuning or whole.tuning.confirmation
        for saved in (whole if whole.tuning else result).runs
        if saved.run.plan.name == pair.candidate
    }
    for name, saved in exported_runs(results):
        start: dict[str, Cell] = {
            "name": name,
            "backend": saved.run.plan.backend,
            "status": status_of(saved),
            "proof": saved.run.proof.outcome,
            "note": status_note(saved),
            "date": saved.run.started_utc or None,
            "commit": saved.run.git.commit if saved.run.git else None,
            "dirty": saved.run.git.dirty if saved.run.git else None,
        }
        key = id(saved.run.plan), only_benchmark(saved)
        own = [
            start | _figure_cells(found) | _pair_cells(pairs.get((*key, found.metric.name)))
            for found in figures_of(saved)
        ]
        rows += own or [start]
    for result in results:
        date = result.suite.started_utc if result.suite else None
        rows += ({"name": m.name, "status": m.status, "date": date} for m in result.without_runs())
    rows += (row for result in results if result.tuning for row in _search_rows(result.tuning))
    return csv_text([_CSV_COLUMNS, *([row.get(column) for column in _CSV_COLUMNS] for row in rows)])


def _search_rows(tuning: Tuning) -> Iterator[dict[str, Cell]]:
    objective = tuning.objective
    for one, value in zip(tuning.configurations, search_values(tuning.configurations), strict=True):
        yield {
            "name": f"{tuning.name}: {configuration_name(one.axes)}",
            "status": one.status,
            "date": tuning.started_utc,
            "metric": objective.name,
            "unit": objective.unit,
            "clock": objective.clock,
            "trials": len(one.samples),
            "median": value,
            "output_parity": one.output_parity,
            "note": cause_of(one) if value is None else "the search's estimate, which is no claim",
        }


def _figure_cells(found: MetricFigures) -> dict[str, Cell]:
    low, high = found.interval or (None, None)
    return {
        "metric": found.metric.name,
        "unit": found.metric.unit,
        "clock": found.metric.clock,
        "trials": found.count,
        "median": found.median,
        "ci_low": low,
        "ci_high": high,
        "mean": found.mean,
        "stdev": found.stdev,
        "min": found.least,
        "max": found.most,
    }


def _pair_cells(pair: Pair | None) -> dict[str, Cell]:
    if pair is None:
        return {}
    low, high = pair.ratio_ci or (None, None)
    largest_change = pair.explanation.statement if pair.explanation and pair.functions else None
    note = "; ".join(filter(None, (layout_note(pair), largest_change)))
    return {
        "baseline": pair.baseline,
        "ratio": pair.ratio,
        "ratio_low": low,
        "ratio_high": high,
        "verdict": pair.verdict,
        "output_parity": pair.output_parity,
    } | ({"note": note} if pair.output_parity != "mismatch" and note else {})


def _markdown(results: Sequence[Loaded]) -> str:
    rows, notes = [], []
    for name, saved in exported_runs(
        [r for r in results if not (r.comparison or r.suite or r.tuning or r.bisection)]
    ):
        status = saved.exclusion.code.replace("_", " ") if saved.exclusion else saved.run.status
        start = [name, saved.run.plan.backend, status, saved.run.proof.outcome]
        rows += [start + _markdown_cells(found) for found in figures_of(saved)] or [
            start + [""] * (len(_MARKDOWN_COLUMNS) - len(start))
        ]
        if note := status_note(saved):
            notes.append(f"- {escaped(f'{name}: {note}')}")
    lines = [*markdown_table(_MARKDOWN_COLUMNS, rows, left=5), "", *notes, *[""] * bool(notes)]
    return "\n".join(
        [
            *["\n".join(lines)] * bool(rows),
            *(comparison_markdown(r.comparison) for r in results if r.comparison),
            *(suite_markdown(r.suite) for r in results if r.suite),
            *(tuning_markdown(r.tuning) for r in results if r.tuning),
            *(bisection_markdown(r.bisection) for r in results if r.bisection),
        ]
    )


def _markdown_cells(found: MetricFigures) -> list[str]:
    unit = found.metric.unit
    return [
        found.metric.label,
        shown_value(found.typical, unit) + " (mean)" * (found.median is None),
        " - ".join(shown_value(bound, unit) for bound in found.interval or ()),
        shown_value(found.least, unit),
        shown_value(found.most, unit),
        "" if found.count is None else str(found.count),
    ]


def _hyperfine(results: Sequence[Loaded]) -> str:
    named = []
    for name, saved in exported_runs(results, only_ok=True):
        parameters = saved.imported.parameters if saved.imported else {}
        bare_name = saved.imported.bare_name if saved.imported and parameters else None
        named.append(NamedRun(bare_name or name, saved, parameters))
    return hyperfine_json(named)


def _tracked(saved: SavedRun) -> Iterator[MetricFigures]:
    """For the formats that give a number with nothing beside it."""
    return (found for found in figures_of(saved, in_fixed_units=True) if found.is_complete)


def _bencher(results: Sequence[Loaded]) -> str:
    benchmarks = {}
    for name, saved in exported_runs(results, only_ok=True):
        measures = {}
        for found in _tracked(saved):
            metric = found.metric
            # Its latencies are nanoseconds.
            scale = 1e6 if metric.unit == "ms" and not metric.self_reported else 1
            bounds = zip(("lower_value", "upper_value"), found.interval or (), strict=False)
            measure = _BENCHER_MEASURES.get(metric.name, metric.name.replace("_", "-"))
            figures = {"value": found.typical, **dict(bounds)}
            measures[measure[:_BENCHER_MEASURE]] = {
                key: value * scale for key, value in figures.items()
            }
        benchmarks[name[-_BENCHER_NAME:]] = measures
    return to_json(benchmarks).decode()


def _github_action_benchmark(results: Sequence[Loaded]) -> str:
    """For `customSmallerIsBetter`, so rates are left out."""
    entries = []
    for name, saved in exported_runs(results, only_ok=True):
        for found in _tracked(saved):
            metric, middle = found.metric, found.typical
            reaches = [abs(end - middle) for end in found.interval or ()]
            spread = {"range": f"± {max(reaches):.4g}"} if reaches else {}
            which = "mean" if found.median is None else "median"
            which += "" if found.count is None else f" of {found.count}"
            entry = {
                "name": f"{name}: {metric.label}",
                "unit": metric.unit or "units",
                "value": middle,
                **spread,
                "extra": f"{which}; {saved.run.proof.statement}",
            }
            entries += [entry] * metric.lower_is_better
    return to_json(entries).decode()


def _t4(results: Sequence[Loaded]) -> str:
    (result,) = results
    assert result.tuning is not None
    return t4_text(result.tuning)


def require_exportable(results: Sequence[Loaded], kind: str) -> None:
    tunings = [result.tuning for result in results if result.tuning]
    if kind == "t4":
        if len(results) > 1:
            raise UsageError("a T4 file holds one search; export each tuning by itself")
        if not tunings:
            raise StorageError("T4 holds a search; name the folder that `csperf tune` wrote")
        if tunings[0].status == "built" or not tunings[0].configurations:
            raise StorageError("this tuning measured no configuration; name one that did")
    elif kind == "markdown" or (kind == "csv" and any(it.configurations for it in tunings)):
        return
    elif not any(named_runs(results, only_ok=not FORMATS[kind].has_status)):
        if tunings:
            raise StorageError(
                f"--format {kind} takes a winner's fresh rounds, and this tuning has none; use "
                "csv or t4, which give its search"
            )
        has_trials = any(saved.summary.trial_wall_time_ms for _, saved in named_runs(results))
        other = ", or use --format csv, which gives the trials with their status" * has_trials
        raise StorageError(f"there is no successful run to export; name the folder of one{other}")


def export_warnings(results: Sequence[Loaded], kind: str) -> Iterator[Notice]:
    """What a format with no place for a status leaves out, or leaves unsaid."""
    tunings = [result.tuning for result in results if result.tuning]
    if kind == "t4":
        yield from (warning for tuning in tunings for warning in t4_warnings(tuning))
    if FORMATS[kind].has_status:
        return
    for found in (result.bisection for result in results if result.bisection):
        yield Notice("bisection", f"The format cannot say this of {found.name}: {found.statement}")
    for tuning in tunings:
        if outcome_of(tuning) not in ("faster", "kept"):
            yield Notice(
                "tuning", f"The format cannot say this of {tuning.name}: {tuning.statement}"
            )
    for name, saved in named_runs(results):
        if saved.exclusion and not saved.exclusion.is_invalid:
            message = f"The format cannot say of {name} that {saved.exclusion.message}"
            yield Notice("different_answer", f"{message}. Do not set the two against each other.")
        if status_of(saved) == "invalid" or (saved.imported and saved.imported.is_skipped):
            yield Notice("left_out", f"{name} is left out: {status_note(saved)}.")
        elif saved.run.status != "ok":
            yield Notice("left_out", f"{name} is left out: its status is {saved.run.status}.")
        elif kind != "hyperfine":
            yield from _metric_warnings(name, saved, has_units=kind != "bencher")
    for member in (m for result in results for m in result.without_runs()):
        yield Notice("left_out", f"{member.name} is left out: its status is {member.status}.")


def _metric_warnings(name: str, saved: SavedRun, has_units: bool) -> Iterator[Notice]:
    for found in figures_of(saved, in_fixed_units=True):
        metric = found.metric
        if not found.is_complete:
            yield Notice(
                "left_out",
                f"{metric.name} of {name} is left out: only {found.count} of its trials gave it.",
            )
        elif metric.self_reported and metric.unit and not has_units:
            yield Notice(
                "unit",
                f"The format has no place for a unit. Set that of {metric.name} to {metric.unit}.",
            )


FORMATS = {
    "csv": ExportFormat(_csv, has_status=True),
    "markdown": ExportFormat(_markdown, has_status=True),
    "hyperfine": ExportFormat(_hyperfine, has_status=False),
    "bencher": ExportFormat(_bencher, has_status=False),
    "github-action-benchmark": ExportFormat(_github_action_benchmark, has_status=False),
    "t4": ExportFormat(_t4, has_status=True),
}
