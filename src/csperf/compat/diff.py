"""The keys and the CSV of 0.2.0's `diff`, beside our comparison."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from csperf.compat.configs import DerivedConfig
from csperf.compat.expressions import evaluate
from csperf.compat.figures import direction, identity, is_higher_better, old_figures, unit_of
from csperf.model.comparison import Comparison, Pair
from csperf.model.criteria import DEFAULT_DRIFT, Criteria
from csperf.report.csv_text import Cell, csv_text
from csperf.report.layout import wrapped
from csperf.report.names import named_table
from csperf.store.saved import SavedRun
from csperf.workflows.diff.matching import MatchedBenchmark

Document = dict[str, Any]
_RUN_KEYS = ("compiler1", "compiler2")
_JUDGED_AS = {
    "execution_time_ms": "host_time",
    "kernel_time_ms": "device_time",
    "kernel_execution_ms": "device_time",
}
_LABELS = {"faster": "improvement", "slower": "regression"}
_COLUMNS = (
    "backend baseline_input candidate_input kind metric unit baseline_name baseline_value "
    "candidate_name candidate_value diff diff_percent direction change which_is_better"
)
_LAST_COLUMNS = ("diff", "diff_percent", "direction", "change_label", "which_is_better")


@dataclass
class _RunFigures:
    name: str | None
    measured: dict[str, float]
    derived: dict[str, float] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    evaluations: list[Document] = field(default_factory=list)


def diff_document(
    comparison: Comparison, benchmark: MatchedBenchmark, config: DerivedConfig
) -> Document:
    """0.2.0's keys describe only the one `benchmark`."""
    baseline, candidate = benchmark.runs
    pairs = {
        p.metric: p for p in comparison.comparisons if (p.baseline, p.candidate) == benchmark.names
    }
    first, second = both = [_run_figures(saved, config) for saved in (baseline, candidate)]
    names = [figures.name or key for figures, key in zip(both, _RUN_KEYS, strict=True)]
    names = names if names[0] != names[1] else list(_RUN_KEYS)

    def entry(name: str, before: float | None, after: float | None) -> Document:
        chosen = config.metric_properties.get(name)
        higher = chosen.higher_is_better if chosen else is_higher_better(name)
        label = _label(comparison.criteria, pairs, name, before, after, higher)
        return _entry(before, after, unit_of(name), higher, label, names)

    metrics = {
        name: entry(name, value, second.measured[name])
        for name, value in first.measured.items()
        if name in second.measured
    }
    for name, pair in pairs.items():
        if name not in (*metrics, *_JUDGED_AS.values()):
            metrics[name] = _pair_entry(pair, names)
    derived = {
        name: entry(name, *(figures.derived.get(name) for figures in both))
        for name in config.derived_metrics
    }
    for name, found in derived.items():
        if any(name in figures.errors for figures in both):
            found["errors"] = {
                key: figures.errors.get(name) for key, figures in zip(_RUN_KEYS, both, strict=True)
            }
    document: Document = msgspec.to_builtins(comparison)
    return document | {
        "compiler1": {"name": first.name, **identity(baseline)},
        "compiler2": {"name": second.name, **identity(candidate)},
        "metrics": metrics,
        "derived_metrics": derived,
        "bottlenecks": {
            key: {
                "matched": [e["name"] for e in figures.evaluations if e["matched"]],
                "evaluations": figures.evaluations,
            }
            for key, figures in zip(_RUN_KEYS, both, strict=True)
        },
        "skipped_metrics": [
            {"metric": name, "reason": "unavailable on one side"}
            for name in sorted(first.measured.keys() ^ second.measured.keys())
        ],
        "warnings": [warning.message for warning in comparison.warnings],
        "warning_details": document["warnings"],
    }


def _entry(
    before: float | None,
    after: float | None,
    unit: str,
    higher: bool,
    label: str,
    names: Sequence[str],
) -> Document:
    difference = None if before is None or after is None else after - before
    return {
        **dict(zip(_RUN_KEYS, (before, after), strict=True)),
        "diff": difference,
        "diff_percent": 100 * difference / before if before and difference is not None else None,
        "unit": unit,
        "direction": direction(higher),
        "change_label": label,
        "which_is_better": {"improvement": names[1], "regression": names[0]}.get(label, "same"),
    }


def _pair_entry(pair: Pair, names: Sequence[str]) -> Document:
    medians = pair.baseline_median, pair.candidate_median
    return _entry(*medians, pair.unit, pair.higher_is_better, _pair_label(pair), names)


