"""Explains a build that failed."""

import os
import re

from csperf.build.profile_faults import LET_CSPERF_TRAIN, profile_fault
from csperf.build.recipe import LOG, Recipe
from csperf.model.build import BuildStep
from csperf.model.errors import BuildError, CsperfError, TimeLimitError
from csperf.model.text import excerpt, signal_name
from csperf.system.parallel_commands import Completed


def build_failure(
    recipe: Recipe, step: BuildStep, done: Completed, timeout_s: float | None, log: str | None = LOG
) -> CsperfError:
    compiler, said = os.path.basename(step.command[0]), done.stdout + done.stderr
    if unfinished := cut_short(compiler, done, timeout_s):
        return unfinished
    if fault := profile_fault(said, LET_CSPERF_TRAIN):
        return BuildError(fault)
    if done.outcome == "ok":
        return BuildError(f"{compiler} made no program; remove flags such as -fsyntax-only")
    fix = recipe.advise(said.decode(errors="replace")) or (log and f"all of its output is in {log}")
    problem = "; ".join(filter(None, (f"{compiler} could not build the program", fix)))
    return BuildError(problem + from_first_error(said))


def cut_short(compiler: str, done: Completed, timeout_s: float | None) -> CsperfError | None:
    """The error of a compiler that did not end by itself."""
    if done.outcome == "timeout":
        return TimeLimitError(f"{compiler} did not finish in {timeout_s:g} s; raise --timeout")
    if done.outcome == "signal":
        return BuildError(f"{compiler} was killed by {signal_name(-done.returncode)}")
    return None


def from_first_error(said: bytes) -> str:
    """An excerpt in which earlier warnings cannot crowd out the error."""
    error = re.search(
        rb"^.*(?:\berror\b|\bfatal\s*:|undefined reference)", said, re.MULTILINE | re.IGNORECASE
    )
    is_summary = error and re.search(
        rb"linker command failed|ld returned", said[error.start() :][:200]
    )
    if is_summary:  # what the linker itself said comes before it, and after any warnings
        error = re.search(rb"^\S*\b(?:ld|ld\.\w+|nvlink)\b *(?::|error)", said, re.MULTILINE)
    return excerpt(said[error.start() if error else 0 :], from_end=False)
