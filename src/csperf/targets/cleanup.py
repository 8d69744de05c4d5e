"""Runs --cleanup, off the clock."""

import contextlib
from collections.abc import Callable, Hashable

from csperf.model.errors import LaunchError
from csperf.model.progress import Display
from csperf.system.launcher import Invocation, Launcher
from csperf.targets.job import Job
from csperf.targets.preparation import ending_of, said_by
from csperf.targets.shell import SHELL


class Cleanup:
    """It can outlive its job. The times are taken by then, so a failure only warns."""

    def __init__(self, job: Job, command: str) -> None:
        self._secrets = job.folder.secrets
        self._invocation = Invocation(
            SHELL,
            [SHELL, "-c", command],
            dict(job.environment),
            job.run_directory,
            timeout_s=job.plan.timeout_s,
        )
        named = tuple(it for it in job.plan.env.items() if it[0] in command)
        # Equal for two that would do the same.
        self.key: Hashable = (command, job.run_directory, named)

    def run(self) -> str | None:
        """The warning, if it failed."""
        try:
            with contextlib.closing(Launcher()) as launcher:
                finished = launcher.run(self._invocation)
        except LaunchError as error:
            return self._secrets.in_message(f"--cleanup failed. Check its directory: {error}.")
        if finished.outcome == "ok":
            return None
        failure = f"{ending_of(finished)}. Fix it, or end it with `|| true`"
        if finished.outcome == "timeout":
            failure = "was stopped at the time limit. Raise --timeout"
        return self._secrets.in_message(f"--cleanup {failure}{said_by(finished)}")


class SharedCleanups:
    """Of the jobs that share one --setup. They may undo it, so each runs once, after them all.

    Jobs that end together need no `later_display`. With one, the cleanups wait for `run`.
    """

    def __init__(self, later_display: Display | None = None) -> None:
        self._later_display = later_display
        self._known: dict[Hashable, Callable[[], str | None]] = {}

    def admit(self, key: Hashable, run: Callable[[], str | None]) -> bool:
        """Whether its job is to run it at once."""
        is_new = self._known.setdefault(key, run) is run
        return is_new and self._later_display is None

    def run(self) -> bool:
        """Whether any was waiting."""
        known, self._known = self._known, {}
        if self._later_display is None:
            return False
        for warning in dict.fromkeys(filter(None, (run() for run in known.values()))):
            for line in f"warning: {warning}".splitlines():
                self._later_display.log(line)
        return bool(known)


def clean_up(job: Job, command: str) -> None:
    """When the job's measuring ends."""
    cleanup, admit = Cleanup(job, command), job.work_dirs.admit_cleanup
    if (admit is None or admit(cleanup.key, cleanup.run)) and (warning := cleanup.run()):
        job.warn("cleanup_failed", warning)
