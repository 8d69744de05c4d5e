"""All that a backend in another package may import. docs/guides/extending.md shows how."""

from csperf.backends.backend import Backend, BackendOption
from csperf.backends.smoke_test import smoke_test
from csperf.build.host_recipe import host_recipe
from csperf.build.recipe import Recipe, in_folder, output_stems, step
from csperf.build.sources import HOST_TYPES, SOURCE_TYPES, SourceType, as_operand
from csperf.engine.target import Target
from csperf.model.build import BuildStep, Compiler
from csperf.model.device import Device, GpuInfo
from csperf.model.errors import BuildError, CsperfError, LaunchError, MissingError, UsageError
from csperf.model.health import BackendStatus, Check
from csperf.model.launch import Launch, Role
from csperf.model.plan import Draft, Plan
from csperf.model.record import Notice
from csperf.system.launcher import Invocation
from csperf.targets.building import build
from csperf.targets.devices import pick_device
from csperf.targets.findings import Findings
from csperf.targets.job import Job
from csperf.targets.kernel.device import Compiled, KernelDevice, KernelDriver, Limits
from csperf.targets.kernel.signature import Parameter
from csperf.targets.process_target import ProcessTarget
from csperf.targets.program import check_surroundings, program_invocation
from csperf.targets.traced_launches import Collector, TracedLaunches
from csperf.targets.workload import Runtime
from csperf.tracing.trace import Kind as RecordKind
from csperf.tracing.trace import State as RecordState
from csperf.tracing.trace import Trace, blank_records

__all__ = [  # noqa: RUF022 (in groups, by purpose)
    # Declaring a backend
    "Backend",
    "BackendOption",
    "BackendStatus",
    "Check",
    "smoke_test",
    "Draft",
    "Plan",
    # Choosing a device
    "Device",
    "Findings",
    "GpuInfo",
    "Job",
    "Notice",
    "Runtime",
    "pick_device",
    # Building
    "HOST_TYPES",
    "SOURCE_TYPES",
    "BuildStep",
    "Compiler",
    "Recipe",
    "SourceType",
    "as_operand",
    "host_recipe",
    "in_folder",
    "output_stems",
    "step",
    # Tracing
    "Collector",
    "Invocation",
    "RecordKind",
    "RecordState",
    "Trace",
    "blank_records",
    # Bare kernels
    "Compiled",
    "KernelDevice",
    "KernelDriver",
    "Limits",
    "Parameter",
    # A `prepare` of its own
    "Launch",
    "ProcessTarget",
    "Role",
    "Target",
    "TracedLaunches",
    "build",
    "check_surroundings",
    "program_invocation",
    # Errors
    "BuildError",
    "CsperfError",
    "LaunchError",
    "MissingError",
    "UsageError",
]
