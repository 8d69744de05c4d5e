"""Builds copies of one program in parallel, and compiles each distinct file only once."""

import os
import tempfile
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from csperf.build.cache_key import prerequisites
from csperf.build.recipe import SeparateBuild, TranslationUnit
from csperf.model.build import BuildStep
from csperf.model.record import FOLDER_PLACEHOLDER
from csperf.store.files import file_sha256
from csperf.system.parallel_commands import Completed, ParallelCommands


class BuiltStep(NamedTuple):
    """`file` is where the cache keeps the step's output."""

    step: BuildStep
    done: Completed
    file: Path

    @property
    def succeeded(self) -> bool:
        return self.done.outcome == "ok" and self.file.exists()


class ObjectCache:
    """For the span of one command, in which the toolchain and the system's headers stay the same.

    The copies must have the same relative paths, and include the same files.
    """

    def __init__(self, directory: Path, commands: ParallelCommands) -> None:
        self.commands = commands
        self._directory = directory
        self._lock = threading.Lock()
        self._locks: dict[Hashable, threading.Lock] = {}
        self._results: dict[Hashable, tuple[Completed, Path]] = {}

    def build(self, build: SeparateBuild, directory: str) -> list[BuiltStep]:
        """The steps in order, up to the first that failed."""

        def compiled(unit: TranslationUnit) -> BuiltStep:
            files = self._contents(unit.header_command, directory)
            return self._run_step(unit.step, directory, files, {})

        objects = self.commands.map(compiled, build.units)
        for position, built in enumerate(objects):
            if not built.succeeded:
                return objects[: position + 1]
        files = {built.step.output: built.file for built in objects}
        # What else a link reads is not known, so it is reused only within one copy.
        link = self.commands.map(
            lambda step: self._run_step(step, directory, directory, files), [build.link]
        )
        return [*objects, *link]

    def included_files(self, header_commands: Sequence[Sequence[str]], directory: str) -> list[str]:
        listed = self.commands.map(lambda command: self._files(command, directory), header_commands)
        return [file for files in listed for file in files]

    def ask(
        self, command: Sequence[str], header_command: Sequence[str], directory: str
    ) -> Completed:
        """Runs a compiler that only prints something about one source."""
        key = tuple(command), self._contents(header_command, directory)
        return self._once(key, lambda _: self.commands.run(command, directory))[0]

    def _files(self, header_command: Sequence[str], directory: str) -> list[str]:
        done, _ = self._once(
            tuple(header_command), lambda _: self.commands.run(header_command, directory)
        )
        return prerequisites(os.fsdecode(done.stdout)) if done.outcome == "ok" else []

    def _contents(self, header_command: Sequence[str], directory: str) -> Hashable:
        """Equal where a source and its headers are. If they are not known, only within one copy."""
        files = (Path(directory, file) for file in self._files(header_command, directory))
        return tuple(file.is_file() and file_sha256(file) for file in files) or directory

    def _run_step(
        self, step: BuildStep, directory: str, contents: Hashable, inputs: Mapping[str, Path]
    ) -> BuiltStep:
        def run(output: Path) -> Completed:
            paths = {
                f"{FOLDER_PLACEHOLDER}/{name}": str(file)
                for name, file in {**inputs, step.output: output}.items()
            }
            return self.commands.run([paths.get(word, word) for word in step.command], directory)

        key = step.command, contents, tuple(inputs.values())
        return BuiltStep(step, *self._once(key, run, os.path.basename(step.output)))

    def _once(
        self, key: Hashable, run: Callable[[Path], Completed], name: str = ""
    ) -> tuple[Completed, Path]:
        """`run` gets a path for its output. Whoever wants the same meanwhile waits for it."""
        with self._lock:
            lock = self._locks.setdefault(key, threading.Lock())
        with lock:
            if key not in self._results:
                output = Path(tempfile.mkdtemp(dir=self._directory), name)
                self._results[key] = run(output), output
            return self._results[key]
