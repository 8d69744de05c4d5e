"""Reads --where and --default, and gives the combinations of the axes that are left."""

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from csperf.analysis.search.constraints import Configuration, Constraint
from csperf.model.errors import UsageError
from csperf.model.expressions import axis_named, short_name
from csperf.model.limits import MAX_FILTERED_VARIANTS, MAX_VARIANTS
from csperf.options.errors import OptionError
from csperf.system.quiet_numpy import load_numpy_quietly
from csperf.workflows.compare.axes import Axis, combinations

if TYPE_CHECKING:
    from csperf.analysis.search.space import Space

_NONE_LEFT = "no combination of {vary} meets every {where}; loosen one"


def kept_combinations(
    axes: Sequence[Axis], where: Sequence[str], variants_each: int
) -> list[Configuration]:
    """For a comparison, which measures them all."""
    constraints = _constraints(axes, where)
    count, kept = math.prod(len(axis.values) for axis in axes), []
    if count <= (MAX_FILTERED_VARIANTS if where else MAX_VARIANTS):
        kept = [one for one in combinations(axes) if all(test.holds(one) for test in constraints)]
        count = len(kept)
    elif where:
        raise OptionError(
            "{count:,} combinations are too many to test against {where}; vary less, or search "
            "them with `csperf tune`",
            count=count,
        )
    count *= variants_each
    if not count and where:
        raise OptionError(_NONE_LEFT)
    if count < 2 and where:
        raise OptionError("there is only one variant; loosen {where}")
    if count < 2:
        raise OptionError("there is only one variant; add another, or {vary}, or {against}")
    if count > MAX_VARIANTS:
        raise UsageError(
            f"{count:,} variants are over the limit of {MAX_VARIANTS}; vary less, or search them "
            "with `csperf tune`"
        )
    return kept


def space_of(axes: Sequence[Axis], where: Sequence[str]) -> "Space":
    constraints = _constraints(axes, where)
    load_numpy_quietly()
    from csperf.analysis.search.space import Space

    space = Space({axis.name: axis.values for axis in axes}, constraints)
    if not space.size and space.size_is_exact:
        raise OptionError(_NONE_LEFT)
    if not space.size:
        raise OptionError(
            "so few combinations meet every {where}, if any, that none was found; narrow the "
            "ranges of {vary}, or give them a step"
        )
    return space


def default_configuration(space: "Space", given: Sequence[str]) -> Configuration:
    """Each of `given` is like TILE=16, or TILE=16,WORK=2. A value need not be on its axis."""
    chosen: Configuration = {}
    names = "|".join(map(re.escape, [*space.axes, *map(short_name, space.axes)]))
    for part in (part for text in given for part in re.split(f",(?=(?:{names})=)", text)):
        name, _, value = part.partition("=")
        try:
            axis = axis_named(name, space.axes)
        except ValueError:
            raise OptionError(
                "{default} {key} is not the name of one axis; use one of {axes}",
                key=name,
                axes=", ".join(space.axes),
            ) from None
        value = value.replace("\\,", ",")
        if chosen.setdefault(axis, value) != value:
            raise OptionError("{default} gives {axis} two values; drop one", axis=axis)
    configuration = {axis: chosen.get(axis, values[0]) for axis, values in space.axes.items()}
    if broken := space.broken_by(configuration):
        raise OptionError(
            "the default configuration does not meet {where} {text!r}; it takes the first value "
            "of each axis, so put others first, or give {default} AXIS=VALUE",
            text=broken.text,
        )
    return configuration


def _constraints(axes: Sequence[Axis], where: Sequence[str]) -> list[Constraint]:
    if where and not axes:
        raise OptionError("{where} chooses among the values of {vary}; give that too")
    constraints = []
    for text in where:
        try:
            constraints.append(Constraint(text, {axis.name: axis.values for axis in axes}))
        except ValueError as error:
            raise OptionError("{where} {text!r}: {error}", text=text, error=error) from None
    return constraints
