"""Runs --prepare before a launch, and --cleanup after the last, off the clock."""

from csperf.model.errors import LaunchError, TimeLimitError
from csperf.model.text import excerpt, signal_name
from csperf.system.launcher import Invocation
from csperf.targets.job import Job
from csperf.targets.shell import SHELL


class Preparation:
    def __init__(self, job: Job) -> None:
        plan = job.plan
        self._invocation = None
        if plan.prepare is not None:
            # Its own launcher lets a server that it starts live through the launches.
            self._launcher = job.resources.launchers.get("prepare")
            self._invocation = Invocation(
                SHELL,
                [SHELL, "-c", plan.prepare],
                job.environment,
                job.run_directory,
                timeout_s=plan.timeout_s,
                keep_leftovers=True,
            )

    def run(self) -> None:
        if self._invocation is None:
            return
        finished = self._launcher.run(self._invocation)
        said = excerpt(finished.stderr.kept or finished.stdout.kept)
        if finished.outcome == "timeout":
            raise TimeLimitError(f"--prepare was stopped at the time limit; raise --timeout{said}")
        if finished.outcome != "ok":
            code = finished.returncode
            ending = f"exited with code {code}" if code > 0 else f"got {signal_name(-code)}"
            raise LaunchError(f"--prepare {ending}; fix it, or end it with `|| true`{said}")


def clean_up(job: Job, command: str) -> None:
    """The times are taken by now, so a failure only warns."""
    environment, directory = job.environment, job.run_directory
    invocation = Invocation(
        SHELL, [SHELL, "-c", command], environment, directory, timeout_s=job.plan.timeout_s
    )
    try:
        finished = job.resources.launchers.get("cleanup").run(invocation)
        said = excerpt(finished.stderr.kept or finished.stdout.kept)
        failure = None if finished.outcome == "ok" else f"Fix it, or end it with `|| true`{said}"
    except LaunchError as error:
        failure = f"Check its directory: {error}."
    if failure:
        job.warn("cleanup_failed", f"--cleanup failed. {failure}")
