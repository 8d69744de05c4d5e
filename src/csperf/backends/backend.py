"""What every backend provides. docs/guides/extending.md shows how to add one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from csperf.engine.target import Target
from csperf.model.device import Device, GpuInfo
from csperf.model.errors import UsageError
from csperf.model.health import BackendStatus, Check
from csperf.model.plan import Draft, Plan, Settings
from csperf.model.record import Record
from csperf.targets.job import Job
from csperf.targets.kinds import kind_of
from csperf.targets.workload import DeviceProvider

T = TypeVar("T")


class BackendOption(Record, Generic[T], frozen=True):
    """Given as `--backend-option NAME=VALUE`. `parse` raises ValueError for a wrong text."""

    name: str
    parse: Callable[[str], T]
    default: T
    help: str

    def value(self, plan: Settings) -> T:
        text = plan.backend_options.get(self.name)
        return self.default if text is None else self.parse(text)


class Backend(DeviceProvider, ABC):
    """It implements `runtime`, and so runs every kind of workload; or else all of `prepare`."""

    description: str
    # Whether a run must prove that kernels ran on a device.
    needs_proof: bool = True
    takes_arch: bool = False
    # Which real devices its code has not yet met.
    hardware: str | None = None
    backend_options: Sequence[BackendOption[Any]] = ()

    def check_plan(self, plan: Plan) -> None:
        """Raises UsageError for an option that could not take effect. Starts nothing."""

    def calibration(self, device: Device, buffer_bytes: int) -> Draft | Plan:
        """The program that measures the device's ceilings."""
        raise UsageError(f"{self.name} has no calibration kernels; use cpu, opencl, cuda or hip")

    @abstractmethod
    def list_devices(self, environment: Mapping[str, str]) -> GpuInfo:
        """The devices that a program started with this environment would see."""

    @abstractmethod
    def status(self) -> BackendStatus:
        """Whether it can be used here, found without building anything."""

    @abstractmethod
    def checks(self) -> list[Check]:
        """For `doctor`: builds and runs a tiny program with each toolchain."""

    def prepare(self, job: Job) -> Target | None:
        """Finds the device and builds, as far as the plan's mode goes.

        Returns the Target to measure, or None if the mode stops earlier.
        """
        return kind_of(job.plan).prepare(job, self)
