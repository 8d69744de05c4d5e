"""The code layouts of one built program. They are linked on demand, and removed at the end."""

import contextlib
import hashlib
import math
import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from csperf.build.builder import build_timeout_s
from csperf.build.elf import Function, read_program
from csperf.build.padding import Padding
from csperf.build.recipe import SeparateBuild
from csperf.build.relinking import Relinker, RelinkError
from csperf.model.layouts import LINE_BYTES, SCRATCH_DIRECTORY, Layout, RunLayouts, relinked_path
from csperf.store.files import file_sha256, reason
from csperf.system.parallel_commands import ParallelCommands
from csperf.targets.job import Job

LOG = "build/layouts.log"
_BYTES_OF_CONSTANTS = 8


class ProgramLayouts:
    """`obstacle` says why no more could be linked. Only a subclass does without a `build`."""

    log = LOG

    def __init__(self, job: Job, build: SeparateBuild | None, seed: int) -> None:
        self.relinked: list[Layout] = []
        self.obstacle: str | None = None
        self._job, self._build, self._seed = job, build, seed
        self._relinker: Relinker | None = None
        # Its functions in each layout, starting with the one as linked.
        self._functions: list[list[Function]] = []

    def path(self, layout: int) -> Path:
        assert self._build is not None
        built = self._build.link.output
        return self._job.folder.absolute / (relinked_path(built, layout) if layout else built)

    def differs_only_in_constants(self, other: "ProgramLayouts") -> bool:
        """Then every instruction has the same address in both, as they are linked."""
        first, second = (read_program(it.path(0)) for it in (self, other))
        if first is None or second is None:
            return False
        places = [[(address, len(code)) for address, code in it.code] for it in (first, second)]
        both = (b"".join(code for _, code in it.code) for it in (first, second))
        ours, theirs = (np.frombuffer(code, np.uint8) for code in both)
        return places[0] == places[1] and int((ours != theirs).sum()) <= _BYTES_OF_CONSTANTS

    def link(self, count: int, commands: ParallelCommands) -> None:
        """Goes on until there are `count` layouts, with the one as linked."""
        try:
            self._link(range(len(self.relinked) + 1, count), commands)
        except RelinkError as error:
            self.obstacle = str(error)
        except OSError as error:
            self.obstacle = f"its files could not be written: {reason(error)}"
        if self._relinker:
            with contextlib.suppress(OSError):
                self._job.folder.append(LOG, b"".join(self._relinker.log), keep_open=False)
            self._relinker.log.clear()

    def recorded_in(self, job: Job) -> RunLayouts:
        """`job` runs this program."""
        if self.obstacle:
            job.warn(
                "not_relinked",
                f"No {'further ' * bool(self.relinked)}layout could be linked, since "
                f"{self.obstacle}; see {self.log}. `compare --layouts 1` judges it as linked.",
            )
        known = job.findings.layouts or RunLayouts()
        job.findings.layouts = replace(known, relinked=tuple(self.relinked), obstacle=self.obstacle)
        return job.findings.layouts

    def unmoved_against(self, other: "ProgramLayouts") -> list[str]:
        """Its functions that never came to the offsets in a cache line that they have there."""
        theirs = other._offsets()
        return [
            name
            for (name, size), (offset, step) in self._offsets().items()
            if (name, size) in theirs
            if (offset - theirs[name, size][0]) % math.gcd(step, theirs[name, size][1])
        ]

    def _offsets(self) -> dict[tuple[str, int], tuple[int, int]]:
        """For those with no gap of their own: the address as linked, and the step of its moves."""
        padded = self._relinker.padded_functions if self._relinker else ()
        layouts = [{(f.name, f.size): f.address for f in found} for found in self._functions]
        return {
            key: (
                address,
                math.gcd(LINE_BYTES, *(it.get(key, address) - address for it in layouts)),
            )
            for key, address in (layouts[0].items() if layouts else ())
            if key[0] not in padded and ".cold" not in key[0]
        }

    def _link(self, numbers: Sequence[int], commands: ParallelCommands) -> None:
        relinker = self._relinker or self._prepare(commands)
        paddings = [Padding(self._seed, number) for number in numbers]

        def link(padding: Padding) -> list[Function]:
            self.path(padding.layout).parent.mkdir(parents=True)
            return relinker.link(padding, self.path(padding.layout))

        for padding, functions in zip(paddings, commands.map(link, paddings), strict=True):
            if functions in self._functions:
                raise RelinkError("two paddings put its code in the same place")
            self._functions.append(functions)
            sha256 = file_sha256(self.path(padding.layout))
            self.relinked.append(
                Layout(number=padding.layout, padding_bytes=padding.front_bytes, sha256=sha256)
            )

    def _prepare(self, commands: ParallelCommands) -> Relinker:
        job = self._job
        assert self._build is not None
        for file in job.findings.inputs:
            path = Path(job.build_directory, file.path)
            is_built_from = file.role in ("source", "header")
            if is_built_from and not (path.is_file() and file_sha256(path) == file.sha256):
                raise RelinkError("a source file changed after the build")
        scratch = _scratch_directory(job) / "0"
        scratch.mkdir()
        self._relinker = Relinker(
            self._build, job.folder.absolute, job.build_directory, scratch, commands
        )
        self._functions.append(self._relinker.prepare())
        return self._relinker


def link_layouts(programs: Sequence[ProgramLayouts], count: int, job: Job) -> None:
    """Of all the programs at once. `job` is that of any of them."""
    job.display.stage("Linking layouts")
    commands = ParallelCommands(str(_scratch_directory(job)), build_timeout_s(job.plan))
    commands.map(lambda program: program.link(count, commands), programs)


def _scratch_directory(job: Job) -> Path:
    """It is in the folder, since programs can be executed there and /tmp may forbid that."""
    scratch = job.folder.absolute / SCRATCH_DIRECTORY
    with contextlib.suppress(OSError):  # it exists, or the first write will say what is wrong
        scratch.mkdir()
        job.resources.on_close(lambda: _remove_layouts(scratch.parent))
    return scratch


def _remove_layouts(folder: Path) -> None:
    for directory in list(folder.glob(f"{SCRATCH_DIRECTORY}*")):
        shutil.rmtree(directory, ignore_errors=True)


def code_identity(job: Job) -> str | None:
    """Equal for two whole programs that run the same machine code, as far as can be seen."""
    executable = job.findings.executable
    products = job.work_dirs.project.record.hashes if job.work_dirs.project else ()
    if executable is None or (job.plan.sources and len(products) < 2):
        return executable.sha256 if executable else None
    # A command may start its program through a shell or a wrapper, or load other libraries.
    libraries = sorted(item for item in job.plan.env.items() if item[0].startswith("LD_"))
    parts = (executable.sha256, job.run_directory, libraries, [*_named_programs(job)])
    if products:  # these do not depend on the tree in which they were built
        return hashlib.sha256(repr((products, libraries)).encode()).hexdigest()
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _named_programs(job: Job) -> Iterator[str]:
    words = list(job.plan.arguments)
    with contextlib.suppress(ValueError):
        words = shlex.split(" ".join(words)) if job.plan.shell else words[1:]
    for word in words:
        with contextlib.suppress(OSError, ValueError):
            path = os.path.join(job.run_directory, word) if "/" in word else word
            if found := shutil.which(path, path=job.environment.get("PATH")):
                with open(found, "rb") as file:
                    is_native = file.read(4) == b"\x7fELF"
                if is_native:
                    yield file_sha256(Path(found))
