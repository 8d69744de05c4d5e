"""A sweep over threads, for a terminal."""

from csperf.model.comparison import Scaling
from csperf.report.layout import table, wrapped
from csperf.report.scaling_words import (
    curve_title,
    point_cells,
    point_heading,
    scaling_notes,
)


def scaling_lines(scaling: Scaling | None, confidence: float) -> list[str]:
    """Each curve's rows stand under its name."""
    if scaling is None or not scaling.curves:
        return []
    cells = (point_cells(point) for curve in scaling.curves for point in curve.points)
    heading, *aligned = table([point_heading(confidence), *cells], left=0)
    lines, rows = [heading], iter(aligned)
    for curve in scaling.curves:
        lines += wrapped(f"{curve_title(curve)}, by {curve.metric.replace('_', ' ')}", "  ")
        lines += (next(rows) for _ in curve.points)
    return [*lines, *(line for note in scaling_notes(scaling) for line in wrapped(note, "  "))]
