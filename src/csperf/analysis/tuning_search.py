"""What the search's own medians say. They choose finalists and draw charts, and claim nothing."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from csperf.model.tuning import Configuration, Tuning

_MOST_LEVELS = 12


def search_values(configurations: Sequence[Configuration]) -> list[float | None]:
    """The median of each that is ok, scaled by its control to the machine of the first."""
    base = next((one.control_median or one.median for one in configurations if one.median), 0) or 1
    return [
        one.median * (base / (one.control_median or base))
        if one.status == "ok" and one.median is not None
        else None
        for one in configurations
    ]


def measured(tuning: Tuning) -> list[tuple[Configuration, float]]:
    """Those that are ok with their search values, best first."""
    pairs = zip(tuning.configurations, search_values(tuning.configurations), strict=True)
    found = [(one, value) for one, value in pairs if value is not None]
    return sorted(found, key=lambda it: it[1], reverse=tuning.objective.higher_is_better)


def ranking(tuning: Tuning) -> list[Configuration]:
    return [one for one, _ in measured(tuning)]


@dataclass(frozen=True)
class AxisEffect:
    """`levels` are its values that were tried, in order; neighbours share one if there are many.

    `share` is how much of the variance between configurations it explains alone.
    """

    name: str
    levels: Sequence[Sequence[str]]
    share: float

    @property
    def is_numeric(self) -> bool:
        return all(_is_number(value) for level in self.levels for value in level)


def axis_effects(tuning: Tuning) -> list[AxisEffect]:
    """Of the axes that took several values, those that matter most first."""
    found = measured(tuning)
    is_positive = all(value > 0 for _, value in found)
    effects = []
    for axis in tuning.axes:
        levels = _levels(axis.name, tuning, [one for one, _ in found])
        level_of = {value: at for at, level in enumerate(levels) for value in level}
        groups = defaultdict(list)
        for one, value in found:
            groups[level_of[one.axes[axis.name]]].append(math.log(value) if is_positive else value)
        if len(levels) > 1:
            effects.append(AxisEffect(axis.name, levels, _explained([*groups.values()])))
    return sorted(effects, key=lambda effect: -effect.share)


def _levels(axis: str, tuning: Tuning, ranked: Sequence[Configuration]) -> list[Sequence[str]]:
    values = list(dict.fromkeys(one.axes[axis] for one in tuning.configurations))
    if all(map(_is_number, values)):
        values.sort(key=float)
    elif len(values) > _MOST_LEVELS:  # names have no neighbours, so the worst share a level
        values = list(dict.fromkeys([*(one.axes[axis] for one in ranked), *values]))
        return [*([value] for value in values[: _MOST_LEVELS - 1]), values[_MOST_LEVELS - 1 :]]
    size = math.ceil(len(values) / _MOST_LEVELS) or 1
    return [values[start : start + size] for start in range(0, len(values), size)]


def _is_number(value: str) -> bool:
    try:
        return math.isfinite(float(value))
    except ValueError:
        return False


def _explained(groups: Sequence[Sequence[float]]) -> float:
    """Epsilon squared, which gives an axis no credit for merely having many values."""
    every = [value for group in groups for value in group]
    total = _squares(every)
    if total <= 0:
        return 0.0
    within, freedom = sum(map(_squares, groups)), len(every) - len(groups)
    return max(1 - (within / freedom if freedom else 0) / (total / (len(every) - 1)), 0.0)


def _squares(values: Sequence[float]) -> float:
    mean = fmean(values) if values else 0
    return sum((value - mean) ** 2 for value in values)
