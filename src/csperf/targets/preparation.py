"""Runs --prepare before a launch, off the clock."""

from csperf.model.errors import LaunchError, TimeLimitError
from csperf.model.text import excerpt, signal_name
from csperf.system.launcher import Finished, Invocation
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
        said = said_by(finished)
        if finished.outcome == "timeout":
            raise TimeLimitError(f"--prepare was stopped at the time limit; raise --timeout{said}")
        if finished.outcome != "ok":
            ending = ending_of(finished)
            raise LaunchError(f"--prepare {ending}; fix it, or end it with `|| true`{said}")


def ending_of(finished: Finished) -> str:
    code = finished.returncode
    return f"exited with code {code}" if code > 0 else f"got {signal_name(-code)}"


def said_by(finished: Finished) -> str:
    return excerpt(finished.stderr.kept or finished.stdout.kept)
