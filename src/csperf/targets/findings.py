"""What is found out about a benchmark before and between its launches."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import msgspec
from msgspec import field

from csperf.model.build import Build, Executable, InputFile, KernelSetup
from csperf.model.device import Device
from csperf.model.function import FunctionSetup
from csperf.model.layouts import RunLayouts
from csperf.model.record import Notice, Unmeasured
from csperf.model.reference import ReferenceCheck
from csperf.model.run_record import Harness, LauncherKind
from csperf.model.sensors import GpuSample
from csperf.model.throughput import Work

if TYPE_CHECKING:  # a ready command does not load it
    from csperf.build.recipe import SeparateBuild


class Findings(msgspec.Struct):
    """Filled in step by step, so that a failure at any point still leaves a full record."""

    devices: list[Device] = field(default_factory=list)
    # The position in `devices` of the one in use.
    device: int | None = None
    device_warnings: list[Notice] = field(default_factory=list)
    device_log: list[str] = field(default_factory=list)
    gpu_samples: list[GpuSample] = field(default_factory=list)
    # Why no launch is traced, and the fix.
    untraced_because: str | None = None

    inputs: list[InputFile] = field(default_factory=list)
    build: Build | None = None
    # How to link the program again, if that is known.
    separate_build: "SeparateBuild | None" = None
    # If it is not, in words that can follow "was not relinked".
    why_not_relinked: str | None = None
    # Builds the sources afresh, with some more variables, and returns the time in ms.
    timed_build: Callable[[Mapping[str, str]], float] | None = None
    layouts: RunLayouts | None = None
    executable: Executable | None = None
    command: tuple[str, ...] | None = None
    kernel: KernelSetup | None = None
    function: FunctionSetup | None = None
    answer: ReferenceCheck | None = None
    work: Work | None = None
    harness: Harness | None = None
    launcher: LauncherKind = "native"
    launch_cost_ms: float | None = None

    unmeasured: list[Unmeasured] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