def _pair_label(pair: Pair) -> str:
    return _unless_another_answer(_LABELS.get(pair.verdict, "no_change"), [pair])


def _unless_another_answer(label: str, pairs: Iterable[Pair]) -> str:
    is_false_win = label == "improvement" and any(p.output_parity == "mismatch" for p in pairs)
    return "no_change" if is_false_win else label


def _label(
    criteria: Criteria,
    pairs: Mapping[str, Pair],
    name: str,
    before: float | None,
    after: float | None,
    higher: bool,
) -> str:
    """Our verdict where there is one. Any other figure must move by more than the drift."""
    if pair := pairs.get(_JUDGED_AS.get(name, name)):
        return _pair_label(pair)
    if before is None or after is None or any(p.verdict == "invalid" for p in pairs.values()):
        return "no_change"
    drift = DEFAULT_DRIFT if criteria.drift is None else criteria.drift
    if abs(after - before) <= max(drift, criteria.threshold) * min(abs(before), abs(after)):
        return "no_change"
    label = "improvement" if (after > before) == higher else "regression"
    return _unless_another_answer(label, pairs.values())


def _run_figures(saved: SavedRun, config: DerivedConfig) -> _RunFigures:
    run, name = saved.run, None
    if run.proof.outcome == "not_applicable" and run.build and run.build.compilers:
        levels = [flag for flag in run.plan.compiler_flags if flag.startswith("-O")]
        name = os.path.basename(run.build.compilers[0].command[-1]) + "".join(levels[-1:])
    figures = _RunFigures(name, old_figures(saved))
    for metric, expression in config.derived_metrics.items():
        try:
            figures.derived[metric] = evaluate(expression, figures.measured | figures.derived)
        except ValueError as error:
            figures.errors[metric] = str(error)
    for rule in config.bottleneck_rules:
        evaluation: Document = {"name": rule.name, "condition": rule.condition, "matched": False}
        try:
            evaluation["matched"] = bool(
                evaluate(rule.condition, figures.measured | figures.derived | config.thresholds)
            )
        except ValueError as error:
            evaluation["error"] = str(error)
        figures.evaluations.append(evaluation)
    return figures


def diff_csv(document: Document, comparison: Comparison, benchmark: MatchedBenchmark) -> str:
    """Every figure of the `benchmark`, then those that any other benchmark was judged by."""
    first, second = (document[key] for key in _RUN_KEYS)

    def row(start: list[Cell], name: str, found: Document, names: Sequence[Cell]) -> list[Cell]:
        values = (names[0], found["compiler1"], names[1], found["compiler2"])
        return [*start, name, found["unit"], *values, *(found[key] for key in _LAST_COLUMNS)]

    rows: list[list[Cell]] = [[*_COLUMNS.split()]]
    for kind, key in (("metric", "metrics"), ("derived_metric", "derived_metrics")):
        start = [first["backend"], first["input_file"], second["input_file"], kind]
        rows += (
            row(start, name, found, (first["name"], second["name"]))
            for name, found in document[key].items()
        )
    backends = {variant.name: variant.backend for variant in comparison.variants}
    for pair in comparison.comparisons:
        if (names := (pair.baseline, pair.candidate)) != benchmark.names:
            start = [backends[pair.baseline], None, None, "benchmark"]
            rows.append(row(start, pair.metric, _pair_entry(pair, names), names))
    return csv_text(rows)


def derived_lines(document: Document) -> Iterator[str]:
    rows = [["derived", "baseline", "candidate", "change"]]
    for name, found in document["derived_metrics"].items():
        values = ("failed" if found[key] is None else f"{found[key]:.6g}" for key in _RUN_KEYS)
        rows.append([name, *values, found["change_label"].replace("_", " ")])
    yield from ["", *named_table(rows)] if len(rows) > 1 else []
    for name, found in document["derived_metrics"].items():
        for error in dict.fromkeys(filter(None, found.get("errors", {}).values())):
            yield from wrapped(f"{name}: {error}", "  ")
    for who, key in zip(("baseline", "candidate"), _RUN_KEYS, strict=True):
        for rule in document["bottlenecks"][key]["evaluations"]:
            if rule["matched"] or "error" in rule:
                yield from wrapped(
                    f"{who}, rule {rule['name']}: {rule.get('error', 'matches')}", "  "
                )
