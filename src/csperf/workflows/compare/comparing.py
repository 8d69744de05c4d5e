"""A comparison from its request to its folder."""

import datetime
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import msgspec

from csperf.analysis.benchmarks import unjudged_warnings, with_benchmarks
from csperf.analysis.differences import differences
from csperf.analysis.function_summary import function_pair_warnings
from csperf.analysis.matrix_totals import with_matrix_totals
from csperf.analysis.outcome import exit_code, pair_warnings
from csperf.analysis.placement import with_placement
from csperf.analysis.unjudged import SAMPLES_NOT_STORED, without_verdicts
from csperf.engine.verdict_rule import VerdictRule
from csperf.model.comparison import Comparison, Pair, Variant
from csperf.model.errors import (
    CsperfError,
    Interrupted,
    SkippedError,
    WrongAnswerError,
    worst_exit_code,
)
from csperf.model.metrics import CODE_SIZE, DEVICE_TIME, HOST_TIME, Metric
from csperf.model.plan import Plan
from csperf.model.progress import Display
from csperf.model.record import Notice
from csperf.model.run_record import Run, StopReason
from csperf.model.trace import PROVEN
from csperf.model.version import VERSION
from csperf.store import documents, journal
from csperf.store.folder import Folder, dated_name
from csperf.store.saved import SavedRun
from csperf.system import interrupts
from csperf.system.launcher import Launchers
from csperf.targets.job import Job, WorkDirs
from csperf.targets.kinds import kind_of
from csperf.targets.output_recorder import OutputRecorder
from csperf.workflows.compare.bases import Base
from csperf.workflows.compare.build_only import build_variants
from csperf.workflows.compare.evaluator import ComparisonEvaluator
from csperf.workflows.compare.function_answers import FunctionAnswers
from csperf.workflows.compare.interleaving import measure_variants
from csperf.workflows.compare.layouts import LayoutSchedule
from csperf.workflows.compare.matrix import VariantMatrix, plan_variants
from csperf.workflows.compare.request import Request
from csperf.workflows.compare.variant_trees import place_variants
from csperf.workflows.compare.withholding import concealed_pairs, concealed_sweep
from csperf.workflows.project.checkouts import Checkouts
from csperf.workflows.run.measurement import Failure, Measurement
from csperf.workflows.run.saving import RunWriter, folder_name, write_or_rescue

# Pairing answers these; they would only make a sound verdict look uncertain.
_UNPAIRED_WARNINGS = ("high_spread", "drift", "two_modes")


@dataclass(frozen=True)
class Compared:
    comparison: Comparison
    runs: tuple[SavedRun, ...]
    failures: tuple[Failure, ...]


def compare(
    request: Request,
    artifacts_dir: Path,
    display: Display | None = None,
    bases: Sequence[Base] = (),
    checkouts: Checkouts | None = None,
) -> Compared:
    """Raises only before there is a folder; any later failure is recorded in it.

    Ready `bases` take the place of the request's variants, and ready `checkouts` of its set-up.
    Those also say where the request's paths start.
    """
    with tempfile.TemporaryDirectory(
        prefix="csperf-compare-", ignore_cleanup_errors=True
    ) as scratch:
        directory = checkouts.directory if checkouts else "."
        matrix = plan_variants(request, Path(scratch), bases, directory)
        return compare_planned(request, matrix, artifacts_dir, Path(scratch), display, checkouts)


def compare_planned(
    request: Request,
    matrix: VariantMatrix,
    artifacts_dir: Path,
    scratch: Path,
    display: Display | None = None,
    checkouts: Checkouts | None = None,
    adjust: Callable[[Job], None] = lambda job: None,
) -> Compared:
    """For variants that are planned already. `adjust` gets each job before it is prepared."""
    with interrupts.deferred(), Checkouts() as own:
        comparison = _ComparisonRun(request, matrix, artifacts_dir, display or Display())
        comparison.measure(scratch, checkouts or own, adjust)
        with interrupts.held():
            return comparison.save()


