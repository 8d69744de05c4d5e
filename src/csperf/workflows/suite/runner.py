"""Builds and measures a suite's benchmarks on this machine."""

import contextlib
import datetime
import fcntl
import os
import re
import resource
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from csperf.backends import registry, third_party
from csperf.build.cache import BuildCache
from csperf.model.errors import CsperfError, Interrupted, StorageError
from csperf.model.plan import TRAINED_FLAG, Draft, Plan
from csperf.model.progress import Display
from csperf.model.record import Notice
from csperf.model.suite import Member
from csperf.store.folder import Folder
from csperf.store.saved import Loaded
from csperf.store.suite_folder import SuiteFolder
from csperf.system import interrupts, machine_lock
from csperf.system.environment import secrets_of
from csperf.system.threads import in_parallel
from csperf.targets.job import WorkDirs
from csperf.targets.kinds import kind_of
from csperf.workflows.compare.comparing import compare
from csperf.workflows.compare.matrix import plan_variants
from csperf.workflows.compare.request import Request
from csperf.workflows.compare.variant_trees import place_variants
from csperf.workflows.project.checkouts import Checkouts
from csperf.workflows.project.placed import PlacedVariant
from csperf.workflows.project.trees import set_up_in_place
from csperf.workflows.run.measurement import Failure, Measurement
from csperf.workflows.run.planning import complete_plan
from csperf.workflows.run.running import run_plan
from csperf.workflows.suite.members import member_of, unmeasured
from csperf.workflows.suite.tasks import Task

LAST_SETUP = "setup"


