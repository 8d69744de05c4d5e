"""Has each round find the variants' code in other pages of memory, so that no luck of theirs lasts.

A file that every variant runs favours none of them, and stays where it is.
"""

import hashlib
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from csperf.engine.target import Target
from csperf.system.page_cache import read_afresh, replace_with_copy
from csperf.targets.code_files import RunsProgram, RunsWorkers
from csperf.targets.job import Job
from csperf.workflows.project.files import is_elf, is_inside
from csperf.workflows.project.placed import PlacedVariant
from csperf.workflows.project.programs import command_words, libraries, named_files
from csperf.workflows.run.measurement import Measurement

# Other processes keep these mapped.
_SYSTEM_LIBRARIES = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")
# Large files and slow disks get these seconds, and then this share of the time.
_FREE_S, _SHARE = 2.0, 0.2

_Inode = tuple[int, int]


class _Variant:
    def __init__(self, measurement: Measurement, target: Target) -> None:
        self.measurement, self._job, self._target = measurement, measurement.job, target
        self.has_workers = isinstance(target, RunsWorkers)
        self._named = _named_code(self._job, target) if isinstance(target, RunsProgram) else []
        self._libraries: list[str] = []
        # By path, with the inode of each that has never moved.
        self._stayed: dict[str, _Inode | None] = {}

    def loader_settings(self) -> object:
        """Variants that agree in this load the same files."""
        variables = sorted(it for it in self._job.environment.items() if it[0].startswith("LD_"))
        return [*_inodes(self._named).values()], self._job.run_directory, variables

    def find_libraries(self) -> None:
        job = self._job
        found = (libraries(path, job.run_directory, job.environment) for path in self._named)
        self._libraries = [path for paths in found for path in paths]

    def files(self) -> dict[str, _Inode]:
        """Those that its next sample maps anew."""
        programs, loaded = self._named, self._libraries
        if isinstance(self._target, RunsWorkers):
            loaded = self._target.code_of_spent_worker()
        elif isinstance(self._target, RunsProgram) and (relinked := self._target.relinked_program):
            programs = [os.path.realpath(relinked), *programs[1:]]
        return _inodes([*programs, *(it for it in loaded if not it.startswith(_SYSTEM_LIBRARIES))])

    def release(self) -> None:
        if isinstance(self._target, RunsWorkers):
            self._target.end_spent_worker()

    def owns(self, path: str) -> bool:
        """Whether csperf made it, and so may replace it."""
        placed = self._job.work_dirs.project
        if isinstance(placed, PlacedVariant) and placed.tree.paths and placed.tree.holds(path):
            return True
        return is_inside(path, os.path.realpath(self._job.folder.absolute))

    def note(self, path: str, inode: _Inode, has_moved: bool) -> None:
        self._stayed[path] = None if has_moved else self._stayed.get(path, inode)

    def record(self) -> None:
        """A device's time does not depend on where the host's code lies."""
        findings, stayed = self._job.findings, sorted({*filter(None, self._stayed.values())})
        if findings.layouts and not self.measurement.needs_proof:
            identity = hashlib.sha256(repr(stayed).encode()).hexdigest() if stayed else None
            findings.layouts = replace(findings.layouts, fixed_pages=identity)


class CodePages:
    def __init__(
        self,
        measurements: Sequence[Measurement],
        targets: Sequence[Target],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._variants = [_Variant(*both) for both in zip(measurements, targets, strict=True)]
        first, *others = (variant.loader_settings() for variant in self._variants)
        if not others or any(other != first for other in others):
            for variant in self._variants:
                variant.find_libraries()
        self._clock, self._start, self._spent_s = clock, clock(), 0.0

    def move(self) -> None:
        start = self._clock()
        if self._spent_s <= _FREE_S + _SHARE * (start - self._start):
            self._move([it for it in self._variants if not it.measurement.failure])
            self._spent_s += self._clock() - start

    def _move(self, variants: Sequence[_Variant]) -> None:
        files = [variant.files() for variant in variants]
        users = Counter(inode for own in files for inode in {*own.values()})
        names = Counter(name for own in files for name in {*map(os.path.basename, own)})
        shared = {inode for inode, count in users.items() if count == len(variants) > 1}
        for variant in variants:
            variant.release()
        has_moved: dict[str, bool] = {}
        for variant, own in zip(variants, files, strict=True):
            for path in (path for path, inode in own.items() if inode not in shared):
                if path not in has_moved:
                    is_read = read_afresh(path)
                    has_moved[path] = is_read or (variant.owns(path) and replace_with_copy(path))
                # Of a function's modules, only two builds of one are set against each other.
                if not variant.has_workers or names[os.path.basename(path)] > 1:
                    variant.note(path, own[path], has_moved[path])
            variant.record()


def _named_code(job: Job, target: RunsProgram) -> list[str]:
    """Its program, those in its command, and what --setup built for it to load or start."""
    invocation, project = target.as_built, job.work_dirs.project
    words = [invocation.program, *command_words(invocation.arguments)]
    paths = named_files(words, job.run_directory, job.environment)
    if project:
        paths += (os.path.join(project.top, product.path) for product in project.record.products)
    return list(dict.fromkeys(map(os.path.realpath, filter(is_elf, paths))))


def _inodes(paths: Iterable[str]) -> dict[str, _Inode]:
    found = {}
    for path in paths:
        try:
            facts = os.stat(path)
        except OSError:  # its launch will say so
            continue
        found[path] = facts.st_dev, facts.st_ino
    return found
