"""Evaluates and compares configurations on this machine."""

import contextlib
import dataclasses
import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, Self

from msgspec.structs import replace

from csperf.backends import registry, third_party
from csperf.model.comparison import Comparison
from csperf.model.criteria import Criteria
from csperf.model.errors import (
    BuildError,
    CsperfError,
    Interrupted,
    LaunchError,
    ReferenceFailedError,
    StorageError,
    TimeLimitError,
    UsageError,
)
from csperf.model.plan import Plan, Schedule
from csperf.model.progress import Display
from csperf.model.tuning import Axes, Configuration, Tuning
from csperf.options import table
from csperf.store.checksums import CHECKSUMS
from csperf.store.folder import Folder
from csperf.system import interrupts
from csperf.system.launcher import Launchers
from csperf.system.threads import in_parallel
from csperf.targets.kinds import kind_of
from csperf.targets.resources import WorkerSlot
from csperf.workflows.compare.comparing import compare_planned
from csperf.workflows.compare.matrix import PlannedVariant, VariantMatrix, VariantPair
from csperf.workflows.project.checkouts import Checkouts
from csperf.workflows.tune.answers import AnswerChecker
from csperf.workflows.tune.evaluation import Evaluation, failed
from csperf.workflows.tune.invocation import fingerprint
from csperf.workflows.tune.planning import TuningJob
from csperf.workflows.tune.procedure import Finals, Stage, run_finals

# With no --timeout, a launch is taken to hang after the longest of these three.
_SHORTEST_TIMEOUT_S = 10.0
_TIMES_THE_LAUNCH, _TIMES_THE_PREPARATION = 20, 3
_TIMEOUT_WITHOUT_A_DEFAULT_S = 60.0
# Drivers keep some memory for every build.
_MOST_USES_OF_A_WORKER = 100
# Of --setup, kept for the configurations that differ only in what no build sees.
_MOST_IDLE_BUILDS = 16


class DefaultResult(NamedTuple):
    """`fingerprint` is None if it was refused. The last two are about the check of its answer."""

    configuration: Configuration
    unit: str
    fingerprint: str | None = None
    unchecked_because: str | None = None
    caveat: str | None = None


class _Lane(NamedTuple):
    """The processes that one of the configurations of a batch uses."""

    launchers: Launchers
    worker: WorkerSlot


