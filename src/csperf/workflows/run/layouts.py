"""Takes a rerun through the code layouts in which the saved run's trials ran."""

from collections.abc import Callable

from csperf.engine.target import Target
from csperf.model.launch import Role
from csperf.model.layouts import RunLayouts
from csperf.model.run_record import Run
from csperf.targets.job import Job
from csperf.targets.layouts import ProgramLayouts, link_layouts
from csperf.targets.process_target import ProcessTarget


def same_layouts(saved: Run, job: Job, target: Target) -> Callable[[Role, int], None] | None:
    """What to call before each round. None if the trials are to run as linked."""
    order = [launch.layout or 0 for launch in saved.launches if launch.role == "trial"]
    build = job.findings.separate_build
    if not (any(order) and saved.layouts and build and isinstance(target, ProcessTarget)):
        return None
    order = order[: job.plan.schedule.repeat]
    job.findings.layouts = RunLayouts(seed=saved.layouts.seed)
    program = ProgramLayouts(job, build, saved.layouts.seed)
    link_layouts([program], max(order) + 1, job)
    program.recorded_in(job)

    def before_round(role: Role, rounds_done: int) -> None:
        layout = order[rounds_done % len(order)] if role == "trial" else 0
        target.use_program(str(program.path(layout)), layout)

    return None if program.obstacle else before_round
