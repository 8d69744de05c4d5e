"""Measures the races that the search asks for, each as a comparison of its own."""

import dataclasses
import functools
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from csperf.analysis.alpha_spending import AlphaSpending
from csperf.analysis.bisection.races import race_of
from csperf.analysis.bisection.search import RaceRequest
from csperf.analysis.bisection.stopping import is_step_decided
from csperf.model.benchmark_filter import for_one_benchmark
from csperf.model.bisection import Race, short
from csperf.model.criteria import Criteria
from csperf.model.errors import Interrupted, StorageError
from csperf.model.plan import Plan
from csperf.model.progress import Display
from csperf.options import table
from csperf.options.errors import OptionError
from csperf.workflows.bisect.planning import BisectJob
from csperf.workflows.compare.comparing import compare_planned
from csperf.workflows.compare.matrix import PlannedVariant, VariantMatrix, VariantPair
from csperf.workflows.project.checkouts import Checkouts, at_commit
from csperf.workflows.saved.loading import load

# With no --timeout, a probed commit is taken to hang after the longer of these two.
_SHORTEST_TIMEOUT_S, _TIMES_THE_LAUNCH = 60.0, 20


class Racer:
    """Each commit is checked out and built once. The comparisons go to `folder`."""

    def __init__(
        self, job: BisectJob, checkouts: Checkouts, folder: Path, scratch: Path, display: Display
    ) -> None:
        self._job, self._checkouts, self._display = job, checkouts, display
        self._folder, self._scratch = folder, scratch
        self._step_timeout_s = job.plan.timeout_s

    def race(self, request: RaceRequest, earlier: Sequence[Race]) -> Race:
        job, criteria = self._job, self._criteria(request)
        plan = self._plan(request, criteria, earlier)
        variants = [
            PlannedVariant(
                replace(at_commit(plan, commit), name=short(commit), seed=seed), 0, {}, (), None
            )
            for seed, commit in enumerate(request.commits, plan.seed)
        ]
        pairs = [VariantPair(*two) for two in itertools.pairwise(range(len(variants)))]
        shared = replace(job.compared.shared, schedule=plan.schedule, seed=plan.seed)
        name = f"{len(earlier) + 1:02}-{request.stage}"
        is_answered = functools.partial(is_step_decided, request.gap) if request.gap else None
        compared = compare_planned(
            dataclasses.replace(
                job.compared, shared=shared, criteria=criteria, name=name, is_answered=is_answered
            ),
            VariantMatrix(variants, pairs, None, job.secrets),
            self._folder,
            self._scratch,
            self._display,
            self._checkouts,
        )
        for failure in compared.failures:
            if isinstance(failure, Interrupted | StorageError):
                raise failure
        folder = os.path.basename(compared.comparison.folder or "")
        race = race_of(request.stage, request.commits, folder, compared.comparison)
        if race.error and request.stage == "step":
            self._checkouts.discard(request.commits[1])
        is_timed_whole = not (race.error or race.comparisons[0].benchmark)
        if job.values[table.BENCHMARK] and is_timed_whole:
            raise OptionError(
                "{benchmark} is for a Google Benchmark program, and this was not recognised as "
                "one; leave it out, or add {harness} google-benchmark"
            )
        return race

    def _criteria(self, request: RaceRequest) -> Criteria:
        given = self._job.compared.criteria
        rounds = given.max_rounds and given.max_rounds * self._allowance(request)
        if rounds and request.most_rounds:
            layouts = 1 if given.layouts == "auto" else given.layouts
            rounds = min(rounds, max(request.most_rounds, layouts))
        rounds = rounds and _enough_for_an_interval(rounds, request)
        return replace(
            given,
            threshold=request.threshold,
            confidence=request.confidence,
            max_rounds=rounds,
            strict=False,
            explain=request.stage == "confirmation" and not self._job.values[table.NO_EXPLAIN],
        )

    def _plan(self, request: RaceRequest, criteria: Criteria, earlier: Sequence[Race]) -> Plan:
        job, plan = self._job, self._job.plan
        rounds = criteria.max_rounds or _enough_for_an_interval(plan.schedule.repeat, request)
        schedule = replace(plan.schedule, repeat=rounds)
        if schedule.max_time_s:
            schedule = replace(schedule, max_time_s=schedule.max_time_s * self._allowance(request))
        if request.stage == "step":
            plan = replace(plan, timeout_s=self._timeout_s(earlier[0]))
            if job.values[table.WARMUP] is None:
                schedule = replace(schedule, warmup=table.DEFAULT_STEP_WARMUP)
        # A commit in between may have benchmarks that the ends lack.
        benchmark = earlier[0].comparisons[0].benchmark if earlier else job.values[table.BENCHMARK]
        if benchmark:
            plan = for_one_benchmark(plan, benchmark)
        # New seeds, so that a confirmation shares no layout or padding with the steps.
        return replace(plan, schedule=schedule, seed=plan.seed + 100 * len(earlier))

    def _allowance(self, request: RaceRequest) -> int:
        """All the steps are in vain if the confirmation, which is stricter, runs out of rounds."""
        values = self._job.values
        has_limits = values[table.MAX_ROUNDS] or values[table.MAX_TIME]
        return 2 if request.stage == "confirmation" and not has_limits else 1

    def _timeout_s(self, ends: Race) -> float:
        if self._step_timeout_s is None:
            summaries = (saved.summary for saved in load(self._folder / ends.folder).runs)
            longest_ms = max(max(it.max_ms or 0, it.first_ms or 0) for it in summaries)
            self._step_timeout_s = max(_SHORTEST_TIMEOUT_S, _TIMES_THE_LAUNCH * longest_ms / 1e3)
        return self._step_timeout_s


def _enough_for_an_interval(rounds: int, request: RaceRequest) -> int:
    """A confirmation is stricter than the ends, so the rounds that did for those may be too few."""
    if request.stage != "confirmation":
        return rounds
    return max(rounds, AlphaSpending(1 - request.confidence, None).fewest_rounds)
