"""Puts the variants of a comparison in their trees: the old ones at the commit of --against."""

from collections.abc import Sequence
from pathlib import Path

from csperf.model.plan import Plan
from csperf.targets.job import WorkDirs
from csperf.workflows.compare.matrix import PlannedVariant
from csperf.workflows.project.checkouts import Checkouts, at_commit


def place_variants(
    variants: Sequence[PlannedVariant], against: str | None, checkouts: Checkouts, log_folder: Path
) -> list[tuple[Plan, WorkDirs]]:
    plans = [variant.plan for variant in variants]
    if against is not None:
        commit = checkouts.commit(against)
        plans = [at_commit(it.plan, commit if it.is_old else None) for it in variants]
    return [
        checkouts.place(plan, variant.build_in, log_folder)
        for plan, variant in zip(plans, variants, strict=True)
    ]