class SuiteRunner:
    """`directory` is the suite file's, from which its paths start."""

    def __init__(
        self,
        folder: SuiteFolder,
        directory: str,
        scratch: Path,
        keep_builds: bool,
        display: Display,
    ) -> None:
        self._folder, self._scratch, self._display = folder, scratch, display
        self._cache = BuildCache.of_the_user() if keep_builds else BuildCache(scratch / "builds")
        self._directory = directory
        self._checkouts = Checkouts(
            directory,
            self._cache,
            sets_up_in_place=False,
            refuses_idle_files=False,
            later_display=display,
        )

    def close(self) -> None:
        self._checkouts.close()

    def build(self, tasks: Sequence[Task], jobs: int) -> None:
        """Fills the cache. What fails here fails again, and is recorded, when its turn comes."""
        with machine_lock.building(self._say_waiting):
            self._cache.trim()
            builds: list[tuple[Plan, WorkDirs]] = []
            for task in tasks:
                with contextlib.suppress(CsperfError):
                    # A set-up in the working tree may undo another's, so it waits for its turn.
                    builds += () if self._builds_in_place(task) else self._builds(task)
            self._display.stage("Building")
            threaded = [build for build in builds if _suits_a_thread(build[0])]
            in_parallel(self._build, threaded, min(jobs, _most_builds_at_once()))
            for build in builds:
                if not _suits_a_thread(build[0]):
                    self._build(build)

    def measure(self, task: Task) -> Member:
        """Notes it in the folder. Raises what must stop the suite: a signal, or a full disk."""
        failures: Sequence[Failure] = ()
        with machine_lock.timing(self._say_waiting):
            try:
                loaded, failures = self._measured(task)
                member = member_of(task.name, loaded)
            except StorageError as error:
                member = unmeasured(task.name, "pending", Notice(error.code, str(error)))
            except CsperfError as error:
                plan = task.work.shared if isinstance(task.work, Request) else task.work
                message = secrets_of(plan).in_message(str(error))
                member = unmeasured(task.name, "failed", Notice(error.code, message))
            if self._checkouts.clean_up_in_place():
                (self._folder.progress / LAST_SETUP).write_bytes(b"")
        if member.status == "failed":
            with interrupts.allowed():  # a signal that is waiting has killed the program too
                pass
        for failure in failures:
            if isinstance(failure, StorageError):
                raise failure
        member = msgspec.structs.replace(member, node=os.uname().nodename)
        self._folder.note(member)
        for failure in failures:
            if isinstance(failure, Interrupted):
                raise failure
        return member

    def _measured(self, task: Task) -> tuple[Loaded, Sequence[Failure]]:
        parent = self._folder.path
        if task.setup and self._builds_in_place(task):
            self._set_up_in_place(task.setup)
        if not isinstance(task.work, Request):
            ((plan, work_dirs),) = self._placed(task)
            outcome = run_plan(plan, parent, self._display, work_dirs)
            return Loaded((outcome.saved,)), outcome.failures
        self._against(task)
        compared = compare(task.work, parent, self._display, checkouts=self._checkouts)
        return Loaded(compared.runs, compared.comparison), compared.failures

    def _plan(self, draft: Draft, name: str) -> Plan:
        return complete_plan(draft, name, directory=self._directory)

    def _placed(self, task: Task) -> list[tuple[Plan, WorkDirs]]:
        """Each tree is made and set up once, for all the benchmarks that need it."""
        if not isinstance(task.work, Request):
            plan = self._plan(task.work, task.name)
            return [self._checkouts.place(plan, log_folder=self._folder.path)]
        matrix = plan_variants(task.work, self._scratch, directory=self._directory)
        against = self._against(task)
        return place_variants(matrix.variants, against, self._checkouts, self._folder.path)

    def _against(self, task: Task) -> str | None:
        """The reference stands for the commit that it named when the suite began."""
        against = task.work.against if isinstance(task.work, Request) else None
        if against and task.commit:
            self._checkouts.commits[against] = task.commit
        return against

    def _builds_in_place(self, task: Task) -> bool:
        if task.commit or not task.setup:
            return False
        if not isinstance(task.work, Request):
            return self._checkouts.builds_in_place(self._plan(task.work, task.name))
        matrix = plan_variants(task.work, self._scratch, directory=self._directory)
        return any(self._checkouts.builds_in_place(it.plan) for it in matrix.variants)

    def _set_up_in_place(self, setup: str) -> None:
        """Unless it was the last to run, on this node or on another."""
        noted = secrets_of(commands=[[setup]]).in_command(setup).encode()
        with (self._folder.progress / LAST_SETUP).open("a+b") as last:
            with contextlib.suppress(OSError), interrupts.allowed():
                fcntl.lockf(last, fcntl.LOCK_EX)
            last.seek(0)
            if last.read() != noted:
                self._display.stage("Setting up")
                last.truncate(0)
                set_up_in_place(setup, self._directory, self._folder.path)
                last.write(noted)

    def _builds(self, task: Task) -> Iterator[tuple[Plan, WorkDirs]]:
        if not (isinstance(task.work, Request) or task.work.sources or task.setup):
            return
        found = self._placed(task)
        for _, work_dirs in found:
            if isinstance(placed := work_dirs.project, PlacedVariant):
                self._display.stage("Setting up")
                placed.tree.make_ready(self._folder.path)
        # A build with a training run is never cached.
        found = [
            (plan, work_dirs)
            for plan, work_dirs in found
            if plan.sources and not re.search(TRAINED_FLAG, " ".join(plan.compiler_flags))
        ]
        # A kernel file is built by its driver, when it runs.
        yield from ((plan, dirs) for plan, dirs in found if "compiler" in kind_of(plan).groups)

    def _build(self, build: tuple[Plan, WorkDirs]) -> None:
        plan, work_dirs = msgspec.structs.replace(build[0], mode="build"), build[1]
        with contextlib.suppress(CsperfError, OSError), contextlib.ExitStack() as stack:
            folder = Folder(self._scratch, "build")
            stack.callback(folder.discard)
            measurement = Measurement(plan, folder, Display(), datetime.datetime.now(), work_dirs)
            stack.callback(measurement.job.resources.close)
            measurement.prepare()

    def _say_waiting(self) -> None:
        self._display.stage("Waiting for another suite on this machine")


def _most_builds_at_once() -> int:
    """They share this process's file descriptors. One holds about 7, and more while it starts."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return max(1, (limit - 32) // 16)


def _suits_a_thread(plan: Plan) -> bool:
    backend = registry.loaded(plan.backend)
    return backend is not None and third_party.is_built_in(backend)


@contextlib.contextmanager
def open_runner(
    folder: SuiteFolder, directory: str, keep_builds: bool, display: Display
) -> Iterator[SuiteRunner]:
    with tempfile.TemporaryDirectory(prefix="csperf-suite-", ignore_cleanup_errors=True) as scratch:
        runner = SuiteRunner(folder, directory, Path(scratch), keep_builds, display)
        with contextlib.closing(runner):
            yield runner