class _ComparisonRun:
    def __init__(
        self, request: Request, matrix: VariantMatrix, parent: Path, display: Display
    ) -> None:
        self._request = request
        self._is_build_only = request.shared.mode == "build"
        self._matrix = matrix
        self._display = display
        self._started = datetime.datetime.now(datetime.UTC)
        first = matrix.secrets.in_plan(matrix.variants[0].plan)
        leading = (first.sources or first.arguments[0].split() or ["compare"])[0]
        self._name = matrix.secrets.in_command(
            request.name or Path(kind_of(first).label(leading)).stem
        )
        self._folder_name = dated_name(self._name, "compare", self._started)
        self._folder = Folder(parent, self._folder_name)
        self._launchers = Launchers()
        self._measurements: list[Measurement] = []
        self._failure: Failure | None = None
        self._explainer = None
        if request.criteria.explain:
            from csperf.workflows.compare.explaining import Explainer  # slow to load

            self._explainer = Explainer(self._pairs_so_far)

    def measure(self, scratch: Path, checkouts: Checkouts, adjust: Callable[[Job], None]) -> None:
        request, variants = self._request, self._matrix.variants
        placed = [(variant.plan, WorkDirs()) for variant in variants]
        try:
            self._display.stage("Setting up")
            placed = place_variants(variants, request.against, checkouts, self._folder.absolute)
        except (CsperfError, Interrupted) as failure:
            self._failure = failure
        self._measurements = [self._measurement(plan, work_dirs) for plan, work_dirs in placed]
        _share_references([measurement.job for measurement in self._measurements])
        for measurement in self._measurements:
            adjust(measurement.job)
        self._start_journal()
        functions = FunctionAnswers(self._matrix, self._measurements, request.output_rules)
        placement = request.criteria.placement
        self._evaluator = ComparisonEvaluator(
            self._matrix, self._measurements, functions, placement
        )
        repeat = self._request.shared.schedule.repeat
        self._rule = VerdictRule(
            self._evaluator.paired_tests, request.criteria, repeat, request.is_answered
        )
        try:
            if self._failure is None and self._is_build_only:
                build_variants(self._measurements)
            elif self._failure is None:
                layouts = LayoutSchedule(
                    self._evaluator.paired_tests, request.criteria, request.shared.seed
                )
                measure_variants(
                    self._measurements,
                    self._matrix.all_pairs(),
                    self._rule,
                    functions,
                    placement,
                    layouts,
                    self._explainer.sample if self._explainer else None,
                )
        except Interrupted as interruption:
            self._failure = interruption
        finally:
            for measurement in reversed(self._measurements):
                measurement.job.resources.close()
            self._launchers.close()

    def save(self) -> Compared:
        self._display.stage("Saving")
        failures = [_named(m, m.failure) for m in self._measurements if m.failure]
        for measurement in self._measurements:
            is_done = self._is_build_only or measurement.samples.trials
            if not measurement.failure and (self._failure or not is_done):
                measurement.failure = self._failure or SkippedError(
                    "not measured, as nothing was left to compare it with"
                )
        failures = [*filter(None, [self._failure]), *failures]
        writers = list(map(RunWriter, self._measurements))
        comparison = self._comparison([writer.saved() for writer in writers], failures)

        def write() -> None:
            """The verdict goes last, so that it is never stored without its samples."""
            for writer in writers:
                writer.write()
            stored = _with_folders(comparison, writers)
            self._folder.write("comparison.json", documents.encode(stored))
            self._folder.seal(self._folder_name, scratch=journal.FILES)

        is_stored, error = write_or_rescue(self._folder, write)
        shown = msgspec.structs.replace(
            _with_folders(comparison, writers), folder=str(self._folder.path)
        )
        if error is not None:
            failures.append(error)
            shown = msgspec.structs.replace(
                shown if is_stored else without_verdicts(shown, SAMPLES_NOT_STORED),
                exit_code=worst_exit_code([shown.exit_code, error.exit_code]),
                error=shown.error or Notice(error.code, str(error)),
            )
        return Compared(shown, tuple(writer.saved() for writer in writers), tuple(failures))

    def _pairs_so_far(self) -> list[Pair]:
        criteria, rules = self._request.criteria, self._request.output_rules
        pairs, sweep, _ = self._evaluator.judge(criteria, rules, self._ending()[2])
        return [
            *pairs,
            *(pair for it in (sweep.points if sweep else ()) for pair in it.comparisons),
        ]

    def _ending(self) -> tuple[int, StopReason | None, float]:
        """The rounds, why they ended, and the level that this leaves to each interval."""
        rounds = max(len(measurement.samples.trials) for measurement in self._measurements)
        finished = [
            m.method for m in self._measurements if m.method and len(m.samples.trials) == rounds
        ]
        stop_reason = finished[0].stop_reason if finished else None
        return rounds, stop_reason, self._rule.level(rounds, stop_reason)

    def _start_journal(self) -> None:
        for measurement in self._measurements:
            measurement.note_run()
        request, variants = self._request, self._matrix.variants
        outline = journal.Outline(
            tool_version=VERSION,
            name=self._name,
            started_utc=self._started.isoformat(),
            seed=request.shared.seed,
            criteria=request.criteria,
            output_rules=request.output_rules,
            axes={variant.plan.name: variant.axes for variant in variants},
            matches=tuple(
                (variants[pair.baseline].plan.name, variants[pair.candidate].plan.name)
                for pair in self._matrix.pairs
            ),
        )
        journal.write_outline(self._folder, outline)

    def _measurement(self, plan: Plan, work_dirs: WorkDirs) -> Measurement:
        folder = self._folder.inner(folder_name(plan, 0, self._started))
        measurement = Measurement(
            plan,
            folder,
            self._display,
            self._started,
            work_dirs,
            self._launchers,
            self._matrix.secrets,
        )
        job, rules = measurement.job, self._request.output_rules
        if rules.check is not False:
            job.output.answers = OutputRecorder(folder, job.run_directory, rules.files)
            job.output.has_tolerances = rules.has_tolerances
        return measurement

    def _comparison(self, runs: Sequence[SavedRun], failures: Sequence[Failure]) -> Comparison:
        request = self._request
        rounds, stop_reason, level = self._ending()
        pairs, sweep, scaled = self._evaluator.judge(request.criteria, request.output_rules, level)
        comparison = Comparison(
            schema_version=1,
            tool_version=VERSION,
            name=self._name,
            started_utc=self._started.isoformat(),
            exit_code=0,
            error=Notice(failures[0].code, str(failures[0])) if failures else None,
            seed=request.shared.seed,
            criteria=request.criteria,
            output_rules=request.output_rules,
            rounds=rounds,
            stop_reason=stop_reason,
            level=level,
            variants=tuple(
                variant_of(saved, self._evaluator.metrics, None, variant.axes)
                for saved, variant in zip(runs, self._matrix.variants, strict=True)
            ),
            comparisons=concealed_pairs(pairs, self._matrix.secrets),
            sweep=sweep and concealed_sweep(sweep, self._matrix.secrets),
            differences=tuple(differences(runs[0].run, runs[1].run, together=True))
            if len(runs) == 2
            else (),
            warnings=(),
            build_only=self._is_build_only,
            by=self._matrix.by,
            changes=tuple(self._matrix.changes),
            scaling=self._matrix.scaling_of(concealed_pairs(scaled, self._matrix.secrets)),
        )
        comparison = with_matrix_totals(comparison, [saved.run for saved in runs])
        comparison = with_benchmarks(comparison, {saved.name: saved.run for saved in runs})
        if self._explainer:
            comparison = self._explainer.explained(comparison, self._measurements)
        every = comparison.all_pairs()
        of_verdicts = () if self._is_build_only else (exit_code(every, request.criteria),)
        return msgspec.structs.replace(
            with_placement(comparison, [saved.run for saved in runs]),
            exit_code=worst_exit_code([*(f.exit_code for f in failures), *of_verdicts]),
            warnings=(
                *pair_warnings(every, request.criteria, request.output_rules),
                *unjudged_warnings(comparison.unjudged_benchmarks),
                *variant_warnings(
                    [saved.run for saved in runs], is_fixed=request.criteria.max_rounds is None
                ),
            ),
        )


