"""One configuration's life in the search: it is prepared, timed, checked and written down."""

import datetime
import shlex
import time
from statistics import median

from msgspec.structs import replace

from csperf.analysis.paired_test import PairedTest, VariantSamples
from csperf.build.recipe import LOG
from csperf.engine.loop import Engine
from csperf.engine.rules import warmup_rule
from csperf.engine.target import Target
from csperf.model.benchmark_filter import filter_argument
from csperf.model.comparison import Parity
from csperf.model.errors import (
    BuildError,
    CsperfError,
    NoMetricError,
    TimeLimitError,
    UnprovenError,
    UsageError,
    WrongAnswerError,
)
from csperf.model.metrics import Metric
from csperf.model.plan import Plan
from csperf.model.progress import Display
from csperf.model.record import Notice
from csperf.model.secrets import Secrets
from csperf.model.tuning import Axes, Configuration, ConfigurationStatus
from csperf.store.folder import Folder
from csperf.system.launcher import Launchers
from csperf.targets.job import WorkDirs
from csperf.workflows.run.measurement import Measurement
from csperf.workflows.tune.giving_up import GiveUpRule

_STATUS_OF_FAILURE: dict[type[CsperfError], ConfigurationStatus] = {
    BuildError: "build_failed",
    TimeLimitError: "timeout",
    WrongAnswerError: "wrong_answer",
}


def failed(axes: Axes, failure: CsperfError, secrets: Secrets) -> Configuration:
    # The search keeps no configuration's folder.
    message = str(failure).replace(LOG, "the log of `csperf run --build-only` with its flags")
    return Configuration(
        axes=axes,
        status=_STATUS_OF_FAILURE.get(type(failure), "failed"),
        output_parity="mismatch" if isinstance(failure, WrongAnswerError) else "unchecked",
        error=Notice(failure.code, secrets.in_message(message)),
    )


class Evaluation:
    """Its steps raise the configuration's failure, which the caller puts in `failure`."""

    def __init__(
        self,
        axes: Axes,
        plan: Plan,
        folder: Folder,
        work_dirs: WorkDirs,
        launchers: Launchers,
        secrets: Secrets,
        keeps_evidence: bool,
    ) -> None:
        now = datetime.datetime.now(datetime.UTC)
        self.axes = axes
        self._measurement = Measurement(
            plan, folder, Display(), now, work_dirs, launchers, secrets, keeps_evidence
        )
        self.job = self._measurement.job
        self.failure: CsperfError | None = None
        self.parity = Parity(outcome="unchecked")
        self.has_launched = self._gave_up = False
        self.preparation_s = 0.0
        self._target: Target | None = None
        self._values: list[float] = []

    @property
    def samples(self) -> VariantSamples:
        measurement = self._measurement
        name, launches = self.job.plan.name, measurement.samples.launches
        return VariantSamples(name, launches, measurement.invalid_reason())

    @property
    def is_runnable(self) -> bool:
        return self._target is not None and self.failure is None

    def prepare(self) -> None:
        """Several may do this at once, but never while one is timed."""
        began, job = time.monotonic(), self.job
        self._target = self._measurement.prepare()
        if (harness := job.findings.harness) and len(harness.benchmarks) > 1:
            raise UsageError(
                f"the program has {len(harness.benchmarks):,} benchmarks, and a search needs one "
                "objective; choose one, as with -- "
                + shlex.quote(filter_argument(harness.benchmarks[0].name))
            )
        # A driver may finish its compiling only in the first launch.
        if self._target and job.findings.kernel and job.plan.prepare is None:
            self.has_launched = True
            list(self._target.sample("warmup"))
        self.preparation_s = time.monotonic() - began

    def time(self, metric: Metric, trials: int, best: float | None) -> None:
        assert self._target is not None
        plan, self.has_launched = self.job.plan, True
        rule = GiveUpRule(
            lambda: metric.series(self._measurement.samples.launches),
            trials,
            best,
            metric.lower_is_better,
        )
        engine = Engine([self._target], warmup_rule(plan.schedule), rule, seed=plan.seed)
        self._measurement.samples = engine.samples[0]
        engine.run()
        self._gave_up = rule.gave_up

    def read(self, metric: Metric, default: VariantSamples | None) -> None:
        """Takes its values, if a comparison would accept them."""
        own = self.samples
        if reason := PairedTest(default or own, own, metric).invalid_reason():
            if reason[0] == "unproven":
                raise UnprovenError(f"{reason[1]}; `csperf run` with its flags says more")
            raise NoMetricError(f"{reason[1]}; check --metric")
        self._values = metric.series(own.launches)

    def record(self) -> Configuration:
        build = self.job.findings.build
        if self.failure:
            found = failed(self.axes, self.failure, self.job.folder.secrets)
        else:
            found = Configuration(
                axes=self.axes,
                status="ok" if self._values else "built",
                median=float(median(self._values)) if self._values else None,
                samples=tuple(map(float, self._values)),
                stopped_early=self._gave_up,
                output_parity=self.parity.outcome,
            )
        if build is None:
            return found
        return replace(found, compile_time_ms=build.compile_time_ms, kernels=build.kernel_figures())
