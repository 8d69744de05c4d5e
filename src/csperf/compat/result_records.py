"""The one-file result, in the shape that csperf 0.2.0 wrote, with our records added."""

from typing import Any, Literal

from msgspec import UNSET, UnsetType

from csperf.model.record import Count, Milliseconds, Record
from csperf.model.run_record import Run
from csperf.model.summary import TimingSummary

ResultStatus = Literal["executed", "partial", "planned", "failed"]
TerminatedBy = Literal["exit", "signal", "timeout"]


class Statistics(Record, frozen=True):
    count: Count
    min: float
    max: float
    mean: float
    median: float
    stdev: float


Metrics = dict[str, int | float | str | Statistics]


class Pipeline(Record, frozen=True):
    frontend: str
    compiler_steps: tuple[str, ...]
    execution_backend: str
    profiler: str


class Routing(Record, frozen=True):
    input_type: str
    requested_backend: str | None
    selected_backend: str
    reason: str


class Availability(Record, frozen=True):
    run_status: ResultStatus
    collected: tuple[str, ...]
    collected_count: Count


class Diagnostic(Record, frozen=True):
    phase: str
    summary: str


class Trial(Record, frozen=True, kw_only=True, gc=False):
    """A successful trial. `output_truncated` is present when its text is not all there."""

    wall_time_ms: Milliseconds
    returncode: int
    terminated_by: TerminatedBy
    stdout: str
    stderr: str
    output_truncated: bool | UnsetType = UNSET
    kernel_time_ms: Milliseconds | UnsetType = UNSET
    kernel_execution_ms: Milliseconds | UnsetType = UNSET
    device_to_host_transfer_ms: Milliseconds | UnsetType = UNSET
    end_to_end_ms: Milliseconds | UnsetType = UNSET
    memory_throughput_gb_s: float | UnsetType = UNSET


class Execution(Record, frozen=True, kw_only=True):
    """`stdout`, `stderr`, `returncode` and `terminated_by` are those of the last launch."""

    mode: Literal["executed", "failed", "validated", "planned"]
    host_platform: str
    routing: Routing
    metrics_availability: Availability
    compiler: str | None
    compiler_version: str | None
    compiler_flags: tuple[str, ...]
    program_args: tuple[str, ...]
    stdin_file: str | None
    execution_timeout_s: float | None
    cpu_affinity: str
    warmup_runs: Count
    repeat_runs: Count
    binary: str | UnsetType = UNSET
    ir: str | UnsetType = UNSET
    wall_time_ms: Milliseconds | UnsetType = UNSET
    timing_summary_ms: Statistics | UnsetType = UNSET
    stdout: str | UnsetType = UNSET
    stderr: str | UnsetType = UNSET
    returncode: int | UnsetType = UNSET
    terminated_by: TerminatedBy | UnsetType = UNSET
    error: str | UnsetType = UNSET
    diagnostics: tuple[Diagnostic, ...] | UnsetType = UNSET
    device: str | UnsetType = UNSET
    device_index: Count | UnsetType | None = UNSET
    kernel: str | UnsetType = UNSET
    global_size: int | tuple[int, ...] | UnsetType = UNSET
    local_size: int | tuple[int, ...] | UnsetType = UNSET
    arg_count: Count | UnsetType = UNSET
    readback_arg_index: Count | UnsetType | None = UNSET
    sample_output: int | float | UnsetType | None = UNSET
    trial_results: tuple[Trial, ...]


class Hardware(Record, frozen=True, kw_only=True):
    platform: str
    python: str
    detected_platform: str
    cpu_architecture: str
    cpu_vendor: str | None
    cpu_model: str | None


class ResultFile(Record, frozen=True, kw_only=True):
    """What `run --output` writes and `run --json` prints."""

    schema_version: Literal[1]
    tool_version: str
    timestamp_utc: str
    generated_at_utc: str
    status: ResultStatus
    input_file: str | None
    input_type: str
    backend: str
    experiments: tuple[str, ...]
    commands: tuple[str, ...]
    pipeline: Pipeline
    artifacts: dict[str, str]
    hardware: Hardware
    metrics: dict[str, Any]
    execution: Execution
    timing_summary: TimingSummary
    run: Run
