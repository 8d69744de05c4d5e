"""OpenMP `target` regions through clang: on NVIDIA, on AMD, or on LLVM's host offload device."""

import contextlib
import functools
import os
import re
from collections.abc import Mapping

import msgspec

from csperf.backends.backend import Backend
from csperf.backends.gpu.base import watch_sensors
from csperf.backends.gpu.rocprof import OpenMpRocprofCollector
from csperf.backends.gpu.vendors import AMD, NVIDIA
from csperf.backends.smoke_test import smoke_test
from csperf.build.host_recipe import host_recipe
from csperf.build.recipe import Recipe
from csperf.build.sources import C_FAMILY
from csperf.model.device import Device, GpuInfo
from csperf.model.errors import MissingError
from csperf.model.health import BackendStatus, Check
from csperf.model.plan import Plan
from csperf.native.parts import OMPT_COLLECTOR
from csperf.options.errors import OptionError
from csperf.system.cuda_toolkit import find_toolkit
from csperf.system.gpu import amd
from csperf.system.native_cache import native_path
from csperf.system.openmp_toolchain import OffloadCompiler, find_offload_compiler
from csperf.system.packages import install_command
from csperf.targets.devices import pick_device
from csperf.targets.job import Job
from csperf.targets.kinds import kind_of
from csperf.targets.traced_launches import SpoolCollector
from csperf.targets.workload import Runtime

NAME = "openmp"
_VENDORS = {vendor.name: vendor for vendor in (NVIDIA, AMD)}
_OLDEST_CLANG_FOR_CUDA_13 = 21
_TINY = "int main(void) {\n  int x = 1;\n#pragma omp target map(x)\n  x = 0;\n  return x;\n}\n"
_HOST_DEVICE = Device(
    backend=NAME,
    index=None,
    name="LLVM's host offload device",
    type="cpu",
    platform="LLVM",
    has_clock=False,
)


class OpenMpBackend(Backend):
    name = NAME
    description = "C or C++ with OpenMP target regions"
    hardware = "NVIDIA: run on an H200. AMD: not yet run on hardware"
    takes_arch = True
    source_types = C_FAMILY

    def check_plan(self, plan: Plan) -> None:
        if plan.arch and not re.fullmatch(r"sm_\d+[a-z]?|gfx\w+", plan.arch):
            raise OptionError(
                "{arch} {text} is no GPU architecture; write it like sm_90", text=plan.arch
            )

    def list_devices(self, environment: Mapping[str, str]) -> GpuInfo:
        """The GPUs, and last the host offload device."""
        gpus = [
            *NVIDIA.list_devices(environment).devices,
            *AMD.list_devices(amd.without_hip_filter(environment)).devices,
        ]
        try:
            find_offload_compiler()
        except MissingError:
            return GpuInfo(1, (), ()) if not gpus else GpuInfo(1, _numbered(gpus), ())
        return GpuInfo(1, _numbered([*gpus, _HOST_DEVICE]), ())

    def status(self) -> BackendStatus:
        try:
            version = find_offload_compiler().version
        except MissingError as error:
            return BackendStatus(NAME, self.description, False, str(error), self.hardware)
        names = ", ".join(device.name for device in self.list_devices(os.environ).devices)
        return BackendStatus(NAME, self.description, True, f"{names}; {version}", self.hardware)

    def checks(self) -> list[Check]:
        return [smoke_test(self, NAME, "tiny.c", _TINY, fix=install_command("openmp-offload"))]

    def runtime(self, job: Job) -> Runtime:
        plan, directory, findings = job.plan, job.build_directory, job.findings
        devices = self.list_devices(job.environment).devices
        findings.devices += devices
        find_compiler = functools.cache(lambda: find_offload_compiler(plan.compiler, directory))
        if "compiler" in kind_of(plan).groups or not devices:
            find_compiler()
            if all(device.type == "gpu" for device in devices):  # only --compiler names one
                findings.devices[:] = devices = _numbered([*devices, _HOST_DEVICE])
        findings.device = pick_device(devices, plan.device, NAME) if plan.device else 0
        device = devices[findings.device]
        vendor = _VENDORS.get(device.vendor or "")
        if plan.mode == "measure" and vendor is None and (plan.arch or plan.require_gpu):
            raise MissingError(
                "that needs a GPU, and none was found; to only compile, use "
                "`csperf run --build-only`"
            )
        if plan.device and vendor is AMD:
            job.environment.update(amd.showing_only_to_rocr(device, job.environment))
        elif plan.device and vendor is not None:
            job.environment.update(vendor.showing_only(device))

        def recipe() -> Recipe:
            if vendor is NVIDIA and plan.mode == "measure":
                _require_loadable_code(find_compiler(), directory)
            return openmp_recipe(plan, find_compiler(), plan.arch or device.architecture, directory)

        collect = _ompt if vendor is None else _rocprof if vendor is AMD else vendor.collector
        return Runtime(
            recipe=recipe,
            collector=lambda _: collect(job),
            before_launches=lambda: watch_sensors(job, vendor) if vendor else _warn_of_clock(job),
        )


def _warn_of_clock(job: Job) -> None:
    job.warn(
        "no_device_clock",
        "The host offload device has no clock of its own, so device times are by the host's "
        "clock, and say nothing about a GPU. Run on one for that.",
    )


def openmp_recipe(
    plan: Plan, compiler: OffloadCompiler, arch: str | None, directory: str = "."
) -> Recipe:
    flags = (*compiler.openmp_flags, *compiler.target_flags(arch), *_cuda_path(arch, directory))
    return host_recipe(msgspec.structs.replace(plan, compiler=compiler.command), flags, directory)


def _require_loadable_code(compiler: OffloadCompiler, directory: str) -> None:
    """CUDA 13 changed its ELF header, and older offload runtimes then fall back to the host."""
    if compiler.major < _OLDEST_CLANG_FOR_CUDA_13 and find_toolkit(None, directory).major >= 13:
        raise MissingError(
            f"the offload runtime of clang {compiler.major} cannot load code from CUDA 13; name "
            "clang 22 or later with --compiler, or the nvcc of CUDA 12 in CUDACXX"
        )


def _numbered(devices: list[Device]) -> tuple[Device, ...]:
    return tuple(msgspec.structs.replace(d, backend=NAME, index=at) for at, d in enumerate(devices))


def _cuda_path(arch: str | None, directory: str) -> tuple[str, ...]:
    with contextlib.suppress(MissingError):
        if arch and arch.startswith("sm_"):
            return (
                f"--cuda-path={find_toolkit(None, directory).root}",
                "-Wno-unknown-cuda-version",
            )
    return ()


def _ompt(job: Job) -> SpoolCollector:
    job.findings.device_log.append("collector: OMPT, through OMP_TOOL_LIBRARIES")
    return SpoolCollector(job, _ompt_variables(job))


def _rocprof(job: Job) -> OpenMpRocprofCollector:
    return OpenMpRocprofCollector(job, _ompt_variables(job))


def _ompt_variables(job: Job) -> dict[str, str]:
    tool = {"OMP_TOOL": "enabled", "OMP_TOOL_LIBRARIES": str(native_path(OMPT_COLLECTOR))}
    # The offload runtime reaches OMPT by opening libomp.so, which Debian keeps off the path.
    with contextlib.suppress(MissingError):  # a ready command needs no compiler
        libraries = str(find_offload_compiler(job.plan.compiler, job.build_directory).libraries)
        search = filter(None, (job.environment.get("LD_LIBRARY_PATH"), libraries))
        tool["LD_LIBRARY_PATH"] = ":".join(search)
    return tool