def _share_references(jobs: Sequence[Job]) -> None:
    if any(job.plan.reference for job in jobs):
        from csperf.targets.kernel.expected import ExpectedAnswers  # only kernels need it

        expected = ExpectedAnswers()
        for job in jobs:
            job.output.expected_answers = expected


def _with_folders(comparison: Comparison, writers: Sequence[RunWriter]) -> Comparison:
    folders = (writer.saved().folder for writer in writers)
    variants = (
        msgspec.structs.replace(variant, folder=folder.name if folder else None)
        for variant, folder in zip(comparison.variants, folders, strict=True)
    )
    return msgspec.structs.replace(comparison, variants=tuple(variants))


def variant_of(
    saved: SavedRun, metrics: Sequence[Metric], folder: str | None, axes: dict[str, str]
) -> Variant:
    run = saved.run
    shown = (
        m
        for m in (*metrics, HOST_TIME, DEVICE_TIME)
        if m.clock != "device" or run.proof.outcome in PROVEN
    )
    series = {metric.name: metric.series(run.launches) for metric in shown}
    if run.status == "built" and run.executable and run.executable.code_size:
        series[CODE_SIZE.name] = [run.executable.code_size.total_bytes]
    return Variant(
        name=run.plan.name,
        folder=folder,
        backend=run.plan.backend,
        status=run.status,
        proof=run.proof.outcome,
        axes=axes,
        medians={name: float(median(values)) for name, values in series.items() if values},
        error=run.error,
        first_call_ms=saved.summary.first_ms if run.function else None,
        cache=called.cache if (called := run.function or run.plan.kernel) else None,
        kernels=run.build.kernel_figures() if run.build else (),
        throughput=saved.summary.throughput,
    )


def _named(measurement: Measurement, failure: Failure) -> Failure:
    named = CsperfError(f"{measurement.job.plan.name}: {failure}")
    named.code = failure.code
    if isinstance(failure, WrongAnswerError):
        named.exit_code = failure.exit_code
    return named


def variant_warnings(runs: Sequence[Run], is_fixed: bool) -> Iterator[Notice]:
    seen = {*_UNPAIRED_WARNINGS, *(() if is_fixed else ("out_of_time",))}
    for run in runs:
        for warning in run.warnings:
            if warning.code not in seen:
                seen.add(warning.code)
                yield Notice(warning.code, f"{run.plan.name}: {warning.message}")
    yield from function_pair_warnings(runs)
    if len({run.plan.kernel is None for run in runs}) > 1:
        yield Notice(
            "unlike_host_times",
            "A kernel file's host time is one launch, and a program's is its whole process, so "
            "their ratio is not end to end. Give the kernel a host program.",
        )
