"""Follows a recipe, for any compiler."""

import contextlib
import os
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import field

from csperf.build.cache import BuildCache
from csperf.build.cache_key import build_key, prerequisites, variables_read
from csperf.build.failures import build_failure
from csperf.build.object_cache import ObjectCache
from csperf.build.profile_faults import profile_fault
from csperf.build.recipe import (
    LOG,
    RAW_PROFILES,
    SOURCES,
    Instrumented,
    Recipe,
    SeparateBuild,
    in_folder,
    with_folder,
)
from csperf.model.build import Build, BuildStep, InputFile, InputRole, KernelResources, Training
from csperf.model.errors import BuildError, CsperfError, Interrupted
from csperf.model.limits import MIN_BUILD_TIMEOUT_S
from csperf.model.plan import Settings
from csperf.model.record import Notice
from csperf.model.text import excerpt
from csperf.store.files import file_sha256
from csperf.store.folder import Folder
from csperf.store.inputs import save_inputs
from csperf.system.launcher import Finished, Invocation, Launchers
from csperf.system.llvm_profdata import profdata_fix
from csperf.system.parallel_commands import Completed
from csperf.system.paths import which

# Runs the instrumented program at a path, with some more variables.
Trainer = Callable[[str, Mapping[str, str]], Training]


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
        train: Trainer | None = None,
    ) -> None:
        self._train = train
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

    def time_again(self, variables: Mapping[str, str]) -> float:
        """Repeats a finished build's compile steps, with their outputs elsewhere. Returns ms."""
        for file in self._result.inputs:
            path = Path(self._directory, file.path)
            if not (path.is_file() and file_sha256(path) == file.sha256):
                raise BuildError(f"{file.path} changed between two timed builds; run csperf again")
        steps = [step for step in self._recipe.steps if step.purpose == "compile"]
        if any(word.startswith("-Cincremental") for step in steps for word in step.command):
            raise BuildError("an incremental build has no compile time; leave out -Cincremental")
        total_ms = 0.0
        with tempfile.TemporaryDirectory(dir=self._folder.absolute) as scratch:
            paths = {in_folder(it.output): f"{scratch}/{Path(it.output).name}" for it in steps}
            for step in steps:
                finished = self._run([paths.get(word, word) for word in step.command], variables)
                self._require_success(
                    step, _completed(finished), Path(paths[in_folder(step.output)])
                )
                total_ms += finished.usage.wall_ns / 1e6
        return total_ms

    def close(self) -> None:
        """Needed only after `time_again`."""
        self._launchers.close()

    def _build(self, cache: BuildCache | ObjectCache | None) -> None:
        recipe = self._recipe
        self._folder.place(LOG)
        separately = None if recipe.instrumented or recipe.check else recipe.separately
        if isinstance(cache, ObjectCache) and separately and separately.units:
            self._save_inputs(cache.included_files(recipe.header_commands, self._directory))
            self._link_objects(separately, cache)
            return
        rules = (self._run(command).stdout.kept for command in recipe.header_commands)
        self._save_inputs(path for rule in rules for path in prerequisites(os.fsdecode(rule)))
        if recipe.instrumented:
            training = self._make_profile(recipe.instrumented)
            self._run_steps()
            self._result.build = msgspec.structs.replace(self._result.build, training=training)
        elif isinstance(cache, BuildCache) and (key := self._cache_key()):
            self._run_steps_unless_cached(cache, key)
        else:
            self._run_steps()

    def _save_inputs(self, included: Iterable[str]) -> None:
        system = tuple(f"{root.resolve()}/" for root in self._recipe.system_roots)
        files: list[tuple[InputRole, str]] = [("source", source) for source in self._sources]
        for header in (*included, *self._recipe.included):
            real = os.path.realpath(os.path.join(self._directory, header))
            if os.path.isfile(real) and not real.startswith(system):
                files.append(("header", header))
        self._result.inputs = save_inputs(self._folder, SOURCES, files, self._directory)

    def _make_profile(self, instrumented: Instrumented) -> Training:
        assert self._train is not None
        folder, merge = self._folder.absolute, instrumented.merge
        for step in instrumented.steps:
            done = _completed(self._run(step.command))
            self._log(step, done)
            self._require_success(step, done, folder / step.output)
        (program, raw) = with_folder(
            (in_folder(self._recipe.program), in_folder(RAW_PROFILES)), folder
        )
        try:
            training = self._train(program, {"LLVM_PROFILE_FILE": f"{raw}/%m-%p.profraw"})
            written = Path(raw).glob("*.profraw") if merge else folder.glob("build/*.gcda")
            profiles = sorted(str(it.relative_to(folder)) for it in written if it.stat().st_size)
            if not profiles:
                raise BuildError(
                    "the training run wrote no profile; the program must end by returning from "
                    "main or calling exit, and not by _exit or exec"
                )
            if merge:
                profiles = [self._merge(merge)]
        finally:
            Path(program).unlink(missing_ok=True)  # it must never be taken for the real one
            shutil.rmtree(raw, ignore_errors=True)
        return msgspec.structs.replace(training, profiles=tuple(profiles))

    def _merge(self, merge: BuildStep) -> str:
        done = _completed(self._run(merge.command))
        self._log(merge, done)
        if done.outcome != "ok":
            fix = profdata_fix(self._recipe.compilers[0])
            problem = f"{os.path.basename(merge.command[0])} could not read the profile; {fix}"
            raise BuildError(problem + excerpt(done.stderr))
        return merge.output

    def _require_success(self, step: BuildStep, done: Completed, output: Path) -> None:
        """A build that went on without its profile has failed too."""
        has_fault = profile_fault(done.stdout + done.stderr, "")
        if done.outcome != "ok" or has_fault or not output.exists():
            raise build_failure(self._recipe, step, done, self._timeout_s)

    def _run_steps(self) -> None:
        compilers, steps = self._recipe.compilers, list(self._recipe.steps)
        for position, step in enumerate(steps):
            finished = self._run(step.command)
            done = _completed(finished)
            steps[position] = msgspec.structs.replace(
                step, time_ms=finished.usage.wall_ns / 1e6, exit_code=finished.returncode
            )
            self._result.build = Build(compilers, tuple(steps))
            self._log(step, done)
            output = self._folder.absolute / step.output
            if step.purpose == "compile":
                self._require_success(step, done, output)
            elif finished.outcome != "ok" or not output.exists():
                unmade = Notice("no_listing", f"{step.output} could not be made; see {LOG}.")
                self._result.warnings.append(unmade)
        if self._recipe.check:
            self._recipe.check(self._folder.absolute)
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
            if not built.succeeded or profile_fault(built.done.stderr, ""):
                self._result.build = Build(compilers, tuple(steps))
                raise build_failure(self._recipe, built.step, built.done, self._timeout_s)
        shutil.copy(built.file, self._folder.place(self._recipe.program))
        self._result.build = Build(compilers, tuple(steps), cached=True)

    def _cache_key(self) -> str | None:
        inputs = [*self._sources, *self._recipe.included, *self._recipe.also_read]
        variables: list[str] = []
        for command in self._recipe.header_commands:
            listed = self._run(["-M" if word == "-MM" else word for word in command])
            if listed.outcome != "ok" or listed.stdout.truncated:
                return None
            inputs += prerequisites(os.fsdecode(listed.stdout.kept))
            variables += variables_read(os.fsdecode(listed.stdout.kept))
        return build_key(self._recipe, inputs, self._directory, variables)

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

    def _run(self, command: Sequence[str], variables: Mapping[str, str] | None = None) -> Finished:
        words = with_folder(command, self._folder.absolute)
        invocation = Invocation(
            which(words[0], self._directory) or words[0],
            words,
            {**os.environ, **dict(self._recipe.environment), **(variables or {})},
            self._directory,
            timeout_s=self._timeout_s,
            keep_leftovers=True,  # such as a compiler cache's server
        )
        return self._launchers.get("build").run(invocation)


def _completed(finished: Finished) -> Completed:
    streams = finished.stdout.searchable(), finished.stderr.searchable()
    return Completed(finished.outcome, finished.returncode, *streams)
