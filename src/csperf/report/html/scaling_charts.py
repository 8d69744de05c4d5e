"""Speed-up and efficiency along a sweep over threads."""

from collections.abc import Iterator, Sequence

from csperf.model.comparison import Scaling
from csperf.model.scaling import ScalingCurve, ScalingPoint
from csperf.model.text import counted
from csperf.report.html.drawing import MUTED, Mark, Plot, Scale, dots, line
from csperf.report.html.labels import concise
from csperf.report.scaling_words import curve_title, point_cells

_MOST_TICKS = 9


def scaling_charts(scaling: Scaling | None) -> Iterator[Plot]:
    if scaling is None:
        return
    metrics = dict.fromkeys(curve.metric for curve in scaling.curves)
    for metric in metrics:
        curves = [it for it in scaling.curves if it.metric == metric and len(_sound(it)) > 1]
        for is_efficiency in (False, True) if curves else ():
            yield _chart(curves, scaling.cores, is_efficiency)


def _sound(curve: ScalingCurve) -> list[ScalingPoint]:
    """With another answer it is no speed-up of the same work."""
    return [it for it in curve.points if it.speedup and "different_answer" not in it.caveats]


def _figures(point: ScalingPoint, is_efficiency: bool) -> list[float]:
    """The estimate, and then any ends of its interval."""
    if is_efficiency:
        return [100 * it for it in (point.efficiency or 0, *(point.efficiency_ci or ()))]
    return [point.speedup or 0, *(point.speedup_ci or ())]


def _chart(every: Sequence[ScalingCurve], cores: int, is_efficiency: bool) -> Plot:
    curves = every[:MUTED]  # one for each colour
    points = [point for curve in curves for point in _sound(curve)]
    threads = sorted({point.threads for point in points})
    around = Scale.around("threads", threads)
    ticks = [(n, str(n)) for n in threads] if len(threads) <= _MOST_TICKS else ()
    x = Scale(around.label, around.low, around.high, around.logarithmic, True, ticks)
    ideal = [(n, 100 if is_efficiency else n / threads[0]) for n in threads]
    values = [value for point in points for value in _figures(point, is_efficiency)]
    top = max(*values, *(value for _, value in ideal))
    y = Scale("efficiency (%)" if is_efficiency else "speed-up", 0, 1.05 * top)
    marks: list[Mark] = [line(x, y, ideal, MUTED, faint=True)]
    has_guide = threads[0] <= cores < threads[-1]
    marks += [line(x, y, [(cores, y.low), (cores, y.high)], MUTED)] if has_guide else []
    for series, curve in enumerate(curves):
        own = [(point.threads, _figures(point, is_efficiency)) for point in _sound(curve)]
        middle = [(n, figures[0]) for n, figures in own]
        marks += (line(x, y, [(n, end) for end in it[1:]], series) for n, it in own if it[1:])
        tips = [_tip(curve, point, is_efficiency) for point in _sound(curve)]
        marks += line(x, y, middle, series), dots(x, y, middle, series, tips)
    names = concise(map(curve_title, curves))
    legend = [(at, names.of[curve_title(curve)]) for at, curve in enumerate(curves)]
    notes = (
        "The faint line is the ideal.",
        f"The upright one is at the {counted(cores, 'core')}." * has_guide,
        f"The table has {len(every) - len(curves):,} more." * (len(every) > len(curves)),
        names.note,
    )
    what = "Efficiency" if is_efficiency else "Speed-up"
    title = f"{what} by {curves[0].metric.replace('_', ' ')}"
    return Plot(title, x, y, marks, legend * (len(curves) > 1), " ".join(filter(None, notes)))


def _tip(curve: ScalingCurve, point: ScalingPoint, is_efficiency: bool) -> str:
    cells = point_cells(point)
    value, interval = cells[3:5] if is_efficiency else cells[1:3]
    where = ", ".join(filter(None, (curve_title(curve), counted(point.threads, "thread"))))
    return f"{where}: {value}{interval and f' ({interval})'}"
