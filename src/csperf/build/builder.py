"""Runs the steps of a build, for any compiler."""

import contextlib
import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import msgspec

from csperf.build.cache import BuildCache
from csperf.build.cache_key import build_key, prerequisites
from csperf.build.object_cache import ObjectCache, SeparateBuild
from csperf.model.build import Build, BuildStep, Compiler, InputRole, KernelResources
from csperf.model.errors import BuildError, CsperfError, TimeLimitError
from csperf.model.limits import MIN_BUILD_TIMEOUT_S
from csperf.model.plan import Plan
from csperf.model.record import FOLDER_PLACEHOLDER, Unmeasured
from csperf.model.text import excerpt, signal_name
from csperf.store.folder import slug
from csperf.store.inputs import save_inputs
from csperf.system.launcher import Finished, Invocation, Launcher
from csperf.system.parallel_commands import Completed
from csperf.targets.job import Job

LOG = "build/compiler.log"
SOURCES = "build/sources"


@dataclass(frozen=True)
class Recipe:
    """`header_commands` print Makefile rules. `advise` turns a failure's text into a fix.

    Headers under `system_roots` are not saved. `resources` reads messages and listings.
    `separately` is the same build for an ObjectCache, which makes no listings.
    """

    compilers: tuple[Compiler, ...]
    steps: tuple[BuildStep, ...]
    program: str
    header_commands: tuple[tuple[str, ...], ...]
    advise: Callable[[str], str | None]
    environment: tuple[tuple[str, str], ...] = ()
    system_roots: tuple[Path, ...] = ()
    resources: Callable[[str], Iterable[KernelResources]] | None = None
    separately: SeparateBuild | None = None


def in_folder(file: str) -> str:
    return f"{FOLDER_PLACEHOLDER}/{file}"


def step(purpose: Literal["compile", "listing"], command: Sequence[str], output: str) -> BuildStep:
    return BuildStep(purpose, (*command, "-o", in_folder(output)), output)


def output_stems(sources: Sequence[str]) -> list[str]:
    """For each source, a distinct path in the folder to which an extension can be added."""
    stems: list[str] = []
    for source in sources:
        stem = f"build/{slug(os.path.splitext(os.path.basename(source))[0])}"
        taken = (*stems, SOURCES, LOG)
        stems.append(f"{stem}-{len(stems) + 1}" if stem in taken else stem)
    return stems


def build_timeout_s(plan: Plan) -> float | None:
    return max(plan.timeout_s, MIN_BUILD_TIMEOUT_S) if plan.timeout_s else None


def build(job: Job, recipe: Recipe) -> str:
    """Records the recipe and, unless only planning, follows it. Returns the program's path."""
    if not job.keeps_evidence:
        steps = tuple(step for step in recipe.steps if step.purpose == "compile")
        recipe = replace(recipe, steps=steps, header_commands=())
    job.build = Build(recipe.compilers, recipe.steps)
    sources: list[tuple[InputRole, str]] = [("source", source) for source in job.plan.sources]
    if job.plan.mode == "plan":
        job.inputs += save_inputs(job.folder, SOURCES, sources)
        return in_folder(recipe.program)
    job.display.stage("Building")
    job.folder.place(LOG)
    cache = job.work_dirs.build_cache
    if isinstance(cache, ObjectCache) and recipe.separately:
        files = cache.included_files(recipe.header_commands, os.getcwd())
        job.inputs += save_inputs(job.folder, SOURCES, [*sources, *_headers(recipe, files)])
        _build_from_objects(job, recipe, recipe.separately, cache)
        return in_folder(recipe.program)
    with contextlib.closing(Launcher()) as launcher:
        builder = _Builder(job, recipe, launcher)
        job.inputs += save_inputs(job.folder, SOURCES, [*sources, *builder.headers()])
        if isinstance(cache, BuildCache):
            builder.run_steps_unless_cached(cache)
        else:
            builder.run_steps()
    return in_folder(recipe.program)


def _headers(recipe: Recipe, paths: Iterable[str]) -> list[tuple[InputRole, str]]:
    system = tuple(f"{root.resolve()}/" for root in recipe.system_roots)
    local = (path for path in paths if not os.path.realpath(path).startswith(system))
    return [("header", path) for path in local if os.path.isfile(path)]


def _build_from_objects(job: Job, recipe: Recipe, build: SeparateBuild, cache: ObjectCache) -> None:
    steps = [*(unit.step for unit in build.units), build.link]
    for position, built in enumerate(cache.build(build, os.getcwd())):
        steps[position] = msgspec.structs.replace(built.step, exit_code=built.done.returncode)
        _log(job, built.step, built.done)
        if not built.succeeded:
            job.build = Build(recipe.compilers, tuple(steps))
            raise build_failure(job.plan, recipe, built.step, built.done)
    shutil.copy(built.file, job.folder.place(recipe.program))
    _record_cached(job, Build(recipe.compilers, tuple(steps), cached=True))


