"""What the cuda and hip backends share."""

import functools
import os
import re
from abc import abstractmethod
from collections.abc import Mapping

import msgspec

from csperf.backends.backend import Backend
from csperf.backends.gpu.kernels.driver import vendors_driver
from csperf.backends.gpu.vendors import NVIDIA, Vendor
from csperf.backends.smoke_test import smoke_test
from csperf.build.gpu_recipes import Dialect, gpu_recipe, names_architecture
from csperf.build.recipe import Recipe
from csperf.model.device import Device, GpuInfo
from csperf.model.errors import MissingError
from csperf.model.health import BackendStatus, Check
from csperf.model.plan import Draft, KernelOptions, Plan
from csperf.native.parts import CALIBRATION
from csperf.options.errors import OptionError
from csperf.system.cuda_toolkit import Toolkit, driver_shortfall
from csperf.system.gpu.monitor import Monitor
from csperf.targets.devices import pick_device
from csperf.targets.job import Job
from csperf.targets.kernel.device import KernelDriver
from csperf.targets.reported import printed_as
from csperf.targets.workload import Runtime

_DEVICE_ADVICE = "the program sets a *_VISIBLE_DEVICES variable of its own; drop that or --device"
_TINY_KERNEL = "__global__ void tiny(int *out) { out[threadIdx.x] = 1; }\n"
_SELF_REPORTED = ("kernel_time_ms", "memory_throughput_gb_s")


class GpuBackend(Backend):
    takes_arch = True
    arch_pattern: str

    @abstractmethod
    def find_gpus(self, environment: Mapping[str, str], arch: str | None) -> tuple[Vendor, GpuInfo]:
        """With no GPU, the vendor is still the one to build for."""

    @abstractmethod
    def dialect(self, job: Job, vendor: Vendor, arch: str | None) -> Dialect: ...

    @abstractmethod
    def compiler_version(self) -> str:
        """Raises MissingError if there is none."""

    def check_plan(self, plan: Plan) -> None:
        if plan.arch is None:
            return
        if not re.fullmatch(self.arch_pattern, plan.arch):
            example = "sm_90" if self.name == "cuda" else "gfx90a or sm_90"
            raise OptionError(
                "{arch} {text} is no {name} architecture; write it like {example}",
                text=plan.arch,
                name=self.name,
                example=example,
            )
        if names_architecture(plan.compiler_flags):
            raise OptionError("{arch} and a {compiler_flag} both name the architecture; give one")

    def list_devices(self, environment: Mapping[str, str]) -> GpuInfo:
        return self._find(environment, None)[1]

    def status(self) -> BackendStatus:
        found = self.list_devices(os.environ)
        try:
            compiler = self.compiler_version()
        except MissingError as error:
            compiler = f"Only ready commands can be run: {error}"
        names = ", ".join(device.name for device in found.devices)
        reason = f"{names}." if names else found.warnings[0].message
        return BackendStatus(
            self.name, self.description, bool(names), f"{reason} {compiler}.", self.hardware
        )

    def runtime(self, job: Job) -> Runtime:
        job.display.stage("Looking for GPUs")
        vendor, found = self._find_for(job)
        _choose_device(job, vendor, found)

        def recipe() -> Recipe:
            dialect = self.dialect(job, vendor, _architecture(job))
            return gpu_recipe(job.plan, dialect, job.build_directory, job.folder.absolute)

        def before_launches() -> None:
            for name in _SELF_REPORTED:
                job.output.reported_patterns.setdefault(name, re.compile(printed_as(name)))
            watch_sensors(job, vendor)

        return Runtime(
            recipe=recipe,
            collector=lambda _: vendor.collector(job),
            device_advice=_DEVICE_ADVICE,
            before_launches=before_launches,
        )

    def kernel_driver(self) -> KernelDriver:
        def for_job(job: Job) -> KernelDriver:
            job.display.stage("Looking for GPUs")
            vendor, found = self._find_for(job)
            _choose_device(job, vendor, found)
            is_named = names_architecture(job.plan.compiler_flags)
            architecture = _architecture(job) or (None if is_named else vendor.default_architecture)
            return vendors_driver(vendor, architecture, lambda: watch_sensors(job, vendor))

        return msgspec.structs.replace(vendors_driver(NVIDIA), for_job=for_job)

    def calibration(self, device: Device, buffer_bytes: int) -> Draft:
        return Draft(
            sources=(str(CALIBRATION / "ceilings.cpp"),),
            arguments=(str(buffer_bytes),),
            compiler_flags=(f"-DCSPERF_{self.name.upper()}",),
        )

    def try_example(self, name: str, text: str, fix: str | None, arch: str | None = None) -> Check:
        """Only builds where there is no GPU to run on."""
        has_gpu = bool(self._find(os.environ, arch)[1].devices)
        return smoke_test(
            self,
            name,
            "tiny.cpp",
            text,
            fix=fix,
            mode="measure" if has_gpu else "build",
            arch=None if has_gpu else arch,
        )

    def try_bare_kernel(self, name: str, file_name: str, arch: str) -> Check:
        has_gpu = bool(self._find(os.environ, arch)[1].devices)
        return smoke_test(
            self,
            name,
            file_name,
            _TINY_KERNEL,
            fix=None,
            kernel=KernelOptions(),
            mode="measure" if has_gpu else "build",
            arch=None if has_gpu else arch,
        )

    def _find_for(self, job: Job) -> tuple[Vendor, GpuInfo]:
        """A listing starts two drivers, so the many jobs of a search share one."""
        if job.resources.worker_slot is None:
            return self._find(job.environment, job.plan.arch)
        return _shared_listing(self, frozenset(job.environment.items()), job.plan.arch)

    def _find(self, environment: Mapping[str, str], arch: str | None) -> tuple[Vendor, GpuInfo]:
        vendor, found = self.find_gpus(environment, arch)
        devices = (msgspec.structs.replace(device, backend=self.name) for device in found.devices)
        return vendor, msgspec.structs.replace(found, devices=tuple(devices))


