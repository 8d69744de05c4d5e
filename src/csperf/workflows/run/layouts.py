"""Takes a rerun through the code layouts in which the saved run's trials ran."""

from collections.abc import Callable

from csperf.engine.target import Target
from csperf.model.launch import Role
from csperf.model.layouts import RunLayouts
from csperf.model.run_record import Run
from csperf.targets.job import Job
from csperf.targets.layouts import link_layouts
from csperf.targets.process_target import ProcessTarget
from csperf.workflows.project.layouts import layouts_of


def same_layouts(saved: Run, job: Job, target: Target) -> Callable[[Role, int], None] | None:
    """What to call before each round. None if the trials are to run as linked."""
    order = [launch.layout or 0 for launch in saved.launches if launch.role == "trial"]
    if not (any(order) and saved.layouts and isinstance(target, ProcessTarget)):
        return None
    if (program := layouts_of(job, saved.layouts.seed, on_request=True)) is None:
        return None
    order = order[: job.plan.schedule.repeat]
    job.findings.layouts = RunLayouts(seed=saved.layouts.seed)
    link_layouts([program], max(order) + 1, job)
    program.recorded_in(job)

    def before_round(role: Role, rounds_done: int) -> None:
        layout = order[rounds_done % len(order)] if role == "trial" else 0
        target.use_program(str(program.path(layout)), layout)

    return None if program.obstacle else before_round
