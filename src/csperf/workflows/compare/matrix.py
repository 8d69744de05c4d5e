"""Multiplies the variants out, and decides which is set against which."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from csperf.model.comparison import WORKING_TREE, Change, Comparison, Pair, Scaling
from csperf.model.criteria import Criteria, OutputRules
from csperf.model.plan import KernelOptions, Plan
from csperf.model.scaling import thread_count
from csperf.model.secrets import Secrets
from csperf.options.errors import OptionError
from csperf.options.table import CHECK_FILE
from csperf.workflows.compare.axes import (
    Axis,
    SizeTemplates,
    refuse_idle_variables,
    require_placeholders,
    with_values,
    work_of,
)
from csperf.workflows.compare.baselines import (
    axis_to_compare_by,
    check_baseline_in_sweep,
    in_groups,
)
from csperf.workflows.compare.bases import Base, read_bases
from csperf.workflows.compare.combinations import VARIANT, Combination, multiplied
from csperf.workflows.compare.labels import VariantNames
from csperf.workflows.compare.layouts import check_layouts
from csperf.workflows.compare.placement import check_placement
from csperf.workflows.compare.request import Request
from csperf.workflows.compare.spaces import kept_combinations
from csperf.workflows.compare.thread_counts import thread_axis
from csperf.workflows.compare.withholding import concealed_line, secrets_of_variants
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
    """Positions of two variants. A pair across the points of a sweep is not `like_for_like`.

    One that only `gives_a_speedup` over threads has its answers compared, and never fails.
    """

    baseline: int
    candidate: int
    like_for_like: bool = True
    gives_a_speedup: bool = False

    @property
    def compares_answers(self) -> bool:
        return self.like_for_like or self.gives_a_speedup

    def rules_from(self, rules: OutputRules) -> OutputRules:
        """--check-output is about the pairs that were asked for."""
        is_spared = self.gives_a_speedup and rules.check
        return msgspec.structs.replace(rules, check=None) if is_spared else rules


@dataclass(frozen=True)
class SweepLayout:
    """For each value in ascending order, the position of each contender's variant."""

    axis: str
    contenders: tuple[str, ...]
    points: dict[float, tuple[int, ...]]
    # Those of --by, which take the place of each contender against the first.
    chosen_pairs: Sequence[VariantPair] | None = None

    def pairs(self, value: float) -> list[VariantPair]:
        first, *others = here = self.points[value]
        if self.chosen_pairs is None:
            return [VariantPair(first, other) for other in others]
        return [pair for pair in self.chosen_pairs if {pair.baseline, pair.candidate} <= {*here}]


@dataclass(frozen=True)
class ScalingLayout:
    """Each series has positions, from the fewest threads up. `pairs` serve only the speed-ups."""

    axis: str
    series: dict[str, tuple[int, ...]]
    pairs: Sequence[VariantPair] = ()


@dataclass(frozen=True)
class VariantMatrix:
    variants: Sequence[PlannedVariant]
    pairs: Sequence[VariantPair]
    sweep: SweepLayout | None
    secrets: Secrets
    by: str | None = None
    changes: Sequence[Change] = ()
    scaling: ScalingLayout | None = None

    def all_pairs(self) -> list[VariantPair]:
        sweep = self.sweep
        pointwise = [pair for value in sweep.points for pair in sweep.pairs(value)] if sweep else []
        return list(dict.fromkeys((*self.pairs, *pointwise, *self.scaling_pairs)))

    @property
    def scaling_pairs(self) -> Sequence[VariantPair]:
        return self.scaling.pairs if self.scaling else ()

    def scaling_of(self, judged: tuple[Pair, ...]) -> Scaling | None:
        """Its record, as yet without curves. `judged` are its own pairs."""
        if self.scaling is None:
            return None
        series = {
            name: tuple(self.variants[at].plan.name for at in positions)
            for name, positions in self.scaling.series.items()
        }
        return Scaling(axis=self.scaling.axis, series=series, comparisons=judged)


