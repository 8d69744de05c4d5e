"""run.json: the source of truth for one run."""

from typing import Literal

from csperf.model.build import Build, Executable, InputFile, KernelSetup
from csperf.model.device import Device
from csperf.model.function import FunctionSetup
from csperf.model.launch import Launch, Output
from csperf.model.layouts import RunLayouts
from csperf.model.machine import GitState, Machine
from csperf.model.plan import StoredPlan
from csperf.model.project import ProjectBuild
from csperf.model.record import Count, Milliseconds, Notice, Record, Unmeasured
from csperf.model.reference import ReferenceCheck
from csperf.model.sensors import GpuSample
from csperf.model.throughput import Work
from csperf.model.trace import Proof

Status = Literal[
    "ok", "planned", "built", "build_failed", "failed", "timeout", "interrupted", "unverified"
]
StopReason = Literal[
    "repeat",
    "precision",
    "max_time",
    "max_trials",
    "verdict",
    "max_rounds",
    "failure",
    "interrupted",
]
WarmupEnd = Literal["count", "level", "limit"]
LauncherKind = Literal["native", "python", "worker"]
# The code of the warning that a program printed the report of a benchmarking library.
FIXED_TIME = "fixed_time"


class Method(Record, frozen=True, kw_only=True):
    """How the samples were taken, and under what conditions."""

    launcher: LauncherKind
    output_sink: Literal["pipe"] = "pipe"
    launch_cost_ms: Milliseconds | None
    warmup_ended_by: WarmupEnd | None
    stop_reason: StopReason
    elapsed_s: float
    other_busy_cpus: float | None


class Benchmark(Record, frozen=True, kw_only=True):
    """One that a program lists. Only one that is `ok` is measured; `message` says why not."""

    name: str
    outcome: Literal["ok", "skipped", "error"] = "ok"
    message: str | None = None
    # The program times it by a clock of its own.
    manual_time: bool = False


class Harness(Record, frozen=True, kw_only=True):
    """The library that times a program's benchmarks.

    Without `exact_iterations` it could be given only a time, from which it chose each count.
    """

    name: Literal["google-benchmark"] = "google-benchmark"
    exact_iterations: bool
    benchmarks: tuple[Benchmark, ...]

    @property
    def measured(self) -> list[str]:
        return [benchmark.name for benchmark in self.benchmarks if benchmark.outcome == "ok"]


class Run(Record, frozen=True, kw_only=True):
    """Everything that is known of one run. All other files in its folder derive from it."""

    schema_version: Literal[1]
    tool_version: str
    started_utc: str
    status: Status
    error: Notice | None
    plan: StoredPlan
    input_type: str
    machine: Machine
    git: GitState | None
    environment: dict[str, str]
    devices: tuple[Device, ...]
    # A position in `devices`: the one that ran the kernels, or else the one that was asked for.
    device: Count | None
    inputs: tuple[InputFile, ...]
    build: Build | None
    executable: Executable | None
    command: tuple[str, ...] | None
    kernel: KernelSetup | None
    method: Method | None
    proof: Proof
    warnings: tuple[Notice, ...]
    outputs: tuple[Output, ...]
    launches: tuple[Launch, ...]
    unmeasured: tuple[Unmeasured, ...] = ()
    gpu_samples: tuple[GpuSample, ...] = ()
    # The program ran in a temporary checkout, as under --against.
    in_checkout: bool = False
    # Files that were taken out of the folder, because they held a secret.
    withheld_files: tuple[str, ...] = ()
    function: FunctionSetup | None = None
    layouts: RunLayouts | None = None
    answer: ReferenceCheck | None = None
    work: Work | None = None
    # Only with --setup, or in a race between commits.
    project: ProjectBuild | None = None
    harness: Harness | None = None

    @property
    def used_device(self) -> Device | None:
        return None if self.device is None else self.devices[self.device]

    @property
    def has_device_clock(self) -> bool:
        """False only on a device whose times are the host's."""
        return self.used_device is None or self.used_device.has_clock
