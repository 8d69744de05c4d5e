"""The charts of runs and of comparisons."""

from collections.abc import Sequence
from statistics import median

from csperf.model.comparison import Geomean, Pair
from csperf.model.launch import Launch
from csperf.model.metrics import Metric
from csperf.model.text import counted, shown_value, time_unit
from csperf.report.comparison_words import interval_text, ratio_text, verdict_text, verdict_word
from csperf.report.html.drawing import (
    HEIGHT,
    MUTED,
    ROW_HEIGHT,
    WIDTH,
    Mark,
    Plot,
    Rows,
    Scale,
    dots,
    line,
    row_dot,
    row_line,
    span,
)
from csperf.report.html.parts import Tone
from csperf.report.names import shorten

_BINS = 40
_TONE_SERIES: dict[Tone | None, int] = {"good": 2, "bad": 1, "warn": 5}
_LABEL_WIDTH = 100
STRIP_NOTE = "Each tick is a trial, and the dot is their median."


def in_units(label: str, unit: str, typical: float) -> tuple[str, float]:
    """An axis's label, and what divides values into its unit."""
    name, length = (
        time_unit(typical) if unit == "ms" else ("MiB", 1 << 20) if unit == "bytes" else (unit, 1)
    )
    return (f"{label} ({name})" if name else label), length


def launches_in_order(launches: Sequence[Launch], metric: Metric) -> Plot:
    warmups, trials = metric.series(launches, "warmup"), metric.series(launches)
    label, length = in_units(metric.label, metric.unit, median(trials))
    points = [(number, value / length) for number, value in enumerate([*warmups, *trials], 1)]
    x = Scale("launch, in order", 0.5, len(points) + 0.5, whole=True)
    y = Scale.around(label, (value for _, value in points))
    middle = median(trials) / length

    def tips(role: str, values: Sequence[float]) -> list[str]:
        return [f"{role} {at:,}: {shown_value(v, metric.unit)}" for at, v in enumerate(values, 1)]

    marks = [
        line(x, y, [(x.low, middle), (x.high, middle)], 0, faint=True),
        dots(x, y, points[len(warmups) :], 0, tips("trial", trials)),
        dots(x, y, points[: len(warmups)], 1, tips("warm-up", warmups)),
    ]
    legend = [(1, "warm-ups")] * bool(warmups) + [(0, "trials, with their median")]
    return Plot(f"Launches by the {metric.label}", x, y, marks, legend)


def distribution(launches: Sequence[Launch], metric: Metric) -> Plot:
    trials = metric.series(launches)
    label, length = in_units(metric.label, metric.unit, median(trials))
    x = Scale.around(label, (value / length for value in trials))
    binned: dict[int, list[float]] = {}
    for value in trials:
        binned.setdefault(min(int(x.share(value / length) * _BINS), _BINS - 1), []).append(value)
    y = Scale("trials", 0, max(map(len, binned.values())) * 1.08, whole=True)
    bins = Scale("", 0, _BINS)
    bars = [
        Mark(
            "area",
            0,
            span(bins, at + 0.08, at + 0.92, (1 - y.share(len(values))) * HEIGHT, HEIGHT),
            _trials_text(values, metric.unit),
        )
        for at, values in binned.items()
    ]
    return Plot(f"Distribution by the {metric.label}", x, y, bars)


def _trials_text(values: Sequence[float], unit: str) -> str:
    ends = dict.fromkeys(shown_value(end(values), unit) for end in (min, max))
    return f"{counted(len(values), 'trial')}: {' to '.join(ends)}"


class TrialStrips:
    """Draws the trials of several runs on one axis."""

    def __init__(self, metric: Metric, every: Sequence[float]) -> None:
        label, self._length = in_units(metric.label, metric.unit, median(every))
        self._unit = metric.unit
        self.scale = Scale.around(label, (value / self._length for value in every))

    def marks(self, values: Sequence[float], stands: bool) -> list[Mark]:
        """Times that do not stand are grey."""
        x, scaled = self.scale, (value / self._length for value in values)
        places = {round(x.share(value) * WIDTH / 2) * 2 for value in scaled}
        ticks = "".join(f"M{place} 3V{ROW_HEIGHT - 3}" for place in sorted(places))
        middle = median(values)
        tip = f"median {shown_value(middle, self._unit)}; {_trials_text(values, self._unit)}"
        return [
            Mark("line", 0 if stands else MUTED, ticks, faint=True),
            row_dot(x, middle / self._length, 0 if stands else MUTED, tip),
        ]


def side_by_side(series: Sequence[tuple[str, str, Sequence[float]]], metric: Metric) -> Rows:
    """Each of `series` is a run's name, its status and its trials."""
    strips = TrialStrips(metric, [value for _, _, values in series for value in values])
    names = shorten((name for name, _, _ in series), _LABEL_WIDTH)
    rows = [
        (names.of[name] + f" ({status})" * (status != "ok"), strips.marks(values, status == "ok"))
        for name, status, values in series
    ]
    note = f"{STRIP_NOTE} {names.note}".strip()
    return Rows(f"Trials by the {metric.label}", strips.scale, rows, note)


def ratio_scale(judged: Sequence[Pair | Geomean], threshold: float) -> Scale | None:
    if not (ends := [end for it in judged if it.ratio for end in (it.ratio, *(it.ratio_ci or ()))]):
        return None
    around = Scale.around("", [*ends, *_band(threshold)], logarithmic=True)
    directions = {it.higher_is_better for it in judged if isinstance(it, Pair)}
    label = "ratio"
    if len(directions) == 1:
        label += f" ({'higher' if directions.pop() else 'lower'} is better)"
    return Scale(label, around.low, around.high, logarithmic=True, most_ticks=5)


def _band(threshold: float) -> tuple[float, float]:
    return 1 - min(threshold, 0.9), 1 + threshold


def ratio_marks(x: Scale, found: Pair | Geomean, threshold: float, tone: Tone | None) -> list[Mark]:
    series = _TONE_SERIES.get(tone, MUTED)
    verdict = verdict_text(found) if isinstance(found, Pair) else verdict_word(found)
    tip = ratio_text(found) + f" ({interval_text(found)})" * bool(found.ratio_ci) + f", {verdict}"
    return [
        Mark("area", MUTED, span(x, *_band(threshold), 0, ROW_HEIGHT), faint=True),
        row_line(x, 1),
        *([Mark("area", series, span(x, *found.ratio_ci, 7, 9))] if found.ratio_ci else []),
        row_dot(x, found.ratio or 1, series, tip),
    ]