@functools.lru_cache(maxsize=8)
def _shared_listing(
    backend: GpuBackend, environment: frozenset[tuple[str, str]], arch: str | None
) -> tuple[Vendor, GpuInfo]:
    return backend._find(dict(environment), arch)


def check_driver(job: Job, toolkit: Toolkit) -> None:
    for device in job.findings.devices[:1]:
        if shortfall := driver_shortfall(toolkit, device.driver_version, device.runtime_version):
            job.warn("driver_too_old", shortfall)


def _choose_device(job: Job, vendor: Vendor, found: GpuInfo) -> None:
    plan = job.plan
    job.findings.devices += found.devices
    job.findings.device_warnings += found.warnings
    job.findings.device_log += (
        f"device {device.index}: {device.name}; {device.architecture}; {device.uuid}; "
        f"{device.pci_bus_id}; driver {device.driver_version}"
        for device in found.devices
    )
    job.findings.device_log += (warning.message for warning in found.warnings)
    if not found.devices:
        if plan.mode == "measure":
            also = " To only compile, use `csperf run --build-only`." if plan.sources else ""
            raise MissingError(" ".join(warning.message for warning in found.warnings) + also)
        return
    for warning in found.warnings:
        if warning.code != "hidden_devices":
            job.warn(warning.code, warning.message)
    job.findings.device = 0
    if plan.device is not None:
        job.findings.device = pick_device(found.devices, plan.device, plan.backend)
        job.environment.update(vendor.showing_only(found.devices[job.findings.device]))


def _architecture(job: Job) -> str | None:
    """None if the user's flags name it, or if nothing does."""
    if job.plan.arch or names_architecture(job.plan.compiler_flags):
        return job.plan.arch
    if job.findings.device is not None and job.findings.devices[job.findings.device].architecture:
        return job.findings.devices[job.findings.device].architecture
    job.warn(
        "default_arch",
        "No GPU says which architecture to build for, so a default is used. Name one with --arch.",
    )
    return None


def watch_sensors(job: Job, vendor: Vendor) -> None:
    monitor = job.own(Monitor(vendor.sensors, tuple(job.findings.devices), job.environment))

    def keep_samples() -> None:
        job.findings.gpu_samples = monitor.samples(job.findings.device or 0)
        if monitor.failure:
            job.warn(
                "no_sensors",
                f"The GPU's sensors could not be read ({monitor.failure}), so throttling and other "
                "users go unseen. Check the driver.",
            )

    job.resources.on_close(keep_samples)
