"""Builds every variant, then measures them in shuffled rounds."""

import contextlib
import os
from collections.abc import Sequence

from csperf.engine.target import Target
from csperf.engine.verdict_rule import VerdictRule
from csperf.model.errors import CsperfError
from csperf.system import interrupts
from csperf.targets.check_files import CheckedFiles
from csperf.workflows.compare.matrix import VariantPair
from csperf.workflows.expecting import wrong_answer
from csperf.workflows.measurement import Measurement
from csperf.workflows.measuring import measure


def race(
    measurements: Sequence[Measurement], matches: Sequence[VariantPair], rule: VerdictRule
) -> None:
    """A variant that fails drops out, and the rest go on while any match is left to decide."""
    files = CheckedFiles()
    for measurement in measurements:
        if measurement.job.output.answers:
            measurement.job.output.answers.share_files(files)
    try:
        _race(measurements, matches, rule)
    finally:
        with interrupts.held():
            _restore(files, measurements[0])
            for measurement in measurements:
                if measurement.samples.launches and not measurement.failure:
                    measurement.failure = wrong_answer(measurement.job)


def _restore(files: CheckedFiles, baseline: Measurement) -> None:
    try:
        files.close()
    except CsperfError as error:
        baseline.job.warn("check_file_not_restored", f"csperf {error}.")


def _race(
    measurements: Sequence[Measurement], matches: Sequence[VariantPair], rule: VerdictRule
) -> None:
    def is_worthwhile() -> bool:
        pairs = ((measurements[match.baseline], measurements[match.candidate]) for match in matches)
        return any(not (first.failure or second.failure) for first, second in pairs)

    runners: list[tuple[Measurement, Target]] = []
    for measurement in measurements:
        try:
            if is_worthwhile() and (target := measurement.prepare()):
                runners.append((measurement, target))
        except CsperfError as failure:
            measurement.failure = failure
    if not is_worthwhile():
        return
    _share_identical_programs([measurement for measurement, _ in runners])

    def drop_out(position: int, failure: CsperfError) -> bool:
        runners[position][0].failure = failure
        return is_worthwhile()

    running, targets = zip(*runners, strict=True)
    measure(running, targets, rule, rule.fewest_rounds, drop_out)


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