def plan_variants(
    request: Request, scratch: Path, ready: Sequence[Base] = (), directory: str = "."
) -> VariantMatrix:
    request = with_kernel_options(request)
    bases, axes = ready or read_bases(request, scratch, directory), request.axes
    kept = kept_combinations(axes, request.where, len(bases) * (2 if request.against else 1))
    check_bases(request, bases)
    secrets = secrets_of_variants(request, bases)
    bases = [replace(base, label=concealed_line(base.label, secrets)) for base in bases]
    combinations = multiplied(len(bases), kept, secrets)
    names = VariantNames(request, bases, combinations, secrets)
    by = axis_to_compare_by(request, combinations)
    groups = in_groups(request, by, bases, combinations, names)
    leading = combinations[groups[0][0]].base
    if leading and not ready and any(base.plan.function for base in bases):
        bases = read_bases(request, scratch, directory, leading)  # for the baseline's make_args
    variants: list[PlannedVariant] = []
    places: list[Combination] = []
    for at in itertools.chain(*groups):
        one, base = combinations[at], bases[combinations[at].base]
        draft = with_values(base.plan, one.values, request.sizes, directory)
        work = work_of(one.values)
        ages = (True, False) if request.against else (False,)
        for is_old, name in zip(ages, names.names[at], strict=True):
            # A seed of its own makes each variant's padding independent of the others'.
            seeded = msgspec.structs.replace(draft, seed=request.shared.seed + len(variants))
            plan = complete_plan(seeded, name, verbatim=True, directory=directory)
            variants.append(PlannedVariant(plan, one.base, one.shown, work, base.build_in, is_old))
            places.append(one)
    plans = [variant.plan for variant in variants]
    check_placement(request, plans)
    check_layouts(plans, request.criteria)
    if request.paired_as:
        return _paired_as(request.paired_as, variants, secrets)
    pairs, sweep = _pairs(request, by, list(map(len, groups)), places, names)
    if sweep and len(sweep.contenders) > 1 and not by:
        check_baseline_in_sweep(request, sweep.axis, bases, combinations, names)
    matrix = VariantMatrix(variants, pairs, sweep, secrets, by)
    changes = [_change(request, matrix, pair, places, names) for pair in matrix.all_pairs()]
    matrix = replace(matrix, changes=changes)
    return _with_scaling(matrix, _scaling(request, variants, places, names), request.criteria)


def with_kernel_options(request: Request) -> Request:
    """A size that waits for an axis is an option of a kernel too."""
    if request.sizes == SizeTemplates() or request.shared.kernel is not None:
        return request
    return replace(request, shared=msgspec.structs.replace(request.shared, kernel=KernelOptions()))


def _pairs(
    request: Request,
    by: str | None,
    group_sizes: Sequence[int],
    places: Sequence[Combination],
    names: VariantNames,
) -> tuple[list[VariantPair], SweepLayout | None]:
    if request.against:
        return [VariantPair(at, at + 1) for at in range(0, len(places), 2)], None
    if request.every_pair:
        return [VariantPair(*two) for two in itertools.combinations(range(len(places)), 2)], None
    # A sweep would store the values of an axis of secrets.
    shown = [
        Axis(axis.name, tuple(dict.fromkeys(used)) if request.where else axis.values)
        for axis in request.axes
        for used in [[one.shown[axis.name] for one in places]]
        if all(value in axis.values for value in used)
    ]
    sweep = _sweep(shown, by, places, names)
    if by:
        groups = itertools.pairwise(itertools.accumulate(group_sizes, initial=0))
        pairs = [VariantPair(first, at) for first, end in groups for at in range(first + 1, end)]
        return pairs, sweep and replace(sweep, chosen_pairs=pairs)
    has_contenders = sweep is not None and len(sweep.contenders) > 1
    pairs = [
        VariantPair(
            0,
            at,
            not (sweep and has_contenders) or one.shown[sweep.axis] == places[0].shown[sweep.axis],
        )
        for at, one in enumerate(places)
    ]
    return pairs[1:], sweep


def _change(
    request: Request,
    matrix: VariantMatrix,
    pair: VariantPair,
    places: Sequence[Combination],
    names: VariantNames,
) -> Change:
    baseline, candidate = (matrix.variants[at].plan.name for at in (pair.baseline, pair.candidate))
    if request.against:
        return Change(baseline, candidate, request.against, WORKING_TREE)
    first, second = places[pair.baseline], places[pair.candidate]
    # A mean may pool programs, but clang over gcc is one thing at -O2 and another at -O3.
    axes = [VARIANT] * (first.base != second.base)
    axes += (axis.name for axis in request.axes if len(axis.values) > 1)
    before, after = (" ".join(names.setting(one, axis) for axis in axes) for one in (first, second))
    if before == after:  # such as two secrets
        before, after = baseline, candidate
    return Change(baseline, candidate, before, after)


