"""What a backend is given to make one benchmark's Target."""

import contextlib
import os
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Final, Protocol, TypeVar

import msgspec

from csperf.model.answers import Content
from csperf.model.plan import Plan
from csperf.model.progress import Display
from csperf.model.project import ProjectBuild
from csperf.model.record import Notice, Record
from csperf.store.folder import Folder
from csperf.store.logs import Logs
from csperf.store.placeholders import resolved
from csperf.system.environment import workload_environment
from csperf.system.launcher import Launchers
from csperf.targets.findings import Findings
from csperf.targets.resources import Resources

if TYPE_CHECKING:  # slow to load, and a ready command needs none of them
    from csperf.build.cache import BuildCache
    from csperf.build.object_cache import ObjectCache
    from csperf.model.run_record import Run
    from csperf.targets.output_recorder import OutputRecorder

Resource = TypeVar("Resource", bound="contextlib._SupportsClose")


class Project(Protocol):
    """Stands for `workflows.project.placed.PlacedVariant`: a job in the user's own project."""

    @property
    def record(self) -> ProjectBuild: ...
    @property
    def top(self) -> str: ...
    def set_up(self, job: "Job") -> None: ...
    def check(self, job: "Job") -> None: ...
    def explained(self, message: str) -> str: ...
    def stored(self, run: "Run", job: "Job") -> "Run": ...


class WorkDirs(Record, frozen=True):
    """The plan's paths start from `base`, unless it is built or run in a copy of that."""

    build_in: str | None = None
    run_in: str | None = None
    build_cache: "BuildCache | ObjectCache | None" = None
    base: str = "."
    # `build_in` is a commit's checkout, and not a saved run that was restored.
    builds_checkout: bool = False
    project: Project | None = None
    # Runs --setup afresh, with some more variables, and returns its time in ms.
    timed_setup: Callable[[Mapping[str, str]], float] | None = None
    # Takes a --cleanup that other jobs share, by its key. Says whether to run it at once.
    admit_cleanup: Callable[[Hashable, Callable[[], str | None]], bool] | None = None


class SharedAnswers(Protocol):
    """Stands for `kernel.expected.ExpectedAnswers`, which imports this module."""

    from_first: bool


class ProgramOutput(msgspec.Struct):
    """Where the launches' output goes, and what to look for in it."""

    logs: Logs
    reported_patterns: dict[str, re.Pattern[str]]
    answers: "OutputRecorder | None" = None
    # Whether a tolerance was given for those, or a pattern to ignore.
    has_tolerances: bool = False
    # Takes the place of that for a kind that checks its answers while it is timed.
    calls: object = None
    # The hash and the content of the file of --expect.
    expected: tuple[str, Content] | None = None
    # What a kernel's read-backs must be, if that is shared with other jobs.
    expected_answers: SharedAnswers | None = None


class Job:
    """Its paths are absolute. A backend adds to `findings`, `resources` and `environment`.

    Sources, compilers and flags are relative to `build_directory`, and a command is relative to
    `run_directory`.
    """

    def __init__(
        self,
        plan: Plan,
        folder: Folder,
        display: Display,
        work_dirs: WorkDirs | None = None,
        launchers: Launchers | None = None,
        keeps_evidence: bool = True,
    ) -> None:
        self.plan: Final = plan
        self.folder: Final = folder
        self.display: Final = display
        self.work_dirs: Final = work_dirs or WorkDirs()
        # Listings and local headers take a pass of the compiler each; a smoke test needs neither.
        self.keeps_evidence: Final = keeps_evidence
        self.base_directory: Final = self._path()
        self.build_directory: Final = self._path(self.work_dirs.build_in)
        self.run_directory: Final = self._path(self.work_dirs.run_in, plan.cwd)
        self.stdin_path: Final = plan.stdin_file and self._path(plan.stdin_file)
        self.expected_path: Final = self._path(plan.expect.file) if plan.expect else None
        self.environment: Final = workload_environment(plan)
        if plan.cwd or self.run_directory != os.getcwd():
            self.environment["PWD"] = self.run_directory
        patterns = {m.name: re.compile(m.pattern, re.MULTILINE) for m in plan.metrics if m.pattern}
        self.output: Final = ProgramOutput(Logs(folder), patterns)
        self.findings: Final = Findings()
        self.resources: Final = Resources(launchers)

    def warn(self, code: str, message: str) -> None:
        """Keeps the first warning of each code."""
        if all(warning.code != code for warning in self.findings.warnings):
            self.findings.warnings.append(Notice(code, message))

    def own(self, resource: Resource) -> Resource:
        """Has it closed when the measuring ends."""
        self.resources.on_close(resource.close)
        return resource

    def resolve(self, words: Sequence[str]) -> list[str]:
        """Turns the folder's placeholder, at the start of a word, into its present path."""
        return resolved(words, self.folder)

    def _path(self, *parts: str | None) -> str:
        return os.path.abspath(os.path.join(self.work_dirs.base, *filter(None, parts)))
