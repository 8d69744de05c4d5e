"""Follows a recipe, for any compiler."""

import contextlib
import os
import shlex
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec import field

from csperf.build.cache import BuildCache
from csperf.build.cache_key import build_key, prerequisites
from csperf.build.failures import build_failure
from csperf.build.object_cache import ObjectCache
from csperf.build.recipe import LOG, SOURCES, Recipe, SeparateBuild
from csperf.model.build import Build, BuildStep, InputFile, InputRole, KernelResources
from csperf.model.errors import CsperfError, Interrupted
from csperf.model.limits import MIN_BUILD_TIMEOUT_S
from csperf.model.plan import Settings
from csperf.model.record import Notice
from csperf.store.folder import Folder
from csperf.store.inputs import save_inputs
from csperf.store.placeholders import resolved
from csperf.system.launcher import Finished, Invocation, Launchers
from csperf.system.parallel_commands import Completed
from csperf.system.paths import which


class BuildResult(msgspec.Struct):
    """As far as the build went. `failure` is what ended it early, for the caller to raise."""

    build: Build
    inputs: list[InputFile] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    failure: CsperfError | Interrupted | OSError | None = None


def build_timeout_s(plan: Settings) -> float | None:
    return max(plan.timeout_s, MIN_BUILD_TIMEOUT_S) if plan.timeout_s else None


class Builder:
    """Makes one build. Compilers run in `directory`, and all that they make goes to `folder`."""

    def __init__(
        self,
        recipe: Recipe,
        sources: Sequence[str],
        directory: str,
        folder: Folder,
        timeout_s: float | None = None,
    ) -> None:
        self._recipe, self._sources = recipe, sources
        self._directory, self._folder, self._timeout_s = directory, folder, timeout_s
        self._launchers = Launchers()
        self._result = BuildResult(Build(recipe.compilers, recipe.steps))

    def plan(self) -> BuildResult:
        """Saves the sources, and runs nothing."""
        try:
            self._save_inputs(())
        except OSError as failure:
            self._result.failure = failure
        return self._result

    def run(self, cache: BuildCache | ObjectCache | None = None) -> BuildResult:
        try:
            with contextlib.closing(self._launchers):
                self._build(cache)
        except (CsperfError, Interrupted, OSError) as failure:
            self._result.failure = failure
        return self._result

    def _build(self, cache: BuildCache | ObjectCache | None) -> None:
        recipe = self._recipe
        self._folder.place(LOG)
        if isinstance(cache, ObjectCache) and recipe.separately:
            self._save_inputs(cache.included_files(recipe.header_commands, self._directory))
            self._link_objects(recipe.separately, cache)
            return
        rules = (self._run(command).stdout.kept for command in recipe.header_commands)
        self._save_inputs(path for rule in rules for path in prerequisites(os.fsdecode(rule)))
        if isinstance(cache, BuildCache) and (key := self._cache_key()):
            self._run_steps_unless_cached(cache, key)
        else:
            self._run_steps()

    def _save_inputs(self, included: Iterable[str]) -> None:
        system = tuple(f"{root.resolve()}/" for root in self._recipe.system_roots)
        files: list[tuple[InputRole, str]] = [("source", source) for source in self._sources]
        for header in included:
            real = os.path.realpath(os.path.join(self._directory, header))
            if os.path.isfile(real) and not real.startswith(system):
                files.append(("header", header))
        self._result.inputs = save_inputs(self._folder, SOURCES, files, self._directory)

    def _run_steps(self) -> None:
        compilers, steps = self._recipe.compilers, list(self._recipe.steps)
        for position, step in enumerate(steps):
            finished = self._run(step.command)
            done = Completed(
                finished.outcome, finished.returncode, finished.stdout.kept, finished.stderr.kept
            )
            steps[position] = msgspec.structs.replace(
                step, time_ms=finished.usage.wall_ns / 1e6, exit_code=finished.returncode
            )
            self._result.build = Build(compilers, tuple(steps))
            self._log(step, done)
            if finished.outcome == "ok" and (self._folder.absolute / step.output).exists():
                continue
            if step.purpose == "compile":
                raise build_failure(self._recipe, step, done, self._timeout_s)
            unmade = Notice("no_listing", f"{step.output} could not be made; see {LOG}.")
            self._result.warnings.append(unmade)
        total_ms = sum(step.time_ms or 0.0 for step in steps if step.purpose == "compile")
        self._result.build = Build(compilers, tuple(steps), total_ms, self._kernels())

    def _run_steps_unless_cached(self, cache: BuildCache, key: str) -> None:
        recipe = self._recipe
        files = [LOG, *(step.output for step in recipe.steps)]
        with cache.reserved(key):
            if cache.fetch(key, self._folder, files):
                steps = tuple(msgspec.structs.replace(step, exit_code=0) for step in recipe.steps)
                self._result.build = Build(recipe.compilers, steps, None, self._kernels(), True)
                return
            self._run_steps()
            if self._cache_key() == key:  # nothing was edited meanwhile
                cache.store(key, self._folder, files)

    def _link_objects(self, separate: SeparateBuild, cache: ObjectCache) -> None:
        compilers = self._recipe.compilers
        steps = [*(unit.step for unit in separate.units), separate.link]
        for position, built in enumerate(cache.build(separate, self._directory)):
            steps[position] = msgspec.structs.replace(built.step, exit_code=built.done.returncode)
            self._log(built.step, built.done)
            if not built.succeeded:
                self._result.build = Build(compilers, tuple(steps))
                raise build_failure(self._recipe, built.step, built.done, self._timeout_s)
        shutil.copy(built.file, self._folder.place(self._recipe.program))
        self._result.build = Build(compilers, tuple(steps), cached=True)

    def _cache_key(self) -> str | None:
        inputs = list(self._sources)
        for command in self._recipe.header_commands:
            listed = self._run(["-M" if word == "-MM" else word for word in command])
            if listed.outcome != "ok" or listed.stdout.truncated:
                return None
            inputs += prerequisites(os.fsdecode(listed.stdout.kept))
        return build_key(self._recipe, inputs, self._directory)

    def _kernels(self) -> tuple[KernelResources, ...]:
        if (read := self._recipe.resources) is None:
            return ()
        listings = (step.output for step in self._recipe.steps if step.purpose == "listing")
        files = filter(Path.exists, (self._folder.absolute / file for file in (LOG, *listings)))
        found = [item for file in files for item in read(file.read_text(errors="replace"))]
        self._result.warnings += (item for item in found if isinstance(item, Notice))
        return tuple(dict.fromkeys(item for item in found if isinstance(item, KernelResources)))

    def _log(self, step: BuildStep, done: Completed) -> None:
        command = os.fsencode(f"$ {shlex.join(step.command)}\n")
        self._folder.append(LOG, command + done.stdout + done.stderr)

    def _run(self, command: Sequence[str]) -> Finished:
        words = resolved(command, self._folder)
        invocation = Invocation(
            which(words[0], self._directory) or words[0],
            words,
            {**os.environ, **dict(self._recipe.environment)},
            self._directory,
            timeout_s=self._timeout_s,
            keep_leftovers=True,  # such as a compiler cache's server
        )
        return self._launchers.get("build").run(invocation)