def _scaling(
    request: Request,
    variants: Sequence[PlannedVariant],
    places: Sequence[Combination],
    names: VariantNames,
) -> ScalingLayout | None:
    axis = thread_axis(request.axes, [variant.plan for variant in variants])
    if axis is None or request.shared.mode == "build":
        return None
    groups: dict[object, dict[int, int]] = {}
    for at, (variant, one) in enumerate(zip(variants, places, strict=True)):
        if count := thread_count(one.shown[axis]):
            groups.setdefault((one.apart_from(axis), variant.is_old), {}).setdefault(count, at)
    series: dict[str, tuple[int, ...]] = {}
    for by_count in (group for group in groups.values() if len(group) > 1):
        first, *_ = positions = tuple(by_count[count] for count in sorted(by_count))
        name = names.of(places[first], [axis]) + f" at {request.against}" * variants[first].is_old
        series[variants[first].plan.name if name in series else name] = positions
    return ScalingLayout(axis, series) if series else None


def _with_scaling(
    matrix: VariantMatrix, layout: ScalingLayout | None, criteria: Criteria
) -> VariantMatrix:
    """Adds the pairs that the speed-ups lack. No gate judges those."""
    if layout is None:
        return matrix
    wanted = [(first, other) for first, *others in layout.series.values() for other in others]
    known = {(it.baseline, it.candidate) for it in matrix.all_pairs() if it.like_for_like}
    is_ungated = criteria.fail_above is None
    lacking = [VariantPair(*two, is_ungated, True) for two in wanted if two not in known]
    return replace(matrix, scaling=replace(layout, pairs=lacking))


def _paired_as(
    saved: Comparison, variants: Sequence[PlannedVariant], secrets: Secrets
) -> VariantMatrix:
    """The variants are those of `saved`, in its order."""
    position = {variant.name: at for at, variant in enumerate(saved.variants)}
    points = saved.sweep.points if saved.sweep else ()
    has_contenders = any(point.comparisons for point in points)

    def positions(names: Sequence[str]) -> tuple[int, ...]:
        return tuple(position[name] for name in names)

    def is_like_for_like(two: tuple[str, str]) -> bool:
        return not has_contenders or any({*two} <= {*point.variants} for point in points)

    pairs = [
        VariantPair(position[two[0]], position[two[1]], is_like_for_like(two))
        for two in dict.fromkeys((pair.baseline, pair.candidate) for pair in saved.comparisons)
    ]
    sweep = scaling = None
    if saved.sweep:
        layout = {point.value: positions(point.variants) for point in points}
        chosen = pairs if saved.by else None
        sweep = SweepLayout(saved.sweep.axis, saved.sweep.contenders, layout, chosen)
    if saved.scaling:
        series = {name: positions(own) for name, own in saved.scaling.series.items()}
        scaling = ScalingLayout(saved.scaling.axis, series)
    variants = [
        replace(new, axes=old.axes, work=work_of(old.axes))
        for new, old in zip(variants, saved.variants, strict=True)
    ]
    matrix = VariantMatrix(variants, pairs, sweep, secrets, saved.by, saved.changes)
    return _with_scaling(matrix, scaling, saved.criteria)


def check_bases(request: Request, bases: Sequence[Base]) -> None:
    if request.against and any(base.from_folder for base in bases):
        raise OptionError("{against} cannot apply to a folder, whose sources are fixed")
    if request.output_rules.files and all(
        CHECK_FILE.group in unsuited_groups(base.plan, None) for base in bases
    ):
        raise refusal(CHECK_FILE, bases[0].plan)
    refuse_idle_variables(request.axes, [base.plan for base in bases])
    require_placeholders(request.axes, [base.plan for base in bases], request.sizes)


def _sweep(
    axes: Sequence[Axis], by: str | None, places: Sequence[Combination], names: VariantNames
) -> SweepLayout | None:
    """Along the last numeric axis: a parameter's before any other, and that of --by last."""
    numeric = [axis for axis in axes if axis.numbers()]
    if not numeric:
        return None
    axis = max(reversed(numeric), key=lambda it: (it.name != by, it.name.startswith("param.")))
    points = {
        number: tuple(at for at, one in enumerate(places) if one.shown[axis.name] == value)
        for number, value in sorted(zip(axis.numbers() or (), axis.values, strict=True))
    }
    # --where may leave a point without one of them.
    if len({tuple(places[at].apart_from(axis.name) for at in it) for it in points.values()}) > 1:
        return None
    contenders = tuple(names.of(places[at], [axis.name]) for at in points[min(points)])
    return SweepLayout(axis.name, contenders, points)
