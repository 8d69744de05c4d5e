"""Judges each pair of a comparison's measured variants."""

import functools
import os
from collections.abc import Sequence
from dataclasses import replace

from csperf.analysis.benchmarks import benchmark_parity, by_benchmark
from csperf.analysis.layout_answers import layout_parity
from csperf.analysis.own_paths import own_paths
from csperf.analysis.paired_test import PairedTest, VariantSamples, judge_together
from csperf.analysis.parity import enforced, output_parity
from csperf.analysis.reference_parity import reference_parity
from csperf.analysis.shared_core import for_placement
from csperf.analysis.sweep import crossovers
from csperf.analysis.variant_samples import fills_fixed_time, unexpected_answer
from csperf.model.comparison import Pair, Parity, Sweep, SweepPoint
from csperf.model.criteria import Criteria, OutputRules
from csperf.model.errors import CsperfError, WrongAnswerError
from csperf.model.metrics import Metric, metrics_to_judge
from csperf.model.placement import PlacementChoice
from csperf.system.output_spool import OutputSpool
from csperf.targets.job import Job
from csperf.workflows.compare.function_answers import FunctionAnswers
from csperf.workflows.compare.matrix import VariantMatrix, VariantPair
from csperf.workflows.run.measurement import Measurement


class ComparisonEvaluator:
    def __init__(
        self,
        matrix: VariantMatrix,
        measurements: Sequence[Measurement],
        functions: FunctionAnswers,
        placement: PlacementChoice,
    ) -> None:
        self._placement = placement
        self._functions = functions
        self._matrix = matrix
        self._measurements = measurements
        on_devices = all(measurement.needs_proof for measurement in measurements)
        self._metrics = metrics_to_judge(measurements[0].job.plan.metrics, on_devices)

    @property
    def metrics(self) -> list[Metric]:
        launches = [measurement.samples.launches for measurement in self._measurements]
        return [metric.in_unit_of(*launches) for metric in self._metrics]

    def paired_tests(self) -> list[PairedTest]:
        return [paired_test for _, paired_test in self._paired_tests()]

    def judge(
        self, criteria: Criteria, rules: OutputRules, level: float
    ) -> tuple[tuple[Pair, ...], Sweep | None, tuple[Pair, ...]]:
        """The last are the pairs that only a sweep over threads needs."""
        parities = {
            planned: self._parity(planned, planned.rules_from(rules))
            for planned in self._matrix.all_pairs()
        }
        paired_tests = self._paired_tests()
        judged = judge_together(
            [
                (test, benchmark_parity(test, planned.rules_from(rules)) or parities[planned])
                for planned, test in paired_tests
            ],
            criteria,
            level,
        )
        pairs: dict[VariantPair, list[Pair]] = {planned: [] for planned in parities}
        for (planned, _), pair in zip(paired_tests, judged, strict=True):
            pairs[planned].append(pair)

        def of(wanted: Sequence[VariantPair]) -> tuple[Pair, ...]:
            return tuple(pair for planned in wanted for pair in pairs[planned])

        layout, sweep = self._matrix.sweep, None
        if layout is not None:
            names = [measurement.job.plan.name for measurement in self._measurements]
            points = tuple(
                SweepPoint(value, tuple(names[at] for at in positions), of(layout.pairs(value)))
                for value, positions in layout.points.items()
            )
            found = tuple(crossovers(layout.contenders, points))
            sweep = Sweep(
                axis=layout.axis, contenders=layout.contenders, points=points, crossovers=found
            )
        return of(self._matrix.pairs), sweep, of(self._matrix.scaling_pairs)

    def _paired_tests(self) -> list[tuple[VariantPair, PairedTest]]:
        runs, metrics = list(map(_samples_of, self._measurements)), self.metrics
        tests = (
            (pair, PairedTest(runs[pair.baseline], runs[pair.candidate], m, pair.like_for_like))
            for pair in self._matrix.all_pairs()
            for m in metrics
        )
        placed = ((pair, for_placement(test, self._placement)) for pair, test in tests)
        return [(pair, one) for pair, test in placed for one in by_benchmark(test)]

    def _parity(self, planned: VariantPair, rules: OutputRules) -> Parity:
        both = [self._measurements[at] for at in (planned.baseline, planned.candidate)]
        jobs = [measurement.job for measurement in both]
        first, second = (job.output.answers for job in jobs)
        names, checks = [job.plan.name for job in jobs], (job.findings.answer for job in jobs)
        if parity := reference_parity(names, *checks):
            return enforced(_unless_failed(parity, both), rules, is_same_work=True)
        if rules.check is False or first is None or second is None:
            return Parity(outcome="unchecked", detail="--no-check-output was given")
        if not (planned.compares_answers or rules.check):
            return Parity(outcome="unchecked", detail="they are at different points of the sweep")
        if parity := self._functions.parity(planned):
            return parity
        compare = functools.partial(
            output_parity,
            rules=rules,
            measurements=[choice.pattern for choice in jobs[0].plan.metrics if choice.pattern],
            own_paths=_own_paths(jobs),
            join=OutputSpool().join,
        )
        parity = compare(first.answers, second.answers)
        for measurement, recorder in zip(both, (first, second), strict=True):
            name, launches = measurement.job.plan.name, measurement.samples.launches
            by_layout = layout_parity(name, recorder.answers, launches, compare)
            if by_layout and by_layout.outcome == "mismatch":
                return enforced(by_layout, rules, is_same_work=True)
            if by_layout and parity.outcome == "match":
                parity = by_layout
        return enforced(_unless_failed(parity, both), rules, self._is_same_work(planned))

    def _is_same_work(self, planned: VariantPair) -> bool:
        """Whether only the compiler, the flags, the device or the commit differ."""
        first, second = (self._matrix.variants[at] for at in (planned.baseline, planned.candidate))
        jobs = (self._measurements[at].job for at in (planned.baseline, planned.candidate))
        workloads = {job.plan.workload(job.findings.inputs) for job in jobs}
        return first.work == second.work and (first.base == second.base or len(workloads) == 1)


def _unless_failed(parity: Parity, both: Sequence[Measurement]) -> Parity:
    if parity.outcome != "mismatch" and any(isinstance(it.failure, CsperfError) for it in both):
        return Parity(outcome="unchecked", detail="a variant failed")
    return parity


def _own_paths(jobs: Sequence[Job]) -> list[str]:
    """With --against, each runs in a checkout of its own."""
    paths = [
        path
        for job in jobs
        for path in own_paths(job.plan, job.findings.executable, job.findings.layouts)
    ]
    directories = {job.run_directory for job in jobs}
    directories |= {job.work_dirs.project.top for job in jobs if job.work_dirs.project}
    if len({job.run_directory for job in jobs}) > 1:
        paths += (*directories, *map(os.path.realpath, directories))
    return paths


def _samples_of(measurement: Measurement) -> VariantSamples:
    job = measurement.job
    built = job.plan.program(job.findings.executable)
    samples = VariantSamples(
        job.plan.name,
        measurement.samples.launches,
        measurement.invalid_reason(),
        built,
        job.findings.function,
        job.findings.layouts,
        harness=job.findings.harness,
        project=job.work_dirs.project.record if job.work_dirs.project else None,
        fills_fixed_time=fills_fixed_time(job.plan, job.findings.warnings),
    )
    is_wrong = isinstance(measurement.failure, WrongAnswerError)
    return replace(samples, invalid_reason=unexpected_answer(samples.name)) if is_wrong else samples
