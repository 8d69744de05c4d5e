"""Derives timing_summary.json from run.json."""

from collections.abc import Iterator, Sequence
from statistics import fmean, median

from csperf.analysis.device_summary import summarise_device
from csperf.analysis.function_summary import summarise_function, unmeasured_of_function
from csperf.analysis.gpu_state import gpu_state, sensor_gaps
from csperf.analysis.phase_summary import summarise_phases
from csperf.analysis.samples import FEWEST_FOR_INTERVAL, metric_interval, sample_deviation
from csperf.model.metrics import (
    COUNTERS,
    CPU_ENERGY,
    CPU_TIME,
    HOST_TIME,
    PEAK_MEMORY,
    USUAL_COUNTERS,
    Metric,
    metric_for,
    of_benchmark,
    self_reported,
)
from csperf.model.record import Unmeasured
from csperf.model.run_record import Run
from csperf.model.summary import (
    BenchmarkSummary,
    DeviceSummary,
    MetricSummary,
    SelfReported,
    TimingSummary,
)
from csperf.model.throughput import Throughput
from csperf.model.trace import PROVEN


def summarise(run: Run) -> TimingSummary:
    trials = HOST_TIME.series(run.launches)
    peaks = PEAK_MEMORY.series(run.launches)
    mean = fmean(trials) if trials else None
    device = summarise_device(run)
    gpu = gpu_state(run)
    return TimingSummary(
        schema_version=1,
        status=run.status,
        name=run.plan.name,
        backend=run.plan.backend,
        execution_time_ms=mean,
        mean_ms=mean,
        median_execution_time_ms=median(trials) if trials else None,
        median_ci_ms=metric_interval(HOST_TIME, run.launches),
        first_ms=next(iter(HOST_TIME.series(run.launches[:1], role=None)), None),
        min_ms=min(trials, default=None),
        max_ms=max(trials, default=None),
        stdev_ms=sample_deviation(trials),
        peak_rss_bytes=int(max(peaks)) if peaks else None,
        counters=_counters(run),
        cpu_energy_j=_median_of_all(run, CPU_ENERGY, len(trials)),
        compile_time_ms=run.build.compile_time_ms if run.build else None,
        stop_reason=run.method.stop_reason if run.method else None,
        proof=run.proof,
        device=device,
        phases=summarise_phases(run),
        gpu=gpu,
        self_reported=tuple(_self_reported(run)),
        metrics=tuple(_chosen(run, metric_for(choice)) for choice in run.plan.metrics),
        warnings=run.warnings,
        error=run.error,
        unmeasured=(
            *_unmeasured(run, trials, bool(peaks), device),
            *(sensor_gaps(gpu) if gpu else ()),
        ),
        trial_wall_time_ms=tuple(trials),
        warmup_wall_time_ms=tuple(HOST_TIME.series(run.launches, "warmup")),
        function=summarise_function(run),
        answer=run.answer,
        throughput=_throughput(run),
        benchmarks=tuple(_benchmarks(run)),
    )


def _benchmarks(run: Run) -> Iterator[BenchmarkSummary]:
    for name in run.harness.measured if run.harness else ():
        real, cpu = (of_benchmark(metric, name) for metric in (HOST_TIME, CPU_TIME))
        if times := real.series(run.launches):
            yield BenchmarkSummary(
                name=name,
                median_ms=median(times),
                median_ci_ms=metric_interval(real, run.launches),
                cpu_median_ms=median(cpu.series(run.launches)),
            )


def _throughput(run: Run) -> Throughput | None:
    if run.work is None:
        return None
    from csperf.analysis.throughput import throughput  # kept out of start-up

    return throughput(run, run.work)


def _median_of_all(run: Run, metric: Metric, trials: int) -> float | None:
    """None unless most trials have it, since those that do may not be typical."""
    values = metric.series(run.launches)
    return float(median(values)) if 2 * len(values) > trials else None


def _counters(run: Run) -> dict[str, float | None]:
    usual = dict.fromkeys((*USUAL_COUNTERS, "ipc"))
    if not any(launch.counters for launch in run.launches):
        return usual
    trials = len(HOST_TIME.series(run.launches))
    found = {metric.name: _median_of_all(run, metric, trials) for metric in COUNTERS}
    return {name: value for name, value in found.items() if name in usual or value is not None}


def _chosen(run: Run, metric: Metric) -> MetricSummary:
    metric = metric.in_unit_of(run.launches)
    is_unproven = metric.clock == "device" and run.proof.outcome not in PROVEN
    values = [] if is_unproven else [float(value) for value in metric.series(run.launches)]
    return MetricSummary(
        name=metric.name,
        unit=metric.unit,
        clock=metric.clock,
        self_reported=metric.self_reported,
        higher_is_better=not metric.lower_is_better,
        median=median(values) if values else None,
        median_ci=metric_interval(metric, run.launches) if values else None,
        trial_values=tuple(values),
    )


def _self_reported(run: Run) -> Iterator[SelfReported]:
    for name in {name: None for launch in run.launches for name in launch.reported or ()}:
        metric = self_reported(name).in_unit_of(run.launches)
        if values := metric.series(run.launches):
            yield SelfReported(name, median(values), tuple(values), metric.unit)


def _unmeasured(
    run: Run, trials: Sequence[float], has_peak: bool, device: DeviceSummary | None
) -> Iterator[Unmeasured]:
    if not trials:
        yield Unmeasured("execution_time_ms", "No trial finished, so no figure is derived.")
        return
    yield from run.unmeasured
    if run.kernel:
        yield from (
            Unmeasured(name, "A kernel is not a process.") for name in ("counters", "cpu_energy_j")
        )
    if run.function:
        yield from unmeasured_of_function(run)
    elif len(trials) < FEWEST_FOR_INTERVAL:
        yield Unmeasured("median_ci_ms", f"An interval needs {FEWEST_FOR_INTERVAL} trials.")
    if len(trials) < 2:
        yield Unmeasured("stdev_ms", "A deviation needs 2 trials.")
    if not (has_peak or run.function):
        reason = "Without the C launcher, Python's own memory would be counted."
        reason = reason if run.method else "The tool that measured it gave none to be trusted."
        yield Unmeasured("peak_rss_bytes", "A kernel is not a process." if run.kernel else reason)
    if device is None:
        yield Unmeasured("device", run.proof.statement)
        return
    for field, value in (("h2d_ms", device.h2d_ms), ("d2h_ms", device.d2h_ms)):
        if value is None:
            yield Unmeasured(f"device.{field}", "The device gives no times for these copies.")
