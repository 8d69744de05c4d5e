"""The chart of one series: its points in order, with its levels, changes, marks and gaps."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from csperf.analysis.history.wording import SHORT_HASH, day, mark_words
from csperf.model.history import Point, Series
from csperf.model.text import time_unit
from csperf.report.history_words import value_words
from csperf.report.html import drawing
from csperf.report.html.drawing import HEIGHT, MUTED, WIDTH, Mark, Plot, Scale

_VALUES, _WORSE, _BETTER, _MARKED, _FAILED = 0, 1, 2, 3, 4
# As many dates as fit across a phone.
_TICKS = 3


def series_chart(series: Series, most_tips: int) -> Plot | None:
    """None if every night failed."""
    points = series.points
    shown = {at: point.value for at, point in enumerate(points) if point.value is not None}
    if not shown:
        return None
    label, length = _unit(series, median(shown.values()))
    values = {at: value / length for at, value in shown.items()}
    bounds = {
        at: (point.value_ci[0] / length, point.value_ci[1] / length)
        for at, point in enumerate(points)
        if point.value_ci and series.basis == "ratios"
    }
    x, middle = _order_scale(series), median(values.values())
    # A steady series is not to look wild, nor a wide interval to flatten the rest.
    near = (end for both in bounds.values() for end in both if middle / 2 < end < middle * 2)
    y = Scale.around(label, [*values.values(), *near, middle * 0.98, middle * 1.02])
    tips = [_tip(series, points[at]) for at in values]
    dots = drawing.dots(x, y, values.items(), _VALUES, tips)
    dots = replace(dots, tips=dots.tips[:: -(len(dots.tips) // most_tips + 1)])
    marks = [
        *_band(x, y, bounds),
        *_changes(series, x),
        *_marks(series, x),
        dots,
        *_levels(series, x, y, values),
        *_gaps(series, x, y),
    ]
    names = {
        _VALUES: "ratio, with its 95% interval" if bounds else "median of each result",
        MUTED: "level",
        _WORSE: "got worse",
        _BETTER: "got better",
        _MARKED: "something else changed",
        _FAILED: "failed",
    }
    used = {mark.series for mark in marks}
    return Plot("", x, y, marks, [(key, name) for key, name in names.items() if key in used])


def _unit(series: Series, typical: float) -> tuple[str, float]:
    """The label of the values, and the size of their unit."""
    better = "higher" if series.higher_is_better else "lower"
    unit, length = time_unit(typical) if series.unit == "ms" else (series.unit, 1.0)
    if series.basis == "ratios":
        unit, length = "relative to the first base", 1.0
    elif series.unit == "bytes":
        unit, length = ("MiB", 2.0**20) if typical >= 2**20 else ("KiB", 2.0**10)
    return ", ".join(
        filter(None, (series.metric.replace("_", " "), unit))
    ) + f" ({better} is better)", length


def _order_scale(series: Series) -> Scale:
    points, last = series.points, len(series.points) - 1
    places = sorted({round(last * (step + 0.5) / _TICKS) for step in range(_TICKS)})
    ticks = [(float(at), day(points[at])) for at in places]
    order = "commit" if any(point.commit for point in points) else "time"
    return Scale(f"in order of {order}", -0.5, last + 0.5, named_ticks=ticks)


def _tip(series: Series, point: Point) -> str:
    commit = point.commit and point.commit[:SHORT_HASH] + " with changes" * point.dirty
    lead = ", ".join(filter(None, (day(point), commit)))
    return f"{lead}: {point.note if point.value is None else value_words(series, point.value)}"


def _band(x: Scale, y: Scale, bounds: dict[int, tuple[float, float]]) -> Iterator[Mark]:
    kept = list(bounds.items())[:: len(bounds) // WIDTH + 1]
    if len(kept) > 1:
        lower = ((at, min(max(low, y.low), y.high)) for at, (low, _) in kept)
        upper = ((at, min(max(high, y.low), y.high)) for at, (_, high) in reversed(kept))
        yield replace(drawing.line(x, y, [*lower, *upper], _VALUES, faint=True), kind="area")


def _changes(series: Series, x: Scale) -> Iterator[Mark]:
    for change in series.changes:
        colour, place = _WORSE if change.worse else _BETTER, change.index - 0.5
        if change.kind == "creep":
            path = drawing.span(x, place, change.last_index + 0.5, 0, HEIGHT)
            yield Mark("area", colour, path, change.statement, faint=True)
        else:
            yield Mark("line", colour, _upright(x, place, HEIGHT), change.statement)


def _marks(series: Series, x: Scale) -> Iterator[Mark]:
    for index, marks in itertools.groupby(series.marks, lambda mark: mark.index):
        title = f"{day(series.points[index])}: {'; '.join(map(mark_words, marks))}"
        place = f"{x.share(index - 0.5) * WIDTH:.1f} 0"
        yield Mark("line", _MARKED, _upright(x, index - 0.5, HEIGHT / 8), tips=[(place, title)])


def _upright(x: Scale, place: float, length: float) -> str:
    return f"M{x.share(place) * WIDTH:.1f} 0V{length:g}"


def _levels(series: Series, x: Scale, y: Scale, values: dict[int, float]) -> Iterator[Mark]:
    starts = [0, *(change.last_index for change in series.changes)]
    stops = [*(change.index for change in series.changes), len(series.points)]
    for start, stop in zip(starts, stops, strict=True):
        own = [values[at] for at in range(start, stop) if at in values]
        if series.changes and len(own) > 1:
            level = median(own)
            yield drawing.line(x, y, [(start - 0.5, level), (stop - 0.5, level)], MUTED)


def _gaps(series: Series, x: Scale, y: Scale) -> Iterator[Mark]:
    gaps = {at: point for at, point in enumerate(series.points) if point.value is None}
    if gaps:
        tips = [_tip(series, point) for point in gaps.values()]
        yield drawing.dots(x, y, ((at, y.low) for at in gaps), _FAILED, tips)
