"""One benchmark on its way from a plan to a Target."""

import contextlib
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from csperf.build.cache import BuildCache
from csperf.build.object_cache import ObjectCache
from csperf.model.answers import Content
from csperf.model.build import Build, Executable, InputFile, KernelSetup
from csperf.model.device import Device
from csperf.model.plan import Plan
from csperf.model.progress import Display
from csperf.model.record import FOLDER_PLACEHOLDER, Notice, Unmeasured
from csperf.model.run_record import LauncherKind
from csperf.model.sensors import GpuSample
from csperf.store.folder import Folder
from csperf.store.logs import Logs
from csperf.system import interrupts
from csperf.system.environment import workload_environment
from csperf.system.launcher import Launchers
from csperf.targets.output_recorder import OutputRecorder

Resource = TypeVar("Resource", bound="contextlib._SupportsClose")


@dataclass(frozen=True)
class WorkDirs:
    """What the plan's paths are relative to, if not the current directory; and a suite's cache."""

    build_in: str | None = None
    run_in: str | None = None
    build_cache: BuildCache | ObjectCache | None = None


class Job:
    """What a backend may use, and what it has found out so far.

    Backends fill it in as they go, so that a failure at any point still leaves a full record.
    """

    def __init__(
        self,
        plan: Plan,
        folder: Folder,
        display: Display,
        work_dirs: WorkDirs | None = None,
        launchers: Launchers | None = None,
    ) -> None:
        self._resources = contextlib.ExitStack()
        self.work_dirs = work_dirs or WorkDirs()
        # Absolute, since a backend may be called from the directory of the build.
        self.run_directory = os.path.abspath(
            os.path.join(self.work_dirs.run_in or "", plan.cwd or "")
        )
        self.stdin_path = plan.stdin_file and os.path.abspath(plan.stdin_file)
        self.expected_path = os.path.abspath(plan.expect.file) if plan.expect else None
        self.launchers = launchers or self.own(Launchers())
        self.plan = plan
        self.folder = folder
        self.display = display
        self.logs = Logs(folder)
        self.environment = workload_environment(plan)
        if plan.cwd or self.work_dirs.run_in:
            self.environment["PWD"] = self.run_directory
        self.answers: OutputRecorder | None = None
        # The hash and the content of the file of --expect.
        self.expected: tuple[str, Content] | None = None
        # Listings and local headers take a pass of the compiler each; a tryout needs neither.
        self.keeps_evidence = True

        self.devices: list[Device] = []
        self.device: int | None = None
        self.device_warnings: list[Notice] = []
        self.device_log: list[str] = []
        self.inputs: list[InputFile] = []
        self.build: Build | None = None
        self.executable: Executable | None = None
        self.command: tuple[str, ...] | None = None
        self.kernel: KernelSetup | None = None
        self.launcher: LauncherKind = "native"
        self.launch_cost_ms: float | None = None
        # Why no launch is traced, and the fix.
        self.untraced_because: str | None = None
        self.reported_patterns: dict[str, re.Pattern[str]] = {
            choice.name: re.compile(choice.pattern, re.MULTILINE)
            for choice in plan.metrics
            if choice.pattern
        }
        self.gpu_samples: list[GpuSample] = []
        self.unmeasured: list[Unmeasured] = []
        self.warnings: list[Notice] = []

    def warn(self, code: str, message: str) -> None:
        """Keeps the first warning of each code."""
        if all(warning.code != code for warning in self.warnings):
            self.warnings.append(Notice(code, message))

    def own(self, resource: Resource) -> Resource:
        """Has it closed when the measuring ends."""
        return self._resources.enter_context(contextlib.closing(resource))

    def on_release(self, action: Callable[[], None]) -> None:
        """Runs when the measuring ends, before what is already owned is closed."""
        self._resources.callback(action)

    def release(self) -> None:
        with interrupts.held():
            self._resources.close()

    def resolve(self, words: Sequence[str]) -> list[str]:
        """Turns the folder's placeholder, at the start of a word, into its present path."""
        prefix = f"{FOLDER_PLACEHOLDER}/"
        root = os.path.normpath(self.folder.absolute)
        return [
            f"{root}/{word.removeprefix(prefix)}" if word.startswith(prefix) else word
            for word in words
        ]
