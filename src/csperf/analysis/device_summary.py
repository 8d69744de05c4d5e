"""The device-clock figures of a run: medians over its traced trials."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import median

from csperf.analysis.samples import metric_interval
from csperf.model.metrics import DEVICE_TIME
from csperf.model.run_record import Run
from csperf.model.summary import DeviceSummary
from csperf.model.trace import PROVEN, Direction, KernelTotal, OperationTotal, SingleTimes
from csperf.model.traced import evidence, median_count

Operations = Sequence[OperationTotal]

# The extremes are over all trials, since a median of maxima would hide the slowest launch.
_OVER_TRIALS: dict[str, Callable[[list[float]], float]] = {
    "first_ms": median,
    "median_ms": median,
    "min_ms": min,
    "max_ms": max,
    "mean_after_first_ms": median,
    "max_after_first_ms": max,
}


def summarise_device(run: Run) -> DeviceSummary | None:
    """None without proof: the times of a partial trace would be confidently too small."""
    if run.proof.outcome not in PROVEN:
        return None
    traces = evidence(run.launches)
    times = DEVICE_TIME.series(run.launches)
    # A kernel's trials share one upload, unless each makes its own.
    shared = run.kernel.upload.operations if run.kernel and run.kernel.upload else ()
    trials = [
        trace.operations if _going(trace.operations, "h2d") else (*shared, *trace.operations)
        for trace in traces
    ]
    uploads = [_going(operations, "h2d") for operations in trials]
    downloads = [_going(operations, "d2h") for operations in trials]
    return DeviceSummary(
        clock="device" if run.has_device_clock else "host",
        time_ms=median(times),
        time_ci_ms=metric_interval(DEVICE_TIME, run.launches),
        trial_time_ms=tuple(times),
        summed_time_ms=median(trace.summed_time_ms or 0.0 for trace in traces),
        kernels=median_kernels([trace.kernels for trace in traces]),
        h2d_bytes=_bytes(uploads),
        d2h_bytes=_bytes(downloads),
        h2d_ms=_time(uploads),
        d2h_ms=_time(downloads),
        h2d_untimed_bytes=_bytes([op for op in ops if op.total_ms is None] for ops in uploads),
        operations=_operations(trials),
    )


def _going(operations: Operations, direction: Direction) -> Operations:
    return [operation for operation in operations if operation.direction == direction]


def _bytes(trials: Iterable[Operations]) -> int | float:
    return median_count(sum(operation.bytes for operation in trial) for trial in trials)


def _time(trials: Sequence[Operations]) -> float | None:
    """Zero when nothing was copied; None when something was, but none of it was timed."""
    if any(trial and all(op.total_ms is None for op in trial) for trial in trials):
        return None
    return median(sum((op.total_ms or 0.0 for op in trial), 0.0) for trial in trials)


def median_kernels(trials: Sequence[Sequence[KernelTotal]]) -> tuple[KernelTotal, ...]:
    by_name: dict[str, list[KernelTotal]] = defaultdict(list)
    for trial in trials:
        for kernel in trial:
            by_name[kernel.name].append(kernel)
    totals = []
    for name, seen in by_name.items():
        seen += [KernelTotal(name, 0, 0.0)] * (len(trials) - len(seen))
        launches = median_count(kernel.launches for kernel in seen)
        total_ms = median(kernel.total_ms for kernel in seen)
        totals.append(KernelTotal(name, launches, total_ms, **single_times_over(seen)))
    return tuple(sorted(totals, key=lambda kernel: -kernel.total_ms))


def single_times_over(trials: Sequence[SingleTimes]) -> dict[str, float | None]:
    """The fields of SingleTimes, from the trials that have each."""

    def combined(field: str) -> float | None:
        known = [time for trial in trials if (time := getattr(trial, field)) is not None]
        return _OVER_TRIALS[field](known) if known else None

    return {field: combined(field) for field in SingleTimes.__struct_fields__}


def _operations(trials: Sequence[Operations]) -> tuple[OperationTotal, ...]:
    totals = []
    for kind, direction in {op.kind: op.direction for trial in trials for op in trial}.items():
        of_kind = [[op for op in trial if op.kind == kind] for trial in trials]
        count = median_count(sum(op.count for op in trial) for trial in of_kind)
        totals.append(OperationTotal(kind, direction, count, _bytes(of_kind), _time(of_kind)))
    return tuple(totals)
