"""Evaluates configurations on one machine of several, so that their times can be ranked as one."""

import os
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from csperf.analysis.tuning_search import search_values
from csperf.model.errors import CsperfError
from csperf.model.record import Record
from csperf.model.tuning import Axes, Configuration, Tuning
from csperf.workflows.tune.local_bench import DefaultResult, LocalBench
from csperf.workflows.tune.procedure import Finals


class Control(Record, frozen=True):
    """The configuration that every machine measures, and its value in the search."""

    axes: Axes
    value: float


def control_of(configurations: Sequence[Configuration]) -> Control | None:
    """The first that worked, which is the default unless that failed."""
    pairs = zip(configurations, search_values(configurations), strict=True)
    return next((Control(one.axes, value) for one, value in pairs if value), None)


class NodeBench:
    """With no `control`, the first configuration that works here becomes it."""

    def __init__(self, bench: LocalBench, control: Control | None, slurm_job: str | None) -> None:
        self._bench, self._control, self._slurm_job = bench, control, slurm_job
        self._control_median: float | None = None
        self.batch_size = bench.batch_size

    def evaluate_default(self, unit: str | None = None) -> DefaultResult:
        found = self._bench.evaluate_default(unit)
        default = found.configuration
        if self._control is None or self._control.axes == default.axes:
            self._control_median = default.median
        return found._replace(configuration=self._placed(default))

    def evaluate(self, batch: Sequence[Axes], best: float | None) -> Iterator[Configuration]:
        control = self._control
        if control and self._control_median is None:
            (measured,) = self._bench.evaluate([control.axes], None)
            if not measured.median:
                cause = measured.error.message if measured.error else "it gave no value"
                raise CsperfError(f"a configuration that worked before fails here: {cause}")
            self._control_median = measured.median
        # What is clearly slow depends on how fast this machine is.
        scale = self._control_median / control.value if control and self._control_median else None
        for done in self._bench.evaluate(batch, best * scale if best and scale else None):
            self._control_median = self._control_median or done.median
            yield self._placed(done)

    def finals(self, tuning: Tuning) -> Finals:
        return self._bench.finals(tuning)

    def _placed(self, done: Configuration) -> Configuration:
        return replace(
            done,
            node=os.uname().nodename,
            slurm_job=self._slurm_job,
            control_median=self._control_median,
        )
