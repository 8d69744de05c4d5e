"""Reads --baseline and --by, and orders a matrix so that each baseline leads its candidates."""

import contextlib
import re
from collections.abc import Sequence

from csperf.model.expressions import axis_named, short_name
from csperf.options import table
from csperf.options.errors import OptionError
from csperf.workflows.compare.bases import Base
from csperf.workflows.compare.combinations import VARIANT, Combination
from csperf.workflows.compare.labels import VariantNames
from csperf.workflows.compare.request import Request

_MOST_LISTED = 8


def axis_to_compare_by(request: Request, combinations: Sequence[Combination]) -> str | None:
    """The whole name of that of --by."""
    if request.against and (request.by or request.baseline):
        raise OptionError(
            "{against} sets each variant against itself at that commit; leave out it or {option}",
            option=(table.BY if request.by else table.BASELINE).named,
        )
    if request.by is None:
        return None
    varied = _varied(combinations)
    with contextlib.suppress(ValueError):
        return axis_named(request.by, varied)
    if request.by == table.BACKEND.name and len(set(request.backends)) > 1:
        return VARIANT
    raise OptionError(
        "{by} {text} is not the name of one axis that varies; use {axes}",
        text=request.by,
        axes=" or ".join(varied),
    )


def in_groups(
    request: Request,
    by: str | None,
    bases: Sequence[Base],
    combinations: Sequence[Combination],
    names: VariantNames,
) -> list[list[int]]:
    """Positions of the combinations. The first of each group is the baseline of the others."""
    chosen = _chosen(request, bases, combinations, names)
    if by and (others := [axis for axis in _varied(combinations) if axis != by and axis in chosen]):
        raise OptionError(
            "{by} {axis} has a baseline at each value of {other}, so {baseline} takes only a "
            "value of {axis}, such as {example!r}",
            axis=short_name(by),
            other=short_name(others[0]),
            example=names.setting(combinations[-1], by),
        )
    groups: dict[tuple[str, ...], list[int]] = {}
    for at, one in enumerate(combinations):
        groups.setdefault(one.apart_from(by) if by else (), []).append(at)
    ordered = []
    for group in groups.values():
        if by and len(group) == 1:
            raise OptionError(
                "{where} leaves {variant} alone along {axis}; loosen it, or drop that too",
                variant=names.names[group[0]][0],
                axis=short_name(by),
            )
        matching = [at for at in group if chosen.items() <= combinations[at].coordinates.items()]
        if not matching:
            raise OptionError(
                "{where} leaves out the {baseline} of {variant}; loosen it, or choose another",
                variant=names.names[group[0]][0],
            )
        ordered.append(_led_by(matching[0], group, combinations) if chosen else group)
    return ordered


def check_baseline_in_sweep(
    request: Request,
    axis: str,
    bases: Sequence[Base],
    combinations: Sequence[Combination],
    names: VariantNames,
) -> None:
    """For a sweep along `axis` whose contenders meet only at each of its values."""
    if set(_chosen(request, bases, combinations, names)) == {axis}:
        raise OptionError(
            "the variants meet at each value of {axis}, so that {baseline} would change nothing; "
            "add {by} {axis} to compare along it",
            axis=short_name(axis),
        )


def _led_by(first: int, group: Sequence[int], combinations: Sequence[Combination]) -> list[int]:
    """As if each of its values had been listed first, so that it leads at each point of a sweep."""
    leading = combinations[first].coordinates
    ranks = {
        axis: list(dict.fromkeys((value, *(one.coordinates[axis] for one in combinations))))
        for axis, value in leading.items()
    }
    return sorted(
        group, key=lambda at: [ranks[a].index(v) for a, v in combinations[at].coordinates.items()]
    )


def _varied(combinations: Sequence[Combination]) -> list[str]:
    first = combinations[0].coordinates
    varied = [a for a in first if any(one.coordinates[a] != first[a] for one in combinations)]
    return varied or list(first)


def _chosen(
    request: Request,
    bases: Sequence[Base],
    combinations: Sequence[Combination],
    names: VariantNames,
) -> dict[str, str]:
    """The coordinates that --baseline fixes."""
    chosen: dict[str, str] = {}
    for text in request.baseline:
        found = _as_a_name(text, request, bases, combinations, names)
        found = found or _as_settings(text, combinations) or _as_a_value(text, combinations)
        if not found:
            listed = [repr(own[0]) for own in names.names[:_MOST_LISTED]]
            raise OptionError(
                "{baseline} {text!r} is not one variant, nor one value of an axis; give "
                "AXIS=VALUE, or one of {names}",
                text=text,
                names=", ".join(listed) + ", ..." * (len(combinations) > _MOST_LISTED),
            )
        for axis, value in found:
            if chosen.setdefault(axis, value) != value:
                raise OptionError(
                    "{baseline} gives {axis} two values; drop one", axis=short_name(axis)
                )
    return chosen


def _as_a_name(
    text: str,
    request: Request,
    bases: Sequence[Base],
    combinations: Sequence[Combination],
    names: VariantNames,
) -> list[tuple[str, str]]:
    """That of a variant, or of one that the command line lists."""
    for one, own in zip(combinations, names.names, strict=True):
        if text in own:
            return list(one.coordinates.items())
    text = text.removeprefix(f"{VARIANT}=")
    for one in combinations:
        given = (
            listed[one.base]
            for listed in (request.variants, request.backends)
            if len(listed) == len(bases)
        )
        if text in (bases[one.base].label, names.setting(one, VARIANT), *given):
            return [(VARIANT, str(one.base))]
    return []


def _as_settings(text: str, combinations: Sequence[Combination]) -> list[tuple[str, str]]:
    """Like `compiler=clang`, or `compiler=clang,flags=-O3`."""
    axes = list(combinations[0].values)
    starts = "|".join(map(re.escape, [*axes, *map(short_name, axes)]))
    found = []
    for part in re.split(f"[, ](?=(?:{starts})=)", text):
        name, has_value, value = part.replace("\\,", ",").partition("=")
        try:
            axis = axis_named(name, axes)
        except ValueError:
            return []
        if not has_value or all(one.values[axis] != value for one in combinations):
            return []
        found.append((axis, value))
    return found


def _as_a_value(text: str, combinations: Sequence[Combination]) -> list[tuple[str, str]]:
    axes = {axis for one in combinations for axis, value in one.values.items() if value == text}
    return [(axes.pop(), text)] if len(axes) == 1 else []
