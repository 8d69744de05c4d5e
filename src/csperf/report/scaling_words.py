"""A sweep over threads, in the cells and phrases that every form of report shares."""

from collections.abc import Iterator

from csperf.model.comparison import Scaling
from csperf.model.scaling import ScalingCurve, ScalingPoint
from csperf.model.text import counted, first_few
from csperf.report.comparison_words import DIFFERENT_ANSWER


def curve_title(curve: ScalingCurve) -> str:
    return ": ".join(filter(None, (curve.name, curve.benchmark)))


def point_heading(confidence: float) -> list[str]:
    interval = f"{confidence * 100:g}% interval"
    return ["threads", "speed-up", interval, "efficiency", interval, ""]


def point_cells(point: ScalingPoint) -> list[str]:
    return [
        str(point.threads),
        "invalid" if point.speedup is None else f"{point.speedup:.2f}x",
        " - ".join(f"{end:.2f}" for end in point.speedup_ci or ()),
        "" if point.efficiency is None else f"{point.efficiency:.0%}",
        " - ".join(f"{end:.0%}" for end in point.efficiency_ci or ()),
        remark(point),
    ]


def remark(point: ScalingPoint) -> str:
    if "different_answer" in point.caveats:
        return "different answer"
    return "over the cores" * point.more_threads_than_cores


def scaling_rows(scaling: Scaling | None, confidence: float) -> list[list[str]]:
    """The heading comes first. The first two columns hold words."""
    rows = [
        [curve_title(curve), curve.metric.replace("_", " "), *point_cells(point)]
        for curve in (scaling.curves if scaling else ())
        for point in curve.points
    ]
    heading = ["variant", "metric", *point_heading(confidence)[:-1], "note"]
    return [[cell.capitalize() for cell in heading], *rows] if rows else []


def curve_text(curve: ScalingCurve) -> str:
    """On one line."""
    first, *others = curve.points
    parts = []
    for point in others:
        threads, speedup, interval, efficiency, spread, note = point_cells(point)
        figures = f"{speedup} ({interval or 'no interval'}), {efficiency} efficient"
        figures += f" ({spread})" * bool(spread) + f", {note}" * bool(note)
        parts.append(f"{threads} threads {figures if point.speedup else speedup}")
    metric = curve.metric.replace("_", " ")
    return f"{metric} over {counted(first.threads, 'thread')}: {'; '.join(parts)}"


def scaling_notes(scaling: Scaling | None) -> Iterator[str]:
    if scaling is None:
        return
    points = [point for curve in scaling.curves for point in curve.points]
    if over := sorted({point.threads for point in points if point.more_threads_than_cores}):
        cpus = f" ({counted(scaling.cpus, 'logical CPU')})" * (scaling.cpus > scaling.cores)
        yield (
            f"With {first_few(map(str, over))} threads there are more threads than the "
            f"{counted(scaling.cores, 'core')}{cpus} that could be used, so the efficiency there "
            "says little of how the program scales."
        )
    if other := first_few(it.variant for it in points if "different_answer" in it.caveats):
        yield (
            f"{other} ran {DIFFERENT_ANSWER} than with the fewest threads, so that is no speed-up "
            "of the same work. If only a printed thread count differs, mask it with "
            "--ignore-output."
        )
    later = (point for curve in scaling.curves for point in curve.points[1:])
    if any(point.speedup and not point.speedup_ci for point in later):
        yield "A speed-up with no interval is no claim; it needs more rounds."
    if any("unchecked_answer" in point.caveats for point in points):
        yield "The speed-ups are with the answer unchecked."
    if starts := sorted({curve.points[0].threads for curve in scaling.curves} - {1}):
        yield (
            f"Speed-up and efficiency start from {first_few(map(str, starts))} threads, the fewest "
            "that were tried."
        )