class LocalBench:
    """A batch is built at once, and then timed in turn. `evaluate_default` comes first.

    The comparisons go to `folder`. Programs are built and launched in `scratch`.
    """

    def __init__(self, job: TuningJob, folder: Path, scratch: Path, display: Display) -> None:
        self._job, self._folder, self._display = job, folder, display
        self._scratch = Path(tempfile.mkdtemp(prefix="search-", dir=scratch))
        request = job.request
        # An exact value needs launches only to show what varies in the answer.
        usual = 2 if job.metric.exact else table.DEFAULT_SEARCH_TRIALS
        self._trials = request.values[table.REPEAT] or usual
        self._timeout_s = job.typical.timeout_s
        self._metric = job.metric
        self._answers = AnswerChecker(job.typical, request.compared.output_rules)
        self._default: Evaluation | None = None
        self._numbers = itertools.count(1)
        self.batch_size = _batch_size(job)
        self._lanes = [_Lane(Launchers(), WorkerSlot()) for _ in range(self.batch_size)]
        self._threads = ThreadPoolExecutor(self.batch_size)
        self._open: list[Evaluation] = []
        self._checkouts = Checkouts(
            request.directory, sets_up_in_place=False, later_display=display
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        with interrupts.held():
            try:
                self._end_search()
            finally:
                self._checkouts.close()
                shutil.rmtree(self._scratch, ignore_errors=True)

    def evaluate_default(self, unit: str | None = None) -> DefaultResult:
        """`unit` is that of the objective, if a program prints it and it is known already."""
        job, lane = self._job, self._lanes[0]
        if unit is not None and self._metric.self_reported:
            self._metric = self._metric.in_unit(unit)
        evaluation = self._new(job.default, lane, is_default=True)
        if isinstance(evaluation, Configuration):
            self._timeout_s = self._timeout_s or _TIMEOUT_WITHOUT_A_DEFAULT_S
            self._answers.lose_default()
            return DefaultResult(evaluation, self._metric.unit)
        self._prepare((evaluation, lane))
        if evaluation.job.findings.harness and isinstance(evaluation.failure, UsageError):
            raise evaluation.failure
        if evaluation.is_runnable:
            kind_of(evaluation.job.plan).check_together([evaluation.job])
        self._measure(evaluation, lane, None, sets_unit=unit is None)
        self._timeout_s = self._timeout_s or _timeout_after(evaluation)
        if evaluation.failure:
            self._answers.lose_default()
            self._close(evaluation)
        else:
            self._answers.set_default(evaluation.job)
            self._default = evaluation
            if not evaluation.job.plan.function:  # which is called again for each answer
                evaluation.job.resources.close()
        parity, found = evaluation.parity, evaluation.job
        return DefaultResult(
            evaluation.record(),
            self._metric.unit,
            fingerprint(found, was_set_up=job.request.compared.setup is not None),
            parity.detail if parity.outcome == "unchecked" else None,
            found.findings.answer.caveat if found.findings.answer else None,
        )

    def evaluate(self, batch: Sequence[Axes], best: float | None) -> Iterator[Configuration]:
        for start in range(0, len(batch), self.batch_size):
            yield from self._evaluate_together(batch[start : start + self.batch_size], best)

    def finals(self, tuning: Tuning) -> Finals:
        self._end_search()
        request = self._job.request
        return run_finals(self, tuning, request.compared.criteria, request.race_rounds)

    def compare(self, stage: Stage, entrants: Sequence[Axes], criteria: Criteria) -> Comparison:
        job, request = self._job, self._job.request
        schedule = replace(
            request.compared.shared.schedule,
            repeat=criteria.max_rounds or table.DEFAULT_RACE_ROUNDS,
            max_time_s=request.final_time_s(is_race=stage == "race"),
        )
        # New seeds, so that the confirmation shares no layout or padding with the race.
        first_seed = request.compared.shared.seed + 100 * next(self._numbers)
        plans = (
            replace(job.plan(axes), schedule=schedule, timeout_s=self._timeout_s, seed=seed)
            for seed, axes in enumerate(entrants, first_seed)
        )
        matrix = VariantMatrix(
            [
                PlannedVariant(plan, 0, axes, (), job.base.build_in)
                for plan, axes in zip(plans, entrants, strict=True)
            ],
            [VariantPair(*two) for two in itertools.combinations(range(len(entrants)), 2)],
            None,
            job.secrets,
        )
        shared = replace(request.compared.shared, schedule=schedule, seed=first_seed)
        self._display.heading(stage.capitalize())
        compared = compare_planned(
            dataclasses.replace(request.compared, shared=shared, criteria=criteria, name=stage),
            matrix,
            self._folder,
            self._scratch,
            self._display,
            self._checkouts,
            self._answers.share_read_backs,
        )
        for failure in compared.failures:
            if isinstance(failure, Interrupted | StorageError):
                raise failure
        return compared.comparison

    def _evaluate_together(
        self, batch: Sequence[Axes], best: float | None
    ) -> Iterator[Configuration]:
        planned: list[tuple[Evaluation, _Lane]] = []
        for axes, lane in zip(batch, self._lanes, strict=False):
            if isinstance(evaluation := self._new(axes, lane), Configuration):
                yield evaluation
            else:
                planned.append((evaluation, lane))
        is_crowded = [len(planned) > 1 or lane.worker.uses > 0 for _, lane in planned]
        if self.batch_size > 1:
            in_parallel(self._prepare, planned, self._threads)
        elif planned:
            self._prepare(planned[0])
        suspects = []
        for (evaluation, lane), had_company in zip(planned, is_crowded, strict=True):
            may_be_their_fault = had_company and self._is_worth_repeating(evaluation)
            self._measure(evaluation, lane, best)
            self._close(evaluation)
            if may_be_their_fault:
                suspects.append((evaluation.axes, lane))
            else:
                yield evaluation.record()
        for axes, lane in suspects:
            yield self._evaluate_alone(axes, lane, best)

    def _is_worth_repeating(self, evaluation: Evaluation) -> bool:
        """Others may have taken the memory or the time that it needed, or damaged its worker."""
        if isinstance(evaluation.failure, TimeLimitError):
            return self._job.typical.timeout_s is not None
        return isinstance(evaluation.failure, LaunchError)

    def _evaluate_alone(self, axes: Axes, lane: _Lane, best: float | None) -> Configuration:
        if isinstance(evaluation := self._new(axes, lane), Configuration):
            return evaluation
        self._prepare((evaluation, lane))
        self._measure(evaluation, lane, best)
        self._close(evaluation)
        return evaluation.record()

    def _new(self, axes: Axes, lane: _Lane, is_default: bool = False) -> Evaluation | Configuration:
        """A Configuration, if it is refused before anything is built."""
        job = self._job
        with interrupts.allowed():
            if lane.worker.uses >= _MOST_USES_OF_A_WORKER:
                lane.worker.close()
        try:
            plan = self._for_the_search(job.plan(axes))
        except UsageError as refusal:
            return failed(axes, refusal, job.secrets)
        # A sealed folder stays as it is until the default is known to be the same.
        log_folder = self._scratch if (self._folder / CHECKSUMS).exists() else self._folder
        plan, work_dirs = self._checkouts.place(plan, job.base.build_in, log_folder)
        self._checkouts.trim(self.batch_size + _MOST_IDLE_BUILDS)
        evaluation = Evaluation(
            axes,
            plan,
            Folder(self._scratch, str(next(self._numbers))),
            work_dirs,
            lane.launchers,
            job.secrets,
            # A program's registers are read from its listing.
            keeps_evidence=is_default or job.request.is_build_only,
        )
        self._open.append(evaluation)
        evaluation.job.resources.worker_slot = lane.worker
        self._answers.before_preparing(evaluation.job)
        return evaluation

    def _for_the_search(self, plan: Plan) -> Plan:
        warmup = self._job.request.values[table.WARMUP]
        schedule = Schedule(
            warmup=table.DEFAULT_SEARCH_WARMUP if warmup is None else warmup,
            # Told of fewer rounds, a function would start a process for each.
            repeat=max(self._trials, kind_of(plan).fewest_rounds),
        )
        return replace(plan, schedule=schedule, timeout_s=self._timeout_s)

    def _prepare(self, placed: tuple[Evaluation, _Lane]) -> None:
        with self._noting_failure(*placed):
            placed[0].prepare()

    def _measure(
        self, evaluation: Evaluation, lane: _Lane, best: float | None, sets_unit: bool = False
    ) -> None:
        if not evaluation.is_runnable:
            return
        with self._noting_failure(evaluation, lane):
            self._answers.before_timing(evaluation.job)
            evaluation.time(self._metric, self._trials, best)
            if sets_unit:
                self._metric = self._metric.in_unit_of(evaluation.samples.launches)
            evaluation.parity = self._answers.check(evaluation.job)
            evaluation.read(self._metric, self._default.samples if self._default else None)

    @contextlib.contextmanager
    def _noting_failure(self, evaluation: Evaluation, lane: _Lane) -> Iterator[None]:
        try:
            yield
        except (StorageError, ReferenceFailedError):  # no other configuration would fare better
            raise
        except CsperfError as failure:
            evaluation.failure = failure
            # A worker that hangs would slow the next trials, and a bad kernel may have damaged it.
            if evaluation.has_launched or not isinstance(failure, BuildError | LaunchError):
                lane.worker.close()
            evaluation.job.resources.close()

    def _close(self, evaluation: Evaluation) -> None:
        self._open.remove(evaluation)
        evaluation.job.resources.close()
        evaluation.job.folder.discard()

    def _end_search(self) -> None:
        """Nothing of it may still run, or hold a device's memory, during the final rounds."""
        with interrupts.held():
            for evaluation in self._open[::-1]:
                self._close(evaluation)
            for lane in self._lanes:
                lane.worker.close()
                lane.launchers.close()
            self._threads.shutdown()
            self._answers.restore_files()


def _batch_size(job: TuningJob) -> int:
    """A ready command has nothing to build, and another package's backend may not suit threads."""
    backend = registry.loaded(job.typical.backend)
    if not (job.typical.sources and backend and third_party.is_built_in(backend)):
        return 1
    usual = min(len(os.sched_getaffinity(0)), table.MOST_SEARCH_JOBS)
    return job.request.values[table.JOBS] or usual


def _timeout_after(default: Evaluation) -> float:
    if not default.is_runnable:
        return _TIMEOUT_WITHOUT_A_DEFAULT_S
    longest_s = max(launch.wall_time_ms for launch in default.samples.launches) / 1e3
    limits = longest_s * _TIMES_THE_LAUNCH, default.preparation_s * _TIMES_THE_PREPARATION
    return float(round(max(_SHORTEST_TIMEOUT_S, *limits)))
