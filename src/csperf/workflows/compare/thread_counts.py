"""Tells which axis, if any, sets the number of threads."""

import re
from collections.abc import Sequence

from csperf.backends import registry
from csperf.model.expressions import short_name
from csperf.model.plan import Plan
from csperf.model.scaling import thread_count
from csperf.workflows.compare.axes import Axis

_OF_THREADS = re.compile(
    r"(?:^|_)(?:n|num|max|gomax)?(?:p?threads?|jobs|workers|procs?|cpus|cores)(?:_count|_num)?$"
    r"|^omp_thread_limit$|_parallel_level$"
)
_OF_A_GPU = re.compile("block|warp|group")


def thread_axis(axes: Sequence[Axis], plans: Sequence[Plan]) -> str | None:
    """On a device, a macro or a parameter named THREADS sizes a block, and uses no more cores."""
    on_device = any(
        plan.kernel or (backend and backend.needs_proof)
        for plan in plans
        for backend in [registry.loaded(plan.backend)]
    )
    found = [
        axis.name
        for axis in axes
        if names_threads(axis.name) and (axis.name.startswith("env.") or not on_device)
        if len(set(map(thread_count, axis.listed)) - {None}) > 1
    ]
    return found[-1] if found else None


def names_threads(axis: str) -> bool:
    words = re.sub("(?<=[a-z])(?=[A-Z])", "_", short_name(axis)).lower()
    return bool(_OF_THREADS.search(words)) and not _OF_A_GPU.search(words)
