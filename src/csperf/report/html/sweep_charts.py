"""The curves of a sweep along one axis."""

from collections.abc import Iterator
from statistics import median

from csperf.analysis.exclusions import exclusions
from csperf.model.comparison import Comparison
from csperf.model.text import shown_value
from csperf.report.html.charts import in_units
from csperf.report.html.drawing import MUTED, Mark, Plot, Scale, dots, line
from csperf.report.html.labels import concise


def sweep_charts(comparison: Comparison) -> Iterator[Plot]:
    sweep = comparison.sweep
    if sweep is None or len(sweep.points) * len(sweep.contenders) <= 2:  # one ratio says it
        return
    has_gaps = any(pair.benchmark and pair.ratio is None for pair in comparison.all_pairs())
    if has_gaps or comparison.unjudged_benchmarks:  # the means are of different benchmarks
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
        along = [point.value for point in sweep.points]
        # Such as powers of two, which would crowd at one end.
        is_geometric = along[0] > 0 and median(along) < (2 * along[0] + along[-1]) / 3
        x = Scale.around(sweep.axis, along, is_geometric or None)
        y = Scale.around(label, (value / length for value in values))
        marks: list[Mark] = []
        for series, (contender, curve) in enumerate(zip(sweep.contenders, curves, strict=True)):
            points = [(at, value / length) for at, value in curve]
            tips = [f"{contender} at {at:g}: {shown_value(v, pair.unit)}" for at, v in curve]
            if curve:
                marks += (
                    line(x, y, points, series % MUTED),
                    dots(x, y, points, series % MUTED, tips),
                )
        names = concise(sweep.contenders)
        legend = [
            (series % MUTED, names.of[contender])
            for series, contender in enumerate(sweep.contenders)
        ]
        note = "Each is the geometric mean of the benchmarks." * bool(pair.benchmark)
        note = f"{note} {names.note}".strip()
        yield Plot(f"Medians along {sweep.axis}", x, y, marks, legend * (len(legend) > 1), note)
