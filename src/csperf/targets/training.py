"""Runs an instrumented program as it will be measured, so that it writes its profile."""

import os
import shlex
import threading
from collections.abc import Mapping
from dataclasses import replace

from csperf.build.builder import build_timeout_s
from csperf.build.recipe import LOG
from csperf.model.build import Training
from csperf.model.errors import BuildError, TimeLimitError
from csperf.model.text import excerpt, signal_name
from csperf.system.launcher import Invocation
from csperf.targets.job import Job
from csperf.targets.preparation import Preparation
from csperf.targets.program import launching
from csperf.targets.shell import SHELL, shell_line, split_command

# Builds run in parallel, but programs may write to the same files.
_ONE_AT_A_TIME = threading.Lock()
# These would send gcc's profile elsewhere.
_MOVES_THE_PROFILE = ("GCOV_PREFIX", "GCOV_PREFIX_STRIP")


def train(job: Job, program: str, variables: Mapping[str, str]) -> Training:
    """Its `profiles` are left to the caller."""
    plan = job.plan
    job.display.stage("Training")
    environment = {k: v for k, v in job.environment.items() if k not in _MOVES_THE_PROFILE}
    runs = [_arguments(text, plan.shell) for text in plan.train] or [plan.arguments]
    with _ONE_AT_A_TIME:
        for arguments in runs:
            words = [program, *arguments]
            if plan.shell:
                words = [SHELL, "-c", f'"$0" {shell_line(arguments)}', program]
            invocation = replace(
                launching(job, words[0], words),
                environment={**environment, **variables},
                timeout_s=build_timeout_s(plan),
                keep_all_output=False,
            )
            shown = shlex.join((os.path.basename(program), *arguments))
            job.folder.append(LOG, os.fsencode(f"$ {shown}  # training\n"))
            _launch(job, invocation)
    job.display.stage("Building")
    return Training(runs=len(runs), on_measured_input=plan.arguments in runs, profiles=())


def _arguments(text: str, has_shell: bool) -> tuple[str, ...]:
    if not text.strip():
        return ()
    return (text,) if has_shell else split_command(text)


def _launch(job: Job, invocation: Invocation) -> None:
    if answers := job.output.answers:
        answers.set_files_aside()
        with answers.fresh_files():
            Preparation(job).run()
    else:
        Preparation(job).run()
    finished = job.resources.launchers.get("train", job.plan.cpu_affinity).run(invocation)
    if finished.outcome == "timeout":
        raise TimeLimitError(
            "the training run was stopped at the time limit; raise --timeout, or give --train a "
            "smaller input"
        )
    if finished.outcome != "ok":
        code = finished.returncode
        ending = f"exited with code {code}" if code > 0 else f"got {signal_name(-code)}"
        fix = "check --train" if job.plan.train else "check the program's arguments"
        said = excerpt(finished.stderr.kept or finished.stdout.kept)
        raise BuildError(f"the training run {ending}, so there is no profile; {fix}{said}")
