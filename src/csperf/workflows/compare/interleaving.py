"""Builds every variant, then measures them in shuffled rounds."""

import contextlib
import os
from collections.abc import Callable, Sequence

from csperf.engine.target import Target
from csperf.engine.verdict_rule import VerdictRule
from csperf.model.errors import CsperfError
from csperf.model.placement import PlacementChoice
from csperf.system import interrupts
from csperf.targets.check_files import CheckedFiles
from csperf.targets.kinds import kind_of
from csperf.workflows.compare.function_answers import FunctionAnswers
from csperf.workflows.compare.layouts import LayoutSchedule
from csperf.workflows.compare.matrix import VariantPair
from csperf.workflows.compare.placement import placer_of
from csperf.workflows.run.expecting import wrong_answer
from csperf.workflows.run.measurement import Measurement
from csperf.workflows.run.measuring import measure

# It gets the variants after the last round, while they can still be launched.
AfterRounds = Callable[[Sequence[tuple[Measurement, Target]]], None]


def measure_variants(
    measurements: Sequence[Measurement],
    pairs: Sequence[VariantPair],
    rule: VerdictRule,
    functions: FunctionAnswers,
    placement: PlacementChoice,
    layouts: LayoutSchedule,
    after_rounds: AfterRounds | None = None,
) -> None:
    """A variant that fails drops out, and the rest go on while any pair is left to decide."""
    files = CheckedFiles()
    for measurement in measurements:
        if measurement.job.output.answers:
            measurement.job.output.answers.share_files(files)
    try:
        _prepare_and_measure(measurements, pairs, rule, functions, placement, layouts, after_rounds)
    finally:
        with interrupts.held():
            layouts.note_failures()
            _restore(files, measurements[0])
            for measurement in measurements:
                if measurement.samples.launches and not measurement.failure:
                    measurement.failure = wrong_answer(measurement.job)


def _restore(files: CheckedFiles, baseline: Measurement) -> None:
    try:
        files.close()
    except CsperfError as error:
        baseline.job.warn("check_file_not_restored", f"csperf {error}.")


def _prepare_and_measure(
    measurements: Sequence[Measurement],
    pairs: Sequence[VariantPair],
    rule: VerdictRule,
    functions: FunctionAnswers,
    placement: PlacementChoice,
    layouts: LayoutSchedule,
    after_rounds: AfterRounds | None,
) -> None:
    def has_pair_left() -> bool:
        both = ((measurements[pair.baseline], measurements[pair.candidate]) for pair in pairs)
        return any(not (first.failure or second.failure) for first, second in both)

    prepared: list[tuple[Measurement, Target]] = []
    for measurement in measurements:
        try:
            if has_pair_left() and (target := measurement.prepare()):
                prepared.append((measurement, target))
        except CsperfError as failure:
            measurement.failure = failure
    if not has_pair_left():
        return
    running, targets = zip(*prepared, strict=True)
    jobs = [measurement.job for measurement in running]
    kinds = dict.fromkeys(kind_of(job.plan) for job in jobs)
    try:
        for kind in kinds:
            kind.check_together(jobs)
        placer = placer_of(placement, running, targets)
    except CsperfError as failure:
        prepared[0][0].failure = failure
        return
    _share_identical_programs([measurement for measurement, _ in prepared])
    layouts.begin(prepared)

    def drop_out(position: int, failure: CsperfError) -> bool:
        prepared[position][0].failure = failure
        return has_pair_left()

    fewest_rounds = max(
        rule.fewest_rounds, layouts.fewest_rounds, *(k.fewest_rounds for k in kinds)
    )
    functions.begin()
    measure(running, targets, rule, fewest_rounds, drop_out, placer, layouts.before_round)
    functions.finish()
    if after_rounds:
        after_rounds(prepared)


def _share_identical_programs(measurements: Sequence[Measurement]) -> None:
    """Two copies lie in different pages of memory, and that alone can make one faster."""
    originals: dict[str, str] = {}
    for job in (measurement.job for measurement in measurements):
        if job.findings.build and job.findings.executable and job.findings.executable.sha256:
            (path,) = job.resolve([job.findings.executable.path])
            if (original := originals.setdefault(job.findings.executable.sha256, path)) != path:
                with contextlib.suppress(OSError):  # not every file system has links
                    os.link(original, f"{path}.link")
                    os.replace(f"{path}.link", path)