def _record_cached(job: Job, build: Build) -> None:
    job.build = build
    job.unmeasured.append(Unmeasured("compile_time_ms", "The build came from the cache."))


def _log(job: Job, step: BuildStep, done: Completed) -> None:
    command = os.fsencode(f"$ {shlex.join(step.command)}\n")
    job.folder.append(LOG, command + done.stdout + done.stderr)


def build_failure(
    plan: Plan, recipe: Recipe, step: BuildStep, done: Completed, log: str | None = LOG
) -> CsperfError:
    compiler, said = os.path.basename(step.command[0]), done.stdout + done.stderr
    if unfinished := cut_short(compiler, done, plan):
        return unfinished
    if done.outcome == "ok":
        return BuildError(f"{compiler} made no program; remove flags such as -fsyntax-only")
    fix = recipe.advise(said.decode(errors="replace")) or (log and f"all of its output is in {log}")
    problem = "; ".join(filter(None, (f"{compiler} could not build the program", fix)))
    return BuildError(problem + from_first_error(said))


def cut_short(compiler: str, done: Completed, plan: Plan) -> CsperfError | None:
    """The error of a compiler that did not end by itself."""
    if done.outcome == "timeout":
        limit = build_timeout_s(plan)
        return TimeLimitError(f"{compiler} did not finish in {limit:g} s; raise --timeout")
    if done.outcome == "signal":
        return BuildError(f"{compiler} was killed by {signal_name(-done.returncode)}")
    return None


class _Builder:
    def __init__(self, job: Job, recipe: Recipe, launcher: Launcher) -> None:
        self._job = job
        self._recipe = recipe
        self._launcher = launcher

    def headers(self) -> list[tuple[InputRole, str]]:
        rules = (self._run(command).stdout.kept for command in self._recipe.header_commands)
        paths = (path for rule in rules for path in prerequisites(os.fsdecode(rule)))
        return _headers(self._recipe, paths)

    def run_steps(self) -> None:
        steps = list(self._recipe.steps)
        for position, step in enumerate(steps):
            finished = self._run(step.command)
            done = Completed(
                finished.outcome, finished.returncode, finished.stdout.kept, finished.stderr.kept
            )
            steps[position] = msgspec.structs.replace(
                step, time_ms=finished.usage.wall_ns / 1e6, exit_code=finished.returncode
            )
            self._job.build = Build(self._recipe.compilers, tuple(steps))
            _log(self._job, step, done)
            if finished.outcome == "ok" and (self._job.folder.absolute / step.output).exists():
                continue
            if step.purpose == "compile":
                raise build_failure(self._job.plan, self._recipe, step, done)
            self._job.warn("no_listing", f"{step.output} could not be made; see {LOG}.")
        total_ms = sum(step.time_ms or 0.0 for step in steps if step.purpose == "compile")
        self._job.build = Build(self._recipe.compilers, tuple(steps), total_ms, self._kernels())

    def run_steps_unless_cached(self, cache: BuildCache) -> None:
        job, recipe = self._job, self._recipe
        key, files = self._key(), [LOG, *(step.output for step in recipe.steps)]
        if key is None:
            self.run_steps()
            return
        with cache.reserved(key):
            if cache.fetch(key, job.folder, files):
                steps = tuple(msgspec.structs.replace(step, exit_code=0) for step in recipe.steps)
                _record_cached(job, Build(recipe.compilers, steps, None, self._kernels(), True))
                return
            self.run_steps()
            if self._key() == key:  # nothing was edited meanwhile
                cache.store(key, job.folder, files)

    def _key(self) -> str | None:
        recipe, inputs = self._recipe, list(self._job.plan.sources)
        for command in recipe.header_commands:
            listed = self._run(["-M" if word == "-MM" else word for word in command])
            if listed.outcome != "ok" or listed.stdout.truncated:
                return None
            inputs += prerequisites(os.fsdecode(listed.stdout.kept))
        environment = {**os.environ, **dict(recipe.environment)}
        return build_key(recipe.compilers, recipe.steps, environment, inputs)

    def _kernels(self) -> tuple[KernelResources, ...]:
        if self._recipe.resources is None:
            return ()
        listings = (step.output for step in self._recipe.steps if step.purpose == "listing")
        files = filter(Path.exists, (self._job.folder.absolute / file for file in (LOG, *listings)))
        found = (self._recipe.resources(file.read_text(errors="replace")) for file in files)
        return tuple(dict.fromkeys(kernel for kernels in found for kernel in kernels))

    def _run(self, command: Sequence[str]) -> Finished:
        words = self._job.resolve(command)
        invocation = Invocation(
            os.path.abspath(shutil.which(words[0]) or words[0]),
            words,
            {**os.environ, **dict(self._recipe.environment)},
            timeout_s=build_timeout_s(self._job.plan),
            keep_leftovers=True,  # such as a compiler cache's server
        )
        return self._launcher.run(invocation)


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
