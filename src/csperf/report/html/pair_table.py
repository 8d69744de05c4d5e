"""Verdicts as a table, with each ratio and its interval drawn on one axis."""

from collections.abc import Sequence
from dataclasses import dataclass

from csperf.model.comparison import Geomean, Pair
from csperf.model.metrics import is_exact
from csperf.model.text import shown_value
from csperf.report import comparison_words as words
from csperf.report.html import charts
from csperf.report.html.headlines import (
    NamedPair,
    doubt_note,
    doubts,
    metric_text,
    pair_tone,
    statement,
    worst_first,
)
from csperf.report.html.labels import concise
from csperf.report.html.parts import Tone, verdict_tone
from csperf.report.html.tables import Cell, Column, Table
from csperf.report.names import shorten

_BENCHMARK_WIDTH = 80
_MOST_IN_GIVEN_ORDER = 8


@dataclass(frozen=True)
class Judging:
    """What the pairs were judged by. The headline above them gives `said_doubts`."""

    threshold: float
    confidence: float
    said_doubts: frozenset[str] = frozenset()


def cell_tone(pair: Pair) -> Tone:
    """Among many, an open verdict is no alarm."""
    is_open = pair.verdict == "inconclusive" and not pair.has_different_answer
    return "neutral" if is_open and pair.gate != "undecided" else pair_tone(pair)


def median_cell(pair: Pair, value: float | None) -> Cell:
    if value is not None and is_exact(pair.metric, pair.unit):
        return Cell(f"{value:,.0f} B", order=value)
    return Cell(shown_value(value, pair.unit), order=value)


def mean_tone(mean: Geomean, pairs: Sequence[Pair]) -> Tone:
    """It inherits the doubts of the ratios that it is of."""
    alike = [pair for pair in pairs if pair.metric == mean.metric]
    own = [pair for pair in alike if pair.candidate == mean.candidate] or alike
    is_doubted = mean.left_out or mean.different_answers or any(map(doubts, own))
    tone = "neutral" if mean.verdict == "inconclusive" else verdict_tone(mean.verdict)
    return "warn" if tone == "good" and is_doubted else tone


def left_out_note(mean: Geomean) -> str:
    left_out = mean.left_out + mean.different_answers
    return f"{left_out:,} left out" if left_out else ""


def pair_table(
    named: Sequence[NamedPair],
    means: Sequence[Geomean],
    judging: Judging,
    links: dict[str, str] | None = None,
    keep_order: bool = False,
) -> Table:
    """A long one has the worst first. `links` are by benchmark."""
    is_sorted = not keep_order and (len(named) > _MOST_IN_GIVEN_ORDER or any(n for n, _ in named))
    if is_sorted:
        named = sorted(named, key=lambda it: worst_first(it[1]))
    rows = _Rows(named, means, judging, links or {})
    bars = f"The band is ±{judging.threshold * 100:g}%, within which a verdict is “same”."
    notes = (
        "Worst first." * is_sorted,
        rows.sides_note(),
        bars * bool(rows.scale),
        rows.names.note,
    )
    return Table(
        rows.columns(),
        [rows.of_pair(it) for it in named],
        [*map(rows.of_mean, means), *rows.of_baseline()],
        " ".join(filter(None, notes)),
        "bars" if rows.scale else "",
    ).without_empty_columns()


