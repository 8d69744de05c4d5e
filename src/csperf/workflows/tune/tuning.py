"""A tuning from its options to its folder."""

import datetime
import os
import tempfile
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from csperf.analysis.search.space import Space
from csperf.analysis.tuning import concluded
from csperf.analysis.tuning_search import ranking
from csperf.model.comparison import Comparison
from csperf.model.errors import (
    CsperfError,
    ExitCode,
    Interrupted,
    MissingError,
    UnprovenError,
    UsageError,
    WrongAnswerError,
)
from csperf.model.progress import Display
from csperf.model.record import Notice
from csperf.model.text import shown_value
from csperf.model.tuning import (
    AnswerCheck,
    Configuration,
    Default,
    Objective,
    SearchedAxis,
    Tuning,
)
from csperf.model.version import VERSION
from csperf.options import table
from csperf.options.values import Values
from csperf.report.tuning_words import configuration_name
from csperf.store.folder import dated_name
from csperf.store.tuning_folder import TuningFolder
from csperf.system import interrupts
from csperf.workflows.compare.resuming import Command, given_command, invocation_of
from csperf.workflows.project.checkouts import Checkouts
from csperf.workflows.run.measurement import Failure
from csperf.workflows.suite.job_arrays import wait_for_earlier_jobs
from csperf.workflows.tune.answers import UncheckedAnswerError
from csperf.workflows.tune.executors import Executor, check_cleanup, check_executor, open_executor
from csperf.workflows.tune.invocation import resumed_request
from csperf.workflows.tune.planning import ConcealedSearch, TuningJob, plan_tuning
from csperf.workflows.tune.procedure import Finals, search
from csperf.workflows.tune.request import request_from

_EXIT_OF_CODE = {
    kind.code: kind.exit_code for kind in (UnprovenError, WrongAnswerError, UncheckedAnswerError)
}


@dataclass(frozen=True)
class Tuned:
    tuning: Tuning
    failure: Failure | None = None


class _ChangedError(UsageError):
    """The folder stays as it was."""


def tune(
    values: Values, named: Collection[str], variants: Sequence[str], display: Display | None = None
) -> Tuned:
    """Raises for wrong usage and a folder that cannot be written; other failures are recorded.

    `named` are the options that the user gave, which on resuming replace the stored ones.
    """
    given, folder, earlier = given_command(values, named, variants), None, None
    if resumed := values[table.RESUME]:
        folder = TuningFolder(resumed.resolve())
        earlier = folder.read()
        request = resumed_request(earlier, folder.path, given)
    else:
        request = request_from(*given)
    check_executor(request, is_resumed=earlier is not None)
    display = display or Display()
    with tempfile.TemporaryDirectory(prefix="csperf-tune-", ignore_cleanup_errors=True) as scratch:
        job, space = plan_tuning(request, Path(scratch))
        check_cleanup(job)
        started = datetime.datetime.now(datetime.UTC)
        name = job.secrets.in_command(request.compared.name or job.typical.name)
        with interrupts.deferred():
            folder = folder or TuningFolder.create(
                values[table.ARTIFACTS_DIR], dated_name(name, "tune", started)
            )
            with folder.writing():
                outline = _outline(job, space, folder, name, started)
                run = _TuningRun(job, space, folder, display, outline)
                if earlier:
                    wait_for_earlier_jobs(folder, display)
                    run.take_up(folder.read())  # again, as no other can be writing now
                return run.run(Path(scratch))


def _outline(
    job: TuningJob, space: Space, folder: TuningFolder, name: str, started: datetime.datetime
) -> Tuning:
    request, compared = job.request, job.request.compared
    command = Command(request.variant, request.texts, request.directory)
    invocation = invocation_of(command, job.secrets, folder.path)
    return Tuning(
        schema_version=1,
        tool_version=VERSION,
        name=name,
        started_utc=started.isoformat(),
        status="unfinished",
        exit_code=ExitCode.FAILED,
        invocation=invocation,
        seed=compared.shared.seed,
        objective=Objective.of(job.metric),
        axes=tuple(
            SearchedAxis(name=axis.name, values=text.partition("=")[2], count=len(axis.values))
            for axis, text in zip(compared.axes, invocation.options[table.VARY.name], strict=True)
        ),
        where=invocation.options.get(table.WHERE.name, ()),
        space_size=space.size,
        space_size_exact=space.size_is_exact,
        default=Default(axes=job.default),
    )


