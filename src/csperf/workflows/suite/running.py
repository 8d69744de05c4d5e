"""A suite from its plan to its sealed folder."""

import datetime
import os
from dataclasses import dataclass
from pathlib import Path

import msgspec

from csperf.analysis.suite_totals import with_totals
from csperf.build.sources import require_file
from csperf.model.errors import CsperfError, ExitCode, Interrupted, StorageError, UsageError
from csperf.model.progress import Display
from csperf.model.record import Notice
from csperf.model.suite import Member, Suite
from csperf.model.version import VERSION
from csperf.store.folder import dated_name
from csperf.store.suite_folder import SuiteFolder
from csperf.system import interrupts
from csperf.workflows.compare.request import Request
from csperf.workflows.run.measurement import Failure
from csperf.workflows.suite.executors import Executor
from csperf.workflows.suite.job_arrays import wait_for_earlier_jobs
from csperf.workflows.suite.members import unmeasured
from csperf.workflows.suite.runner import LAST_SETUP
from csperf.workflows.suite.tasks import SuitePlan, Task


@dataclass(frozen=True)
class SuiteOutcome:
    """`failure` is what stopped the suite itself."""

    suite: Suite
    failure: Failure | None = None

    @property
    def exit_code(self) -> int:
        return self.failure.exit_code if self.failure else self.suite.exit_code


def new_folder(artifacts_dir: Path, name: str) -> SuiteFolder:
    now = datetime.datetime.now(datetime.UTC)
    return SuiteFolder.create(artifacts_dir, dated_name(name, "suite", now))


def plan_suite(suite_plan: SuitePlan, artifacts_dir: Path) -> SuiteOutcome:
    folder = new_folder(artifacts_dir, suite_plan.name)
    with interrupts.deferred(), folder.writing():
        members = [_planned(task, str(suite_plan.file.parent)) for task in suite_plan.own_tasks()]
        return SuiteOutcome(seal(folder, _outline(suite_plan, folder), members))


def run_suite(
    suite_plan: SuitePlan,
    folder: SuiteFolder,
    executor: Executor,
    display: Display,
    earlier: Suite | None = None,
) -> SuiteOutcome:
    """With an `earlier` state of the folder, measures only what that left unfinished."""
    suite, failure = _outline(suite_plan, folder), None
    with interrupts.deferred(), folder.writing():
        finished = {}
        if earlier is not None:
            wait_for_earlier_jobs(folder, display)
            finished = {m.name: m for m in folder.members(folder.read()) if m.is_finished}
            _require_same(earlier, suite, finished)
            suite = msgspec.structs.replace(suite, started_utc=earlier.started_utc)
        tasks = suite_plan.own_tasks()
        suite = with_totals(
            suite, [finished.get(t.name) or unmeasured(t.name, "pending") for t in tasks]
        )
        folder.begin(suite)
        (folder.progress / LAST_SETUP).unlink(missing_ok=True)
        for task in tasks:
            folder.forget(task.name)
        try:
            if unfinished := [task for task in tasks if task.name not in finished]:
                executor.run(unfinished, str(suite_plan.file.parent), folder, display)
        except (CsperfError, Interrupted) as stopped:
            failure = stopped
        display.heading("")
        display.stage("Saving")
        try:
            return SuiteOutcome(seal(folder, suite, folder.members(suite)), failure)
        except OSError:
            if not isinstance(failure, StorageError):
                raise
            # It says where the last benchmark's trials went.
            raise StorageError(
                f"{failure}; earlier benchmarks are in {folder.path}, which --resume finishes"
            ) from None


def seal(folder: SuiteFolder, suite: Suite, members: list[Member]) -> Suite:
    with interrupts.held():
        suite = with_totals(suite, members)
        folder.seal(suite)
    return msgspec.structs.replace(suite, folder=folder.shown_path)


def _outline(suite_plan: SuitePlan, folder: SuiteFolder) -> Suite:
    return Suite(
        schema_version=1,
        tool_version=VERSION,
        name=suite_plan.name,
        started_utc=datetime.datetime.now(datetime.UTC).isoformat(),
        status="unfinished",
        exit_code=ExitCode.FAILED.value,
        file=os.path.relpath(suite_plan.file, folder.path),
        selection=suite_plan.selection,
        confidence=suite_plan.confidence,
        threshold=suite_plan.threshold,
        geomeans=(),
        time_geomean=None,
        members=(),
        roster={task.name: task.fingerprint for task in suite_plan.tasks},
        warnings=(),
    )


def _planned(task: Task, directory: str) -> Member:
    error = None
    try:
        sources = (task.work.shared if isinstance(task.work, Request) else task.work).sources
        for source in () if task.setup else sources:  # a set-up may make them
            require_file(source, "source", directory)
    except CsperfError as missing:
        error = Notice(missing.code, str(missing))
    code = ExitCode.FAILED if error else ExitCode.DONE
    return Member(
        name=task.name, status="planned", exit_code=code.value, command=task.command, error=error
    )


def _require_same(earlier: Suite, now: Suite, finished: dict[str, Member]) -> None:
    """The file may change where that leaves the finished results what it would give."""
    changed = [name for name in finished if earlier.roster.get(name) != now.roster.get(name)]
    changed += earlier.roster.keys() ^ now.roster.keys()
    if changed or list(earlier.roster) != list(now.roster):
        what = f"the benchmark {changed[0]!r}" if changed else "the order of the benchmarks"
        raise UsageError(f"{what} has changed since the suite began; undo that, or start anew")
