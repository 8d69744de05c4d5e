"""Code layouts of a program from --setup: each is one more build, with a padding in LDFLAGS."""

import os
from collections.abc import Sequence
from pathlib import Path

from csperf.build.elf import Function, read_program
from csperf.build.padding import Padding, link_flags
from csperf.build.relinking import RelinkError, in_page, own_functions
from csperf.model.errors import BuildError
from csperf.model.layouts import Layout
from csperf.store.files import file_sha256
from csperf.system.parallel_commands import ParallelCommands
from csperf.targets.job import Job
from csperf.targets.layouts import ProgramLayouts
from csperf.workflows.project.files import is_inside
from csperf.workflows.project.placed import PlacedVariant
from csperf.workflows.project.programs import libraries
from csperf.workflows.project.trees import LOG, BuildTree


def layouts_of(job: Job, seed: int, on_request: bool) -> ProgramLayouts | None:
    """None if its program cannot be linked again. One from --setup is only `on_request`."""
    placed = job.work_dirs.project
    if job.findings.separate_build:
        return ProgramLayouts(job, job.findings.separate_build, seed)
    if on_request and isinstance(placed, PlacedVariant) and job.plan.setup and not job.plan.sources:
        return SetupLayouts(job, placed, seed)
    return None


class SetupLayouts(ProgramLayouts):
    log = LOG

    def __init__(self, job: Job, placed: PlacedVariant, seed: int) -> None:
        super().__init__(job, None, seed)
        self._placed = placed
        started = job.findings.executable.path if job.findings.executable else ""
        self._programs = [Path(job.run_directory, started).resolve()]

    def path(self, layout: int) -> Path:
        return self._programs[layout]

    def _link(self, numbers: Sequence[int], commands: ParallelCommands) -> None:
        binaries = self._placed.binaries
        if self._programs[0] not in binaries:
            raise RelinkError("the command does not start the built program itself")
        if not self._functions:
            self._functions.append([it for path in binaries for it in _functions(path)])
        for number in numbers:
            padding = Padding(self._seed, number)
            tree = self._build_with(padding, commands)
            program = self._in(tree, self._programs[0])
            self._functions.append(self._moved_functions(tree, program))
            self._programs.append(program)
            sha256 = file_sha256(program)
            self.relinked.append(
                Layout(number=number, padding_bytes=padding.front_bytes, sha256=sha256)
            )

    def _build_with(self, padding: Padding, commands: ParallelCommands) -> BuildTree:
        as_linked, variables = read_program(self._programs[0]), self._placed.record.variables
        source = self._placed.scratch / f"padding-{padding.layout}.s"
        source.parent.mkdir(parents=True, exist_ok=True)
        # A build may give LDFLAGS to one link twice.
        source.write_text(
            padding.source(as_linked and as_linked.properties).replace("globl", "weak")
        )
        built = str(source.with_suffix(".o"))
        compiler = (variables.get("CC") or os.environ.get("CC") or "cc").split()
        if commands.run([*compiler, "-c", str(source), "-o", built], ".").outcome != "ok":
            raise RelinkError("the padding could not be assembled")
        before = variables.get("LDFLAGS", os.environ.get("LDFLAGS", ""))
        try:
            tree = self._placed.build_again(
                {"LDFLAGS": " ".join((*link_flags(f"-Wl,{built}"), before)).strip()},
                self._job.folder.absolute,
            )
        except BuildError:
            raise RelinkError("--setup failed with a padding in LDFLAGS") from None
        self._job.resources.on_close(tree.remove)
        return tree

    def _in(self, tree: BuildTree, path: Path) -> Path:
        return tree.top / path.relative_to(self._placed.tree.top)

    def _moved_functions(self, tree: BuildTree, program: Path) -> list[Function]:
        """Every binary must hold the same functions as before, in other places."""
        job, found = self._job, list[Function]()
        loaded = libraries(str(program), job.run_directory, job.environment)
        if any(is_inside(path, self._placed.tree.top) for path in loaded):
            raise RelinkError("it finds its libraries by another way than its own RPATH")
        for path in self._placed.binaries:
            before, after = _functions(path), _functions(self._in(tree, path))
            if in_page(before) == in_page(after):
                raise RelinkError("the build ignored LDFLAGS")
            if _sizes(before) != _sizes(after):
                raise RelinkError("with LDFLAGS set, the build gave other machine code")
            found += after
        if found in self._functions:
            raise RelinkError("two paddings put its code in the same place")
        return found


def _functions(path: Path) -> list[Function]:
    program = read_program(path)
    if not (own := own_functions(program) if program else []):
        raise RelinkError("it has no symbols that would show whether its code moved")
    return own


def _sizes(functions: Sequence[Function]) -> list[tuple[str, int]]:
    return sorted((function.name, function.size) for function in functions)
