"""The charts of a search: its progress, and a heat map of the axes that matter most."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

from csperf.analysis.tuning_search import AxisEffect, axis_effects, measured, search_values
from csperf.model.text import counted, shown_value
from csperf.model.tuning import Axes, Tuning
from csperf.model.units import is_time
from csperf.report.html.charts import in_units
from csperf.report.html.drawing import MUTED, Plot, Scale, dots, line
from csperf.report.tuning_words import configuration_name, short_names, value_text

# From the best to the worst: a background, and the text that can be read on it.
_SHADES = (
    *(("#0b3d7a", "#fff"), ("#17599f", "#fff"), ("#2b72bd", "#fff"), ("#6aa3da", "#111")),
    *(("#98c0e6", "#111"), ("#c2daf1", "#111"), ("#e6eff9", "#111")),
)
# The shades span at least this factor, so that noise does not look like a pattern.
_LEAST_SPAN = 1.25


@dataclass(frozen=True)
class Cell:
    text: str = ""
    title: str = "not tried"
    colours: tuple[str, str] | None = None
    holds_best: bool = False


@dataclass(frozen=True)
class HeatMap:
    title: str
    row_axis: str
    column_axis: str
    columns: Sequence[str]
    cells: Sequence[tuple[str, Sequence[Cell]]]
    note: str


def tuning_charts(tuning: Tuning) -> list[Plot | HeatMap]:
    if len(measured(tuning)) < 2:
        return []
    return [progress_chart(tuning), *filter(None, [heat_map(tuning)])]


def progress_chart(tuning: Tuning) -> Plot:
    objective, count = tuning.objective, len(tuning.configurations)
    values = [it for it in enumerate(search_values(tuning.configurations), 1) if it[1] is not None]
    label, length = in_units(objective.label, objective.unit, median(v or 0 for _, v in values))
    points = [(number, (value or 0) / length) for number, value in values]
    x = Scale("evaluations", 0.5, count + 0.5, whole=True)
    lowest, highest = (end(value for _, value in points) for end in (min, max))
    y = Scale.around(label, (lowest, highest), logarithmic=highest > 5 * lowest)
    better = max if objective.higher_is_better else min
    steps: list[tuple[float, float]] = [points[0]]
    for number, value in points:
        if (so_far := better(value, steps[-1][1])) != steps[-1][1]:
            steps += ((number, steps[-1][1]), (number, so_far))
    tips = {
        number: f"{configuration_name(tuning.configurations[number - 1].axes)}: "
        f"~{shown_value(value, objective.unit)}"
        for number, value in values
    }
    marks = [
        dots(x, y, points, MUTED, [*tips.values()]),
        line(x, y, [*steps, (x.high, steps[-1][1])], 0),
    ]
    legend = [(0, "best estimate so far"), (MUTED, "each configuration that worked")]
    if default := [
        p for p in points if tuning.configurations[p[0] - 1].axes == tuning.default.axes
    ]:
        marks.append(dots(x, y, default, 1, [tips[number] for number, _ in default]))
        legend.append((1, "the default"))
    what = "time" if is_time(objective.unit) else "value"
    return Plot(f"Best {what} against evaluations", x, y, marks, legend)


def heat_map(tuning: Tuning) -> HeatMap | None:
    """Each cell has the best estimate among its configurations."""
    effects, estimates = axis_effects(tuning), measured(tuning)
    if not effects:
        return None
    # The longer axis runs down the page, where there is room.
    *across, down = sorted(effects[:2], key=lambda effect: len(effect.levels))
    levels = [
        {value: at for at, level in enumerate(effect.levels) for value in level}
        for effect in (down, *across)
    ]

    def place(axes: Axes) -> tuple[int, ...]:
        return tuple(at[axes[it.name]] for it, at in zip((down, *across), levels, strict=True))

    best = {place(one.axes): (one.axes, value) for one, value in reversed(estimates)}
    tried = [place(one.axes) for one in tuning.configurations]
    values = [value for _, value in best.values()]
    objective = tuning.objective
    label, length = in_units(objective.label, objective.unit, min(values, key=abs))
    shade = _shading(values, objective.higher_is_better)

    def cell(at: tuple[int, ...]) -> Cell:
        count = counted(tried.count(at), "configuration")
        if at not in best:
            return Cell("failed", f"{count}, none of which worked") if at in tried else Cell()
        axes, value = best[at]
        title = f"{configuration_name(axes)}: ~{shown_value(value, objective.unit)}, of {count}"
        holds_best = tuning.best is not None and place(tuning.best.axes) == at
        return Cell(_three_digits(value / length), title, shade(value), holds_best)

    names = short_names(tuning.default.axes)
    columns = list(itertools.product(*(range(len(effect.levels)) for effect in across)))
    return HeatMap(
        f"Best estimate by {' and '.join(names[it.name] for it in effects[:2])}",
        names[down.name],
        names[across[0].name] if across else "",
        _labels(across[0]) if across else [""],
        [(name, [cell((row, *at)) for at in columns]) for row, name in enumerate(_labels(down))],
        f"The search's estimates of {label}; darker is better, and an empty cell was not tried."
        + " The outlined cell holds the best configuration." * bool(tuning.best)
        + _shares_text(effects, names),
    )


def _shading(values: Sequence[float], higher_is_better: bool) -> Callable[[float], tuple[str, str]]:
    is_positive = min(values) > 0
    position = math.log if is_positive else float
    low, high = position(min(values)), position(max(values))
    reach = max(high - low, math.log(_LEAST_SPAN) * is_positive) or 1

    def shade(value: float) -> tuple[str, str]:
        share = abs(position(value) - (high if higher_is_better else low)) / reach
        return _SHADES[min(int(share * len(_SHADES)), len(_SHADES) - 1)]

    return shade


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:#.3g}"


def _labels(effect: AxisEffect) -> list[str]:
    def label(level: Sequence[str]) -> str:
        if len(level) == 1:
            return value_text(level[0])
        return f"{level[0]} to {level[-1]}" if effect.is_numeric else f"{len(level):,} others"

    return list(map(label, effect.levels))


def _shares_text(effects: Sequence[AxisEffect], names: dict[str, str]) -> str:
    if len(effects) < 3:
        return ""
    shares = ", ".join(f"{names[effect.name]} {effect.share:.0%}" for effect in effects[:6])
    return f" Share of the variance among those tried that each axis explains alone: {shares}."
