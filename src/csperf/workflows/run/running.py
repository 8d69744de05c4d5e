"""`csperf run`: the engine with one Target."""

import contextlib
import datetime
import re
from collections.abc import Mapping
from pathlib import Path

from csperf.engine.rules import stopping_rule
from csperf.model.errors import CsperfError, ExitCode, Interrupted, NoMetricError, WrongAnswerError
from csperf.model.metrics import HOST_TIME, metric_for
from csperf.model.plan import Plan
from csperf.model.progress import Display
from csperf.model.record import Record
from csperf.model.run_record import Run
from csperf.store.folder import Folder
from csperf.store.saved import SavedRun
from csperf.system import interrupts
from csperf.targets.job import WorkDirs
from csperf.workflows.run.expecting import wrong_answer
from csperf.workflows.run.measurement import Failure, Measurement
from csperf.workflows.run.measuring import measure
from csperf.workflows.run.saving import folder_name, save


class Outcome(Record, frozen=True):
    """`failures` holds what ended the run early, then what went wrong in saving it."""

    saved: SavedRun
    failures: tuple[Failure, ...]

    @property
    def exit_code(self) -> int:
        return self.failures[0].exit_code if self.failures else exit_code_of(self.saved.run)


def exit_code_of(run: Run) -> ExitCode:
    if run.error is not None:
        is_wrong = run.error.code == WrongAnswerError.code
        return ExitCode.OUTPUTS_DIFFER if is_wrong else ExitCode.FAILED
    is_accepted = run.plan.allow_unverified or run.plan.trace == "off"
    return ExitCode.UNPROVEN if run.status == "unverified" and not is_accepted else ExitCode.DONE


def run_plan(
    plan: Plan,
    artifacts_dir: Path,
    display: Display | None = None,
    work_dirs: WorkDirs | None = None,
    printed: Mapping[str, str] | None = None,
    in_layouts_of: Run | None = None,
) -> Outcome:
    """Raises only if no folder can be made; any later failure is recorded in it.

    `printed` are patterns for numbers to keep from the output, if they are there.
    """
    started = datetime.datetime.now(datetime.UTC)
    with interrupts.deferred(), contextlib.ExitStack() as trees:
        work_dirs = work_dirs or WorkDirs()
        if (plan.setup or plan.tree or plan.from_working_tree) and work_dirs.project is None:
            from csperf.workflows.project.checkouts import Checkouts  # a plain run does without

            checkouts = trees.enter_context(Checkouts(work_dirs.base))
            plan, work_dirs = checkouts.place(plan, work_dirs.build_in)
        folder = Folder(artifacts_dir, folder_name(plan, 0, started))
        measurement = Measurement(plan, folder, display or Display(), started, work_dirs)
        measurement.job.output.reported_patterns |= {
            name: re.compile(text) for name, text in (printed or {}).items()
        }
        try:
            if (target := measurement.prepare()) is not None:
                rule = stopping_rule(
                    plan.schedule, lambda: HOST_TIME.replicates(measurement.samples.launches)
                )
                before_round = None
                if in_layouts_of and in_layouts_of.layouts:
                    from csperf.workflows.run.layouts import same_layouts  # only `rerun` needs it

                    before_round = same_layouts(in_layouts_of, measurement.job, target)
                measure([measurement], [target], rule, before_round=before_round)
                _require_metrics(measurement)
                if wrong := wrong_answer(measurement.job):
                    raise wrong
        except (CsperfError, Interrupted) as failure:
            measurement.failure = failure
        finally:
            measurement.job.resources.close()
        measurement.job.display.stage("Saving")
        with interrupts.held():
            saved, storage_error = save(measurement)
    return Outcome(saved, tuple(filter(None, (measurement.failure, storage_error))))


def _require_metrics(measurement: Measurement) -> None:
    for metric in map(metric_for, measurement.job.plan.metrics):
        if not metric.series(measurement.samples.launches) and not measurement.invalid_reason():
            fix = "check --metric; `csperf doctor` lists what this machine lacks"
            if metric.self_reported:
                fix = "its pattern must match one plain number, so put that in a (group)"
            raise NoMetricError(f"no trial gave the {metric.label}; {fix}")
