"""Works out exactly what a whole program's launches will execute."""

import contextlib
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec

from csperf.build.sources import require_file
from csperf.model.build import Executable
from csperf.model.errors import MissingError
from csperf.store.files import file_sha256
from csperf.store.inputs import save_inputs
from csperf.system.launcher import Invocation
from csperf.targets.expectation import read_expected
from csperf.targets.job import Job
from csperf.targets.shell import SHELL, shell_line


def check_surroundings(job: Job) -> None:
    """Fails before the build, which may be long, on a wrong --cwd, --stdin-file or --expect."""
    plan = job.plan
    if plan.cwd is not None and not os.path.isdir(job.run_directory):
        raise MissingError(f"--cwd {plan.cwd} is not a directory; check the path")
    if plan.stdin_file and job.stdin_path and plan.stdin_file != os.devnull:
        require_file(job.stdin_path, "--stdin-file")
        (saved,) = save_inputs(job.folder, "build/stdin", [("stdin", job.stdin_path)])
        job.findings.inputs.append(msgspec.structs.replace(saved, path=plan.stdin_file))
    read_expected(job)


def program_invocation(job: Job, built: str | None) -> Invocation | None:
    """`built` is the program that the sources made, if any. None if nothing is to be launched."""
    plan = job.plan
    words = [built, *plan.arguments] if built else list(plan.arguments)
    if built and plan.shell:
        # As $0 the program's path needs no quoting, wherever the folder is.
        words = [SHELL, "-c", f'"$0" {shell_line(plan.arguments)}', built]
    elif plan.shell:
        words = [SHELL, "-c", shell_line(words)]
    job.findings.command = tuple(words)
    if plan.mode == "plan":
        return None
    if built:
        (path,) = job.resolve([built])
        words[words.index(built)] = path
    program = _find(words[0], job)
    measured = path if built else program
    sha256 = None
    with contextlib.suppress(OSError):  # a program can be executable and not readable
        sha256 = file_sha256(Path(job.run_directory, measured))
    job.findings.executable = Executable(built or program, sha256)
    if plan.mode == "build":
        from csperf.targets.build_metrics import measure_code_size  # kept out of start-up

        measure_code_size(job)
        return None
    return launching(job, program, words)


def launching(job: Job, program: str, words: Sequence[str]) -> Invocation:
    return Invocation(
        *(program, words, job.environment, job.run_directory, job.stdin_path, job.plan.timeout_s),
        keep_all_output=job.output.answers is not None,
        ok_exit=job.plan.ok_exit or (),
    )


def _find(command: str, job: Job) -> str:
    """Searches as execvp would in the program's directory, but before the clock starts."""
    cwd = job.run_directory
    if "/" in command:
        if not os.path.exists(os.path.join(cwd, command)):
            where = f" in {job.plan.cwd}" if job.plan.cwd and not os.path.isabs(command) else ""
            raise MissingError(f"the command {command} was not found{where}; check the path")
        return command
    for directory in os.get_exec_path(job.environment):
        candidate = os.path.join(directory or ".", command)
        if command and shutil.which(os.path.join(cwd, candidate)):
            return candidate
    fix = "install it, or give its path"
    if os.path.isfile(os.path.join(cwd, command)):
        fix = f"write ./{command} for the file in this directory"
    elif set(command) & set("|&;<>$`"):
        fix = "it has shell syntax, so add --shell"
    elif "=" in command:
        fix = f"set variables with --env {command}"
    elif command in ("cd", "exit", "export", "source", "for", "while", "if", "time", "ulimit"):
        fix = "it is part of the shell, so add --shell"
    raise MissingError(f"the command {command!r} was not found on PATH; {fix}")
