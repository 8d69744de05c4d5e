"""Applies --placement where it suits, and refuses it where it would spoil the measurement."""

import os
from collections.abc import Sequence

from csperf.analysis.shared_core import UNSPOILED_METRICS
from csperf.backends import registry
from csperf.engine.loop import Placer
from csperf.engine.placement import placer_for
from csperf.engine.target import Target
from csperf.model.errors import LaunchError
from csperf.model.limits import MAX_SHARING_VARIANTS
from csperf.model.placement import PlacementChoice
from csperf.model.plan import Plan
from csperf.options.errors import OptionError
from csperf.options.table import PLACEMENT
from csperf.targets.kinds import kind_of
from csperf.targets.process_target import ProcessTarget
from csperf.workflows.compare.benchmarks import benchmark_placer
from csperf.workflows.compare.request import Request
from csperf.workflows.run.measurement import Measurement


def placer_of(
    choice: PlacementChoice, measurements: Sequence[Measurement], targets: Sequence[Target]
) -> Placer | None:
    """`auto` leaves alone device runs, whatever is no process, and CPUs that the user chose."""
    plans = [measurement.job.plan for measurement in measurements]
    if any(measurement.job.findings.harness for measurement in measurements):
        return benchmark_placer(choice, plans, targets)
    placeable = [
        target
        for target, measurement in zip(targets, measurements, strict=True)
        if isinstance(target, ProcessTarget) and not measurement.needs_proof
        # Placing it would bypass the `sample` of another package's subclass.
        if type(target).sample is ProcessTarget.sample
    ]
    is_possible = len(placeable) == len(targets)
    is_pinned = any(plan.cpu_affinity for plan in plans)
    if choice == "free" or (choice == "auto" and (is_pinned or not is_possible)):
        return None
    if not is_possible:
        raise LaunchError(
            f"--placement {choice} cannot apply to a backend that starts programs by itself; "
            "leave it out"
        )
    cores = plans[0].cpu_affinity or sorted(os.sched_getaffinity(0))
    return placer_for(choice, placeable, cores, plans[0].seed)


def check_placement(request: Request, plans: Sequence[Plan]) -> None:
    choice = request.criteria.placement
    if choice in PLACEMENT.suits_all:
        return
    for plan in plans:
        kind, backend = kind_of(plan), registry.loaded(plan.backend)
        if PLACEMENT.group not in kind.groups or (backend and backend.needs_proof):
            raise OptionError(
                "{placement} {choice} is for whole programs on the CPU, and cannot apply to "
                "{what}; leave it out",
                choice=choice,
                what=f"the {plan.backend} backend" if PLACEMENT.group in kind.groups else kind.noun,
            )
    if len({plan.cpu_affinity for plan in plans}) > 1:
        raise OptionError(
            "{placement} {choice} needs the same CPUs for every variant; give one {cpu_affinity}",
            choice=choice,
        )
    if choice == "shared-core":
        _check_sharing(request, plans)


def _check_sharing(request: Request, plans: Sequence[Plan]) -> None:
    for choice in request.shared.metrics:
        if choice.pattern is not None or choice.name not in UNSPOILED_METRICS:
            raise OptionError(
                "{placement} shared-core spoils {metric} {spoiled}; judge by {others}, or leave "
                "the placement out",
                spoiled=choice.name,
                others=f"{', '.join(UNSPOILED_METRICS[:-1])} or {UNSPOILED_METRICS[-1]}",
            )
    if len(plans) > MAX_SHARING_VARIANTS:
        raise OptionError(
            "{placement} shared-core runs all the variants at once, and takes at most {most}; "
            "vary less, or leave it out",
            most=MAX_SHARING_VARIANTS,
        )
    # Two commits of one variant each run in a directory of their own.
    are_apart = bool(request.against) and len(plans) == 2 and not os.path.isabs(plans[0].cwd or "")
    files = request.output_rules.files
    if files and (not are_apart or any(map(os.path.isabs, files))):
        raise OptionError(
            "with {placement} shared-core the variants would write their {check_file} at the same "
            "time; leave one of the two out"
        )
    if len({plan.prepare for plan in plans}) > 1:
        raise OptionError(
            "with {placement} shared-core the variants run at once, so each would find what "
            "another's {prepare} left; give one for all, or leave the placement out"
        )
