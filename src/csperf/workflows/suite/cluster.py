"""Runs a suite as a Slurm job array, with one task for each benchmark."""

import contextlib
import functools
import os
from collections.abc import Sequence

import msgspec

from csperf.model.errors import Interrupted, UsageError
from csperf.model.progress import Display
from csperf.model.record import Notice
from csperf.model.suite import Member
from csperf.model.suite_file import Slurm
from csperf.model.text import counted, excerpt
from csperf.report.suite_words import member_line
from csperf.store.suite_folder import SuiteFolder
from csperf.system import interrupts
from csperf.workflows.suite import job_arrays
from csperf.workflows.suite.executors import Executor, LocalExecutor
from csperf.workflows.suite.members import unmeasured
from csperf.workflows.suite.sbatch_variables import check_variables, only_as_defaults
from csperf.workflows.suite.submitting import minutes, submit, submitit_library
from csperf.workflows.suite.tasks import Task


class SlurmExecutor(Executor):
    def __init__(
        self, jobs: int | None, keep_builds: bool, settings: Slurm, tasks: Sequence[Task]
    ) -> None:
        super().__init__(jobs, keep_builds)
        self._settings = settings
        minutes(settings.time_limit)
        check_variables(os.environ)
        if len({task.setup for task in tasks if task.setup and not task.commit}) > 1:
            raise UsageError(
                "nodes share the working tree, so one `setup` could undo another; "
                "use the same for all"
            )
        submitit_library()

    def run(
        self, tasks: Sequence[Task], directory: str, folder: SuiteFolder, display: Display
    ) -> None:
        name, settings = job_arrays.new_job_name(folder), self._settings
        local = LocalExecutor(self.jobs, self.keep_builds)
        on_node = functools.partial(_on_node, folder, directory, local)
        waiting: dict[str, Task] = {}
        try:
            with only_as_defaults(settings, display):
                waiting.update(submit(on_node, tasks, directory, folder, settings, name))
            display.log(f"submitted {counted(len(waiting), 'task')} to Slurm as {name}")
            _collect(name, waiting, folder, display)
        except BaseException:
            with interrupts.held():
                job_arrays.cancel_all(name, display)
                for job, task in waiting.items():
                    _settle(job, task, "CANCELLED", folder)
            raise


def _collect(name: str, waiting: dict[str, Task], folder: SuiteFolder, display: Display) -> None:
    """Takes each out of `waiting` as it ends."""
    total = len(waiting)
    display.stage(f"Waiting for {counted(total, 'Slurm task')}")
    for ended in job_arrays.polls(
        name, waiting, lambda job: folder.noted(waiting[job].name) is not None, folder
    ):
        for job, state in ended.items():
            member = _settle(job, waiting.pop(job), state, folder)
            display.log(f"{total - len(waiting):,}/{total:,} {member_line(member)}")
        display.stage(f"Waiting for {counted(len(waiting), 'Slurm task')}")


def _settle(job: str, task: Task, state: str | None, folder: SuiteFolder) -> Member:
    member = folder.noted(task.name) or unmeasured(task.name, "pending")
    # Slurm signals the program as well as us, which is no failure of the benchmark's.
    was_stopped = member.status == "failed" and state not in (None, "COMPLETED")
    if was_stopped or not member.is_finished:
        said = job_arrays.job_output(job, folder)
        job_arrays.keep_log(job, said, folder)
        ending = job_arrays.ending_text(job, state)
        fix = "raise `time_limit` in [slurm], then resume" if state == "TIMEOUT" else "resume"
        last_words = excerpt(said, 3) if state == "FAILED" else ""
        error = Notice("slurm", f"{ending} with no result; {fix} the suite{last_words}")
        member = unmeasured(task.name, "cancelled" if state == "CANCELLED" else "lost", error)
    member = msgspec.structs.replace(member, slurm_job=job)
    folder.note(member)
    return member


def _on_node(folder: SuiteFolder, directory: str, local: LocalExecutor, task: Task) -> None:
    interrupts.install()  # submitit ignores the SIGTERM of a time limit or a cancellation
    with contextlib.suppress(Interrupted), interrupts.deferred():
        local.run([task], directory, folder, Display())