class _TuningRun:
    def __init__(
        self, job: TuningJob, space: Space, folder: TuningFolder, display: Display, outline: Tuning
    ) -> None:
        self._job, self._space, self._folder, self._display = job, space, folder, display
        self._outline = outline
        self._earlier: Tuning | None = None
        self._done: list[Configuration] = []
        self._finals: Finals | None = None
        self._leader: Configuration | None = None
        self._unchecked_because: str | None = None
        self._caveat: str | None = None
        self._has_begun = False
        self._began = time.monotonic()

    def take_up(self, earlier: Tuning) -> None:
        self._earlier, self._done = earlier, list(earlier.configurations)
        self._began -= max((one.elapsed_s or 0 for one in self._done), default=0)
        self._outline = replace(self._outline, started_utc=earlier.started_utc)

    def run(self, scratch: Path) -> Tuned:
        failure: Failure | None = None
        if self._earlier is None:
            self._begin()
        self._display.log(f"tuning into {self._folder.shown_path}")
        try:
            request = self._job.request
            # A folder that is resumed stays as it is until the sources are known to be the same.
            log_to = self._folder.path if self._has_begun else scratch
            Checkouts(request.directory).set_up_if_in_place(self._job.typical, log_to)
            with open_executor(self._job, self._folder, self._display) as executor:
                if finished := self._measure(executor):
                    return Tuned(finished)
        except _ChangedError:
            raise
        except (CsperfError, Interrupted) as error:
            if not self._has_begun:
                raise
            failure = error
        with interrupts.held():
            return Tuned(self._folder.seal(self._result(failure)), failure)

    def _measure(self, executor: Executor) -> Tuning | None:
        """Gives back the earlier result if that is complete, and there is nothing to add to it."""
        job, earlier = self._job, self._earlier
        self._display.stage("Trying the default configuration")
        default = self._evaluate_default(executor)
        before = len(self._done)
        if self._is_fatal(default):
            raise _failure(
                default,
                f"the default configuration, {configuration_name(default.axes)}, failed, so there "
                "is nothing to check or to beat; mend it, or choose another with --default",
            )
        searcher, budget = ConcealedSearch(job, self._space), job.request.budget
        ended_by = search(executor, searcher, self._tuning(), budget, self._note, self._elapsed_s)
        self._outline = replace(self._outline, search_ended_by=ended_by)
        if earlier and earlier.status in ("complete", "built") and len(self._done) == before:
            return replace(earlier, folder=self._folder.shown_path)
        self._begin()
        if not any(one.status in ("ok", "built") for one in self._done):
            raise _failure(self._done[-1], "every configuration failed; this was the last")
        if not job.request.is_build_only:
            self._finals = executor.finals(self._tuning())
        return None

    def _evaluate_default(self, executor: Executor) -> Configuration:
        earlier, outline = self._earlier, self._outline
        has_unit = earlier is not None and any(one.status == "ok" for one in self._done)
        found = executor.evaluate_default(earlier.objective.unit if earlier and has_unit else None)
        if earlier and self._done and found.fingerprint != earlier.invocation.fingerprint:
            raise _ChangedError(
                f"the sources or inputs have changed since {self._folder.shown_path} was begun, "
                "so its times no longer hold; start a new search, without --resume"
            )
        self._unchecked_because, self._caveat = found.unchecked_because, found.caveat
        self._outline = replace(
            outline,
            invocation=replace(outline.invocation, fingerprint=found.fingerprint),
            objective=replace(outline.objective, unit=found.unit),
        )
        default = replace(found.configuration, elapsed_s=self._elapsed_s())
        if not self._done or self._done[0].status != default.status:
            self._done[:1] = [default]
        if earlier is None or earlier.status not in ("complete", "built"):
            self._begin()
        self._leader = next(iter(ranking(self._tuning())), None)
        self._show_progress()
        return default

    def _is_fatal(self, default: Configuration) -> bool:
        if default.error is None:
            return False
        can_go_on = self._job.reference is not None or self._job.request.is_build_only
        # What is missing is missing for all, unless it is what they differ in.
        varies_tools = default.axes.keys() & {"compiler", "device"}
        return not can_go_on or (default.error.code == MissingError.code and not varies_tools)

    def _begin(self) -> None:
        self._folder.begin(self._tuning())
        self._has_begun = True

    def _note(self, configuration: Configuration) -> None:
        if not self._has_begun:
            self._begin()
        self._done.append(configuration := replace(configuration, elapsed_s=self._elapsed_s()))
        self._folder.note(configuration)
        rivals = (self._leader, configuration) if self._leader else (configuration,)
        leader = next(iter(ranking(replace(self._outline, configurations=rivals))), None)
        is_new, self._leader = leader is configuration, leader
        if is_new:
            self._display.log(f"{len(self._done):,}: {self._best_so_far()}")
        self._show_progress()

    def _show_progress(self) -> None:
        budget, count = self._job.request.budget, len(self._done)
        if budget.seconds is None:
            total = max(count, min(budget.configurations or count, self._outline.space_size))
            self._display.heading(f"{count:,}/{total:,}")
        else:
            self._display.heading(
                f"{count:,}, {max(0, budget.seconds - self._elapsed_s()):.0f} s left"
            )
        self._display.stage(self._best_so_far())

    def _best_so_far(self) -> str:
        if self._leader is None:
            return "Building" if self._job.request.is_build_only else "None has run yet"
        value = shown_value(self._leader.median, self._outline.objective.unit)
        return f"best so far {value}, {configuration_name(self._leader.axes)}"

    def _elapsed_s(self) -> float:
        return time.monotonic() - self._began

    def _tuning(self) -> Tuning:
        default = Default(
            axes=self._job.default, status=self._done[0].status if self._done else None
        )
        return replace(
            self._outline, default=default, answers=self._answers(), configurations=(*self._done,)
        )

    def _answers(self) -> AnswerCheck:
        job = self._job
        judged = self._done if job.reference else self._done[1:] or self._done
        if any(one.output_parity != "unchecked" for one in judged):
            return AnswerCheck(
                against="reference" if job.reference else "default",
                detail=job.reference and job.secrets.in_command(job.reference),
                caveat=self._caveat and f"{self._caveat}; give an input the fill `random`",
            )
        if job.request.is_build_only:
            return AnswerCheck(detail="nothing was launched")
        race = self._finals and self._finals.race
        details = [pair.output.detail for pair in race.comparisons] if race else []
        reasons = (*details[:1], self._unchecked_because, "no other configuration gave one")
        return AnswerCheck(detail=job.secrets.in_message(next(filter(None, reasons))))

    def _result(self, failure: Failure | None) -> Tuning:
        tuning = self._tuning()
        if failure is not None:
            message = self._job.secrets.in_message(str(failure))
            stopped = replace(
                tuning,
                status="interrupted" if isinstance(failure, Interrupted) else "failed",
                exit_code=failure.exit_code,
                error=Notice(failure.code, message),
            )
            return concluded(stopped, None, None)
        if self._finals is None:
            return concluded(replace(tuning, status="built", exit_code=ExitCode.DONE), None, None)
        configurations, race, confirmation = self._finals
        complete = replace(
            tuning,
            status="complete",
            exit_code=ExitCode.DONE,
            configurations=configurations,
            race=_folder_name(race),
            confirmation=_folder_name(confirmation),
            warnings=_warnings(race, confirmation),
        )
        return concluded(complete, race, confirmation)


def _failure(configuration: Configuration, text: str) -> CsperfError:
    cause = configuration.error or Notice(CsperfError.code, "")
    failure = CsperfError(f"{text}\n{cause.message}")
    failure.code, failure.exit_code = cause.code, _EXIT_OF_CODE.get(cause.code, ExitCode.FAILED)
    return failure


def _folder_name(comparison: Comparison | None) -> str | None:
    return os.path.basename(comparison.folder) if comparison and comparison.folder else None


def _warnings(race: Comparison | None, confirmation: Comparison | None) -> tuple[Notice, ...]:
    """Those of the rounds that the claim rests on."""
    last = confirmation or race
    return last.warnings if last else ()
