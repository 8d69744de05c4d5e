"""Multiplies the variants out, and decides which is set against which."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from csperf.model.expressions import short_name
from csperf.model.plan import KernelOptions, Plan
from csperf.model.secrets import Secrets
from csperf.options.errors import OptionError
from csperf.options.table import CHECK_FILE
from csperf.workflows.compare.axes import Axis, SizeTemplates, require_placeholders, with_values
from csperf.workflows.compare.bases import Base, read_bases
from csperf.workflows.compare.layouts import check_layouts
from csperf.workflows.compare.placement import check_placement
from csperf.workflows.compare.request import Request
from csperf.workflows.compare.spaces import kept_combinations
from csperf.workflows.compare.withholding import (
    concealed_line,
    concealed_value,
    secrets_of_variants,
)
from csperf.workflows.run.planning import complete_plan
from csperf.workflows.run.suitability import refusal, unsuited_groups


@dataclass(frozen=True)
class PlannedVariant:
    """`work` holds the values of the axes that change what is computed.

    Secrets are concealed in `axes`, and in the plan's name.
    """

    plan: Plan
    base: int
    axes: dict[str, str]
    work: tuple[str, ...]
    build_in: str | None
    is_old: bool = False


@dataclass(frozen=True)
class VariantPair:
    """Positions of two variants. A pair across the points of a sweep is not `like_for_like`."""

    baseline: int
    candidate: int
    like_for_like: bool = True


@dataclass(frozen=True)
class SweepLayout:
    """For each value in ascending order, the position of each contender's variant."""

    axis: str
    contenders: tuple[str, ...]
    points: dict[float, tuple[int, ...]]

    def pairs(self, value: float) -> list[VariantPair]:
        first, *others = self.points[value]
        return [VariantPair(first, other) for other in others]


@dataclass(frozen=True)
class VariantMatrix:
    variants: Sequence[PlannedVariant]
    pairs: Sequence[VariantPair]
    sweep: SweepLayout | None
    secrets: Secrets

    def all_pairs(self) -> list[VariantPair]:
        sweep = self.sweep
        pointwise = [pair for value in sweep.points for pair in sweep.pairs(value)] if sweep else []
        return list(dict.fromkeys((*self.pairs, *pointwise)))


def plan_variants(
    request: Request, scratch: Path, ready: Sequence[Base] = (), directory: str = "."
) -> VariantMatrix:
    request = with_kernel_options(request)
    bases, axes = ready or read_bases(request, scratch, directory), request.axes
    kept = kept_combinations(axes, request.where, len(bases) * (2 if request.against else 1))
    check_bases(request, bases)
    secrets = secrets_of_variants(request, bases)
    bases = [replace(base, label=concealed_line(base.label, secrets)) for base in bases]
    variants: list[PlannedVariant] = []
    seen: Counter[str] = Counter()
    for (position, base), values in itertools.product(enumerate(bases), kept):
        draft = with_values(base.plan, values, request.sizes)
        shown = {axis: concealed_value(axis, text, secrets) for axis, text in values.items()}
        label = _label(base, shown, len(bases) > 1 or not values)
        for is_old in (True, False) if request.against else (False,):
            name = f"{label} at {request.against}" if is_old else label
            if request.brief_names and request.against and len(bases) == 1 and not values:
                name = request.against if is_old else "working tree"
            seen[name] += 1
            # A seed of its own makes each variant's padding independent of the others'.
            seeded = msgspec.structs.replace(draft, seed=request.shared.seed + len(variants))
            plan = complete_plan(
                seeded,
                name if seen[name] == 1 else f"{name} #{seen[name]}",
                verbatim=True,
                directory=directory,
            )
            work = tuple(values[axis.name] for axis in axes if axis.changes_the_work)
            variants.append(PlannedVariant(plan, position, shown, work, base.build_in, is_old))
    plans = [variant.plan for variant in variants]
    check_placement(request, plans)
    check_layouts(plans, request.criteria)
    return VariantMatrix(variants, *_pairs(request, bases, variants), secrets)


def with_kernel_options(request: Request) -> Request:
    """A size that waits for an axis is an option of a kernel too."""
    if request.sizes == SizeTemplates() or request.shared.kernel is not None:
        return request
    return replace(request, shared=msgspec.structs.replace(request.shared, kernel=KernelOptions()))


def _pairs(
    request: Request, bases: Sequence[Base], variants: Sequence[PlannedVariant]
) -> tuple[list[VariantPair], SweepLayout | None]:
    if request.against:
        return [VariantPair(at, at + 1) for at in range(0, len(variants), 2)], None
    if request.every_pair:
        return [VariantPair(*two) for two in itertools.combinations(range(len(variants)), 2)], None
    # A sweep would store the values of an axis of secrets.
    shown = [
        Axis(axis.name, tuple(dict.fromkeys(used)) if request.where else axis.values)
        for axis in request.axes
        for used in [[variant.axes[axis.name] for variant in variants]]
        if all(value in axis.values for value in used)
    ]
    sweep = _sweep(shown, bases, variants)
    has_contenders = sweep is not None and len(sweep.contenders) > 1
    pairs = [
        VariantPair(
            0,
            at,
            not (sweep and has_contenders)
            or variant.axes[sweep.axis] == variants[0].axes[sweep.axis],
        )
        for at, variant in enumerate(variants)
    ]
    return pairs[1:], sweep


def check_bases(request: Request, bases: Sequence[Base]) -> None:
    if request.against and any(base.from_folder for base in bases):
        raise OptionError("{against} cannot apply to a folder, whose sources are fixed")
    if request.output_rules.files and all(
        CHECK_FILE.group in unsuited_groups(base.plan, None) for base in bases
    ):
        raise refusal(CHECK_FILE, bases[0].plan)
    require_placeholders(request.axes, [base.plan for base in bases], request.sizes)


def _label(base: Base, values: dict[str, str], with_base: bool) -> str:
    parts = [f"{short_name(axis)}={value}" for axis, value in values.items()]
    return " ".join([base.label, *parts] if with_base else parts)


def _sweep(
    axes: Sequence[Axis], bases: Sequence[Base], variants: Sequence[PlannedVariant]
) -> SweepLayout | None:
    """Along the last numeric axis, and a parameter's before any other."""
    numeric = sorted((a for a in axes if a.numbers()), key=lambda a: a.name.startswith("param."))
    if not numeric:
        return None
    axis = numeric[-1]
    points = {
        number: tuple(at for at, variant in enumerate(variants) if variant.axes[axis.name] == value)
        for number, value in sorted(zip(axis.numbers() or (), axis.values, strict=True))
    }

    def contender(at: int) -> str:
        others = {name: value for name, value in variants[at].axes.items() if name != axis.name}
        return _label(bases[variants[at].base], others, len(bases) > 1 or not others)

    # --where may leave a point without one of them.
    contenders, *differing = {tuple(map(contender, positions)) for positions in points.values()}
    return None if differing else SweepLayout(axis.name, contenders, points)
