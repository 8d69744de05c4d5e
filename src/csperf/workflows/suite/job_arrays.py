"""Follows the Slurm jobs that work in one folder. They all have one name."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator

from csperf.model.errors import CsperfError
from csperf.model.progress import Display
from csperf.store.resumable import SLURM_LOGS, ResumableFolder
from csperf.system import interrupts, slurm
from csperf.workflows.suite.submitting import work_directory

_JOB_NAME = "slurm-job-name"
_LONGEST_PAUSE_S = 10
_SILENCE_S = 600
_CANCELLING_S = 45
# A network file system may take this long to show what a node wrote.
_NOTE_DELAY_S = 60


def new_job_name(folder: ResumableFolder) -> str:
    if "%" in str(folder.path):
        raise CsperfError("Slurm reads a % in a path as a pattern; choose another --artifacts-dir")
    name = f"csperf-{os.urandom(4).hex()}"
    (folder.progress / _JOB_NAME).write_text(name)
    return name


def wait_for_earlier_jobs(folder: ResumableFolder, display: Display) -> None:
    """Those of a csperf that was killed go on, and still write to the folder."""
    with contextlib.suppress(FileNotFoundError):
        name = (folder.progress / _JOB_NAME).read_text()
        if shutil.which("squeue"):
            display.log(f"waiting for any Slurm job that is still named {name}")
            _wait_for_all(name, float("inf"))


def cancel_all(name: str, display: Display) -> None:
    with interrupts.held():
        display.stage("Cancelling the jobs")
        slurm.cancel(name)
        with contextlib.suppress(CsperfError):
            _wait_for_all(name, _CANCELLING_S)


def polls(
    name: str, jobs: Collection[str], has_result: Callable[[str], bool], folder: ResumableFolder
) -> Iterator[dict[str, str | None]]:
    """After each pause, the states of the jobs that have just ended. It ends with the last."""
    start, waiting, ended_at = time.monotonic(), list(jobs), dict[str, float]()
    while waiting:
        _pause(start)
        states, ended = _states(name, _SILENCE_S), {}
        os.listdir(folder.progress)  # refreshes what a network file system remembers
        for job in [job for job in waiting if slurm.has_ended(states.get(job))]:
            state, since = states.get(job), ended_at.setdefault(job, time.monotonic())
            is_late = state == "COMPLETED" and not has_result(job)
            if not is_late or time.monotonic() - since > _NOTE_DELAY_S:
                waiting.remove(job)
                ended[job] = state
        yield ended


def job_output(job: str, folder: ResumableFolder) -> bytes:
    return b"".join(log.read_bytes() for log in work_directory(folder).glob(f"{job}_0_log.*"))


def keep_log(job: str, said: bytes, folder: ResumableFolder) -> None:
    if said:
        (folder.path / SLURM_LOGS).mkdir(exist_ok=True)
        (folder.path / SLURM_LOGS / f"{job}.log").write_bytes(said)


def ending_text(job: str, state: str | None) -> str:
    return f"Slurm job {job} {f'ended as {state}' if state else 'left the queue'}"


def _wait_for_all(name: str, patience_s: float) -> None:
    start = time.monotonic()
    while time.monotonic() - start < patience_s:
        if all(map(slurm.has_ended, _states(name, min(patience_s, _SILENCE_S)).values())):
            return
        _pause(start)


def _states(name: str, patience_s: float) -> dict[str, str]:
    start = time.monotonic()
    while (states := slurm.job_states(name)) is None:
        if time.monotonic() - start > patience_s:
            raise CsperfError("Slurm's controller does not answer; use --resume when it does")
        _pause(start)
    return states


def _pause(start: float) -> None:
    """Longer as time goes on, to spare the controller."""
    with interrupts.allowed():
        time.sleep(min(0.5 + (time.monotonic() - start) / 20, _LONGEST_PAUSE_S))
