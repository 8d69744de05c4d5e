"""timing_summary.json: the digest of a run. A field with no default is required."""

from typing import Annotated, Literal

import msgspec

from csperf.model.function import FunctionSummary
from csperf.model.record import Count, Milliseconds, Notice, Record, Unmeasured
from csperf.model.reference import ReferenceCheck
from csperf.model.run_record import Status, StopReason
from csperf.model.sensors import GpuState
from csperf.model.throughput import Throughput
from csperf.model.trace import KernelTotal, OperationTotal, Proof, SingleTimes

Interval = tuple[Milliseconds, Milliseconds]


class DeviceSummary(Record, frozen=True, kw_only=True):
    """The device clock. A figure per trial is the median over the traced launches."""

    clock: Literal["device", "host"]
    time_ms: Milliseconds
    time_ci_ms: Interval | None
    trial_time_ms: tuple[Milliseconds, ...]
    summed_time_ms: Milliseconds
    kernels: tuple[KernelTotal, ...]
    h2d_bytes: int | float
    d2h_bytes: int | float
    h2d_ms: Milliseconds | None
    d2h_ms: Milliseconds | None
    h2d_untimed_bytes: int | float
    operations: tuple[OperationTotal, ...]


class Phase(SingleTimes, frozen=True, kw_only=True):
    """`max_speedup` is what the program would gain if the phase took no time; null if no bound."""

    name: str
    count: int | float
    total_ms: Milliseconds
    share: Annotated[float, msgspec.Meta(ge=0, le=1)]
    max_speedup: float | None
    kernels: tuple[KernelTotal, ...]


class SelfReported(Record, frozen=True):
    """A number that the program printed. Nothing vouches for it."""

    name: str
    median: float
    trial_values: tuple[float, ...]
    unit: str = ""


class MetricSummary(Record, frozen=True, kw_only=True):
    """One --metric. `median` is null if no trial gave it."""

    name: str
    unit: str
    clock: Literal["host", "device"] | None
    self_reported: bool
    higher_is_better: bool
    median: float | None
    median_ci: tuple[float, float] | None
    trial_values: tuple[float, ...]


class BenchmarkSummary(Record, frozen=True, kw_only=True):
    """One benchmark inside the program. Its times are of one iteration."""

    name: str
    median_ms: Milliseconds
    median_ci_ms: Interval | None
    cpu_median_ms: Milliseconds


class TimingSummary(Record, frozen=True, kw_only=True):
    """The figures of one run. Times outside `device` are by the host clock."""

    schema_version: Literal[1]
    status: Status
    name: str
    backend: str
    execution_time_ms: Milliseconds | None
    mean_ms: Milliseconds | None
    median_execution_time_ms: Milliseconds | None
    median_ci_ms: Interval | None
    first_ms: Milliseconds | None
    min_ms: Milliseconds | None
    max_ms: Milliseconds | None
    stdev_ms: Milliseconds | None
    peak_rss_bytes: Count | None
    counters: dict[str, float | None]
    cpu_energy_j: float | None
    compile_time_ms: Milliseconds | None
    stop_reason: StopReason | None
    proof: Proof
    device: DeviceSummary | None
    phases: tuple[Phase, ...]
    gpu: GpuState | None
    self_reported: tuple[SelfReported, ...]
    metrics: tuple[MetricSummary, ...]
    warnings: tuple[Notice, ...]
    error: Notice | None
    unmeasured: tuple[Unmeasured, ...]
    trial_wall_time_ms: tuple[Milliseconds, ...]
    warmup_wall_time_ms: tuple[Milliseconds, ...]
    # Null unless the workload is a function. Older folders lack the key.
    function: FunctionSummary | None = None
    # Null without --reference, and without --flops or --bytes. Older folders lack the keys.
    answer: ReferenceCheck | None = None
    throughput: Throughput | None = None
    # Under a harness. The times above are then of these benchmarks' geometric mean.
    benchmarks: tuple[BenchmarkSummary, ...] = ()
