"""GFLOP/s and GB/s, from the work that the user counted and the measured time."""

from statistics import median

from csperf.analysis.samples import metric_interval
from csperf.model.metrics import DEVICE_TIME, HOST_TIME
from csperf.model.run_record import Run
from csperf.model.throughput import Rate, Throughput, Work
from csperf.model.trace import PROVEN


def throughput(run: Run, work: Work) -> Throughput | None:
    """By the device clock if the run is proven. A run that failed, or was wrong, has none."""
    metric = DEVICE_TIME if run.proof.outcome in PROVEN else HOST_TIME
    times = metric.series(run.launches)
    if run.status not in ("ok", "unverified") or not min(times, default=0):
        return None
    is_device = metric is DEVICE_TIME and run.has_device_clock
    roof, interval = work.roof, metric_interval(metric, run.launches)
    if roof and not (metric is DEVICE_TIME and roof.clock == "device"):
        roof = None

    def rate(amount: float | None, peak: float | None) -> Rate | None:
        if amount is None:
            return None
        per_ms = amount / 1e6
        return Rate(
            median=per_ms / median(times),
            median_ci=interval and (per_ms / interval[1], per_ms / interval[0]),
            roof=peak and peak / 1e9,
            roof_share=peak and per_ms / median(times) * 1e9 / peak,
        )

    return Throughput(
        clock="device" if is_device else "host",
        gflops=rate(work.flops, roof.flops if roof else None),
        gbytes=rate(work.bytes, roof.memory_bandwidth if roof else None),
        precision=roof.precision if roof and work.flops else None,
    )
