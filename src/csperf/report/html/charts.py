"""The charts of runs and of comparisons."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

from csperf.analysis.exclusions import exclusions
from csperf.model.comparison import Comparison, Geomean, Pair
from csperf.model.launch import Launch
from csperf.model.metrics import Metric
from csperf.model.text import time_unit
from csperf.report.comparison_words import interval_text, ratio_text, verdict_text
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
    span,
)

_BINS = 40
_VERDICT_SERIES = {"faster": 2, "slower": 1, "same": 0}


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
    marks = [
        line(x, y, [(x.low, middle), (x.high, middle)], 0, faint=True),
        dots(x, y, points[len(warmups) :], 0),
        dots(x, y, points[: len(warmups)], 1),
    ]
    legend = [(1, "warm-ups")] * bool(warmups) + [(0, "trials, with their median")]
    return Plot(f"Launches by the {metric.label}", x, y, marks, legend)


def distribution(launches: Sequence[Launch], metric: Metric) -> Plot:
    trials = metric.series(launches)
    label, length = in_units(metric.label, metric.unit, median(trials))
    x = Scale.around(label, (value / length for value in trials))
    counts = Counter(min(int(x.share(value / length) * _BINS), _BINS - 1) for value in trials)
    y = Scale("trials", 0, max(counts.values()) * 1.08, whole=True)
    bins = Scale("", 0, _BINS)
    bars = (
        span(bins, at + 0.08, at + 0.92, (1 - y.share(n)) * HEIGHT, HEIGHT)
        for at, n in counts.items()
    )
    return Plot(f"Distribution by the {metric.label}", x, y, [Mark("area", 0, "".join(bars))])


def side_by_side(series: Sequence[tuple[str, Sequence[float]]], metric: Metric) -> Rows:
    every = [value for _, values in series for value in values]
    label, length = in_units(metric.label, metric.unit, median(every))
    x = Scale.around(label, (value / length for value in every))
    rows = []
    for name, values in series:
        places = {round(x.share(value / length) * WIDTH): value / length for value in values}
        ticks = "".join(span(x, value, value, 4, ROW_HEIGHT - 4) for value in places.values())
        middle = f"M{x.share(median(values) / length) * WIDTH:.1f} 0V{ROW_HEIGHT}"
        rows.append((name, [Mark("area", 0, ticks), Mark("line", 1, middle)]))
    return Rows(
        f"Trials side by side, by the {metric.label}",
        x,
        rows,
        "Each tick is a trial; the tall line is the median.",
    )


def pair_label(pair: Pair) -> str:
    what = f"{pair.candidate} over {pair.baseline}, {pair.metric.replace('_', ' ')}"
    interval = interval_text(pair) or "no interval"
    return f"{what}: {ratio_text(pair)} ({interval}), {verdict_text(pair)}"


def ratios(
    labelled: Sequence[tuple[str, Pair | Geomean]], threshold: float, confidence: float
) -> Rows | None:
    judged = [(label, found) for label, found in labelled if found.ratio is not None]
    if not judged:
        return None
    threshold = min(threshold, 0.9)
    ends = [end for _, found in judged for end in (found.ratio or 1, *(found.ratio_ci or ()))]
    x = Scale.around(
        "candidate over baseline", [*ends, 1 - threshold, 1 + threshold], logarithmic=True
    )
    guides = [
        Mark("area", MUTED, span(x, 1 - threshold, 1 + threshold, 0, ROW_HEIGHT), faint=True),
        Mark("line", MUTED, f"M{x.share(1) * WIDTH:.1f} 0V{ROW_HEIGHT}"),
    ]
    rows = []
    for label, found in judged:
        verdict = verdict_text(found) if isinstance(found, Pair) else found.verdict
        series = _VERDICT_SERIES.get(verdict, MUTED)
        marks = [
            Mark("dots", series, f"M{x.share(found.ratio or 1) * WIDTH:.1f} {ROW_HEIGHT / 2}h.1")
        ]
        marks += [Mark("area", series, span(x, *found.ratio_ci, 7, 9))] if found.ratio_ci else []
        rows.append((label, [*guides, *marks]))
    note = f"Bars are {confidence * 100:g}% intervals. The band is the threshold for “same”."
    return Rows("Ratios", x, rows, note)


def sweep_curves(comparison: Comparison) -> Iterator[Plot]:
    sweep = comparison.sweep
    if sweep is None:
        return
    # Along a sweep the answers may well differ. At one point they may not.
    excluded = {name for name, why in exclusions(comparison).items() if why.is_invalid}
    excluded |= {
        p.candidate for at in sweep.points for p in at.comparisons if p.has_different_answer
    }
    medians = {
        variant.name: variant.medians
        for variant in comparison.variants
        if variant.status in ("ok", "interrupted") and variant.name not in excluded
    }
    for metric, pair in {pair.metric: pair for pair in comparison.comparisons}.items():
        curves = [
            [
                (p.value, value)
                for p in sweep.points
                if (value := medians.get(p.variants[at], {}).get(metric))
            ]
            for at in range(len(sweep.contenders))
        ]
        if not (values := [value for curve in curves for _, value in curve]):
            continue
        name = metric.replace("_", " ") + (f", {pair.clock} clock" if pair.clock else "")
        label, length = in_units(name, pair.unit, median(values))
        x = Scale.around(sweep.axis, (point.value for point in sweep.points))
        y = Scale.around(label, (value / length for value in values))
        marks = [
            draw(x, y, [(at, value / length) for at, value in curve], series % MUTED)
            for series, curve in enumerate(curves)
            for draw in (line, dots)
            if curve
        ]
        legend = [(series % MUTED, contender) for series, contender in enumerate(sweep.contenders)]
        yield Plot(f"Medians along {sweep.axis}", x, y, marks, legend)