class _Rows:
    """Leaves out of each row what all of them share."""

    def __init__(
        self,
        named: Sequence[NamedPair],
        means: Sequence[Geomean],
        judging: Judging,
        links: dict[str, str],
    ) -> None:
        self._pairs = pairs = [pair for _, pair in named]
        self._judging, self._links = judging, links
        self.scale = charts.ratio_scale([*pairs, *means], judging.threshold)
        self.names = concise(name for pair in pairs for name in (pair.baseline, pair.candidate))
        self._benchmarks = shorten((name for name, _ in named if name), _BENCHMARK_WIDTH, True)
        self._has_benchmarks = bool(self._benchmarks.of)
        self._has_metrics = len({pair.metric for pair in pairs}) > 1
        self._has_baselines = len({pair.baseline for pair in pairs}) > 1
        self._has_baseline_row = not (
            self._has_baselines or self._has_benchmarks or self._has_metrics
        )
        sides = {(pair.baseline, pair.candidate) for pair in pairs}
        self._has_one_pair = self._has_benchmarks and len(sides) == 1

    def sides_note(self) -> str:
        first = self._pairs[0]
        shared = f"Ratios are of {first.candidate} over {first.baseline}." * self._has_one_pair
        if not (shared or self._has_baselines or self._has_baseline_row):
            shared = f"The baseline is {first.baseline}."
        is_metric_named = self._has_metrics or self._has_baseline_row
        medians = f"The medians are of {metric_text(first)}." * (not is_metric_named)
        return " ".join(filter(None, (shared, medians, self._benchmarks.note)))

    def columns(self) -> list[Column]:
        median = metric_text(self._pairs[0])
        return [
            *map(Column, ("benchmark", "variant", "metric")),
            Column("baseline", numeric=True),
            Column(median if self._has_baseline_row else "candidate", numeric=True),
            Column("ratio", numeric=True),
            Column(f"{self._judging.confidence * 100:.4g}% interval", numeric=True),
            Column("verdict"),
            Column("", scale=self.scale),
        ]

    def of_pair(self, named: NamedPair) -> list[Cell]:
        name, pair = named
        before, after = (
            median_cell(pair, value) for value in (pair.baseline_median, pair.candidate_median)
        )
        verdict = Cell(
            words.verdict_text(pair),
            cell_tone(pair),
            doubt_note(pair, self._judging.said_doubts),
            statement(named) * (len(self._pairs) > 1),
        )
        return [
            Cell(self._benchmarks.of.get(name, ""), href=self._links.get(name, "")),
            self._variant(pair.baseline, pair.candidate),
            Cell(metric_text(pair) * self._has_metrics),
            Cell() if self._has_baseline_row else before,
            after,
            *self._ratio(pair, verdict),
        ]

    def of_mean(self, mean: Geomean) -> list[Cell]:
        old, new = (self.names.of.get(it or "", it) for it in (mean.baseline, mean.candidate))
        which = f", {new} over {old}" if new and not self._has_one_pair else ""
        title, variant = Cell("Geometric mean", note=f"of {mean.count:,}{which}"), Cell()
        if not self._has_benchmarks:
            title, variant = variant, title
        verdict = Cell(words.verdict_word(mean), mean_tone(mean, self._pairs), left_out_note(mean))
        metric = Cell(mean.metric.replace("_", " ") * self._has_metrics)
        return [title, variant, metric, Cell(), Cell(), *self._ratio(mean, verdict)]

    def of_baseline(self) -> list[list[Cell]]:
        pair = self._pairs[0]
        row = [
            *(Cell(), self._name(pair.baseline), Cell()),
            *(Cell(), median_cell(pair, pair.baseline_median)),
            *(Cell(), Cell(), Cell("baseline", "neutral"), Cell()),
        ]
        return [row] if self._has_baseline_row else []

    def _name(self, name: str, note: str = "") -> Cell:
        short = self.names.of[name]
        return Cell(short, note=note, title=name * (short != name))

    def _variant(self, baseline: str, candidate: str) -> Cell:
        if self._has_one_pair:
            return Cell()
        against = f"against {self.names.of[baseline]}"
        return self._name(candidate, against * self._has_baselines)

    def _ratio(self, found: Pair | Geomean, verdict: Cell) -> list[Cell]:
        marks = []
        if self.scale and found.ratio is not None:
            marks = charts.ratio_marks(self.scale, found, self._judging.threshold, verdict.tone)
        return [
            Cell(words.ratio_text(found), order=found.ratio),
            Cell(words.interval_text(found)),
            verdict,
            Cell(marks=marks),
        ]
