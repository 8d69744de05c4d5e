"""Runs a suite as a Slurm job array, with one task for each benchmark."""

import contextlib
import os
import shutil
import time
from collections.abc import Sequence

import msgspec

from csperf.model.errors import CsperfError, UsageError
from csperf.model.progress import Display
from csperf.model.record import Notice
from csperf.model.suite import Member
from csperf.model.suite_file import Slurm
from csperf.model.text import counted, excerpt
from csperf.report.suite_words import member_line
from csperf.store.resumable import SLURM_LOGS
from csperf.store.suite_folder import SuiteFolder
from csperf.system import interrupts, slurm
from csperf.workflows.suite.executors import Executor, LocalExecutor
from csperf.workflows.suite.members import unmeasured
from csperf.workflows.suite.sbatch_variables import check_variables, only_as_defaults
from csperf.workflows.suite.submitting import minutes, submit, submitit_library, work_directory
from csperf.workflows.suite.tasks import Task

_JOB_NAME = "slurm-job-name"
_LONGEST_PAUSE_S = 10
_SILENCE_S = 600
_CANCELLING_S = 45
# A network file system may take this long to show what a node wrote.
_NOTE_DELAY_S = 60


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
        if "%" in str(folder.path):
            raise CsperfError(
                "Slurm reads a % in a path as a pattern; choose another --artifacts-dir"
            )
        name = f"csperf-{os.urandom(4).hex()}"
        (folder.progress / _JOB_NAME).write_text(name)
        local = LocalExecutor(self.jobs, self.keep_builds)
        waiting: dict[str, Task] = {}
        try:
            with only_as_defaults(self._settings, display):
                waiting.update(submit(tasks, directory, folder, local, self._settings, name))
            display.log(f"submitted {counted(len(waiting), 'task')} to Slurm as {name}")
            _collect(name, waiting, folder, display)
        except BaseException:
            with interrupts.held():
                display.stage("Cancelling the jobs")
                slurm.cancel(name)
                with contextlib.suppress(CsperfError):
                    _wait_for_all(name, _CANCELLING_S)
                for job, task in waiting.items():
                    _settle(job, task, "CANCELLED", folder)
            raise


def wait_for_earlier_jobs(folder: SuiteFolder, display: Display) -> None:
    """Those of a csperf that was killed go on, and still write to the folder."""
    with contextlib.suppress(FileNotFoundError):
        name = (folder.progress / _JOB_NAME).read_text()
        if shutil.which("squeue"):
            display.log(f"waiting for any Slurm job that is still named {name}")
            _wait_for_all(name, float("inf"))


def _wait_for_all(name: str, patience_s: float) -> None:
    start = time.monotonic()
    while time.monotonic() - start < patience_s:
        if all(map(slurm.has_ended, _states(name, min(patience_s, _SILENCE_S)).values())):
            return
        _pause(start)


def _collect(name: str, waiting: dict[str, Task], folder: SuiteFolder, display: Display) -> None:
    """Takes each out of `waiting` as it ends."""
    start, total, ended_at = time.monotonic(), len(waiting), dict[str, float]()
    while waiting:
        display.stage(f"Waiting for {counted(len(waiting), 'Slurm task')}")
        _pause(start)
        states = _states(name, _SILENCE_S)
        os.listdir(folder.progress)  # refreshes what a network file system remembers
        for job in [job for job in waiting if slurm.has_ended(states.get(job))]:
            state, since = states.get(job), ended_at.setdefault(job, time.monotonic())
            is_late = state == "COMPLETED" and folder.noted(waiting[job].name) is None
            if not is_late or time.monotonic() - since > _NOTE_DELAY_S:
                member = _settle(job, waiting.pop(job), state, folder)
                display.log(f"{total - len(waiting):,}/{total:,} {member_line(member)}")


def _settle(job: str, task: Task, state: str | None, folder: SuiteFolder) -> Member:
    member = folder.noted(task.name) or unmeasured(task.name, "pending")
    # Slurm signals the program as well as us, which is no failure of the benchmark's.
    was_stopped = member.status == "failed" and state not in (None, "COMPLETED")
    if was_stopped or not member.is_finished:
        said = b"".join(log.read_bytes() for log in work_directory(folder).glob(f"{job}_0_log.*"))
        if said:
            (folder.path / SLURM_LOGS).mkdir(exist_ok=True)
            (folder.path / SLURM_LOGS / f"{job}.log").write_bytes(said)
        ending = f"ended as {state}" if state else "left the queue"
        fix = "raise `time_limit` in [slurm], then resume" if state == "TIMEOUT" else "resume"
        last_words = excerpt(said, 3) if state == "FAILED" else ""
        error = Notice(
            "slurm", f"Slurm job {job} {ending} with no result; {fix} the suite{last_words}"
        )
        member = unmeasured(task.name, "cancelled" if state == "CANCELLED" else "lost", error)
    member = msgspec.structs.replace(member, slurm_job=job)
    folder.note(member)
    return member


def _states(name: str, patience_s: float) -> dict[str, str]:
    start = time.monotonic()
    while (states := slurm.job_states(name)) is None:
        if time.monotonic() - start > patience_s:
            raise CsperfError("Slurm's controller does not answer; resume the suite when it does")
        _pause(start)
    return states


def _pause(start: float) -> None:
    """Longer as time goes on, to spare the controller."""
    with interrupts.allowed():
        time.sleep(min(0.5 + (time.monotonic() - start) / 20, _LONGEST_PAUSE_S))
