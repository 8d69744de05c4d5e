"""The figures of a saved run that an export may give."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean, median

from csperf.analysis.samples import metric_interval, sample_deviation
from csperf.model.metrics import (
    DEVICE_TIME,
    HOST_TIME,
    PEAK_MEMORY,
    Metric,
    metric_for,
    self_reported,
)
from csperf.model.plan import MetricChoice
from csperf.model.units import base_unit, usual_spelling
from csperf.store.saved import SavedRun


@dataclass(frozen=True, kw_only=True)
class MetricFigures:
    """Of one metric. What another tool's file lacks is None, but never both median and mean.

    `is_complete` is false if only some trials printed it.
    """

    metric: Metric
    count: int | None
    median: float | None
    interval: tuple[float, float] | None = None
    mean: float | None
    stdev: float | None
    least: float | None
    most: float | None
    is_complete: bool = True

    @property
    def typical(self) -> float:
        value = self.mean if self.median is None else self.median
        assert value is not None
        return value


def figures_of(saved: SavedRun, in_fixed_units: bool = False) -> Iterator[MetricFigures]:
    """A tool that tracks a number over time needs it `in_fixed_units`, whatever was printed."""
    if saved.imported and (of_host := saved.imported.aggregates):
        reported = saved.imported.reported_aggregates.items()
        times = [(self_reported(name).in_unit("ms"), given) for name, given in reported]
        for metric, given in ((HOST_TIME, of_host), *times):
            yield MetricFigures(
                metric=metric,
                count=given.count,
                median=given.median_ms,
                mean=given.mean_ms,
                stdev=given.stdev_ms,
                least=given.min_ms,
                most=given.max_ms,
            )
        return
    launches = saved.run.launches
    chosen = (_chosen(saved, choice, in_fixed_units) for choice in saved.run.plan.metrics)
    for metric in {m.name: m for m in (HOST_TIME, DEVICE_TIME, PEAK_MEMORY, *chosen)}.values():
        values = metric.series(launches)
        if values and (metric.clock != "device" or saved.summary.device):
            yield MetricFigures(
                metric=metric,
                count=len(values),
                median=median(values),
                interval=metric_interval(metric, launches),
                mean=fmean(values),
                stdev=sample_deviation(values),
                least=min(values),
                most=max(values),
                is_complete=not metric.self_reported
                or len(values) == len(HOST_TIME.series(launches)),
            )


def _chosen(saved: SavedRun, choice: MetricChoice, in_fixed_units: bool) -> Metric:
    metric = metric_for(choice).in_unit_of(saved.run.launches)
    if not (in_fixed_units and choice.pattern and metric.unit):
        return metric
    # A pattern that ends in the unit matches no other.
    ending = re.sub(r"\\[sb]|[ *+$\\]", "", choice.pattern.rpartition(")")[2])
    return (
        metric if usual_spelling(ending) == metric.unit else metric.in_unit(base_unit(metric.unit))
    )


def status_of(saved: SavedRun) -> str:
    """A different answer that is no error, as along a sweep of sizes, leaves the times good."""
    return "invalid" if saved.exclusion and saved.exclusion.is_invalid else saved.run.status


def status_note(saved: SavedRun) -> str | None:
    """Why its status is not `ok`, or that it gave a different answer."""
    notice = saved.exclusion or saved.run.error
    return notice.message.partition("\n")[0] if notice else None
