"""HIP sources through hipcc, or any command that uses HIP, on AMD or on NVIDIA."""

import contextlib
import os
from collections.abc import Mapping

from csperf.backends.gpu import rocprof
from csperf.backends.gpu.base import GpuBackend, check_driver
from csperf.backends.gpu.vendors import AMD, NVIDIA, Vendor
from csperf.build.gpu_recipes import (
    Dialect,
    hip_on_amd_dialect,
    hip_on_nvidia_dialect,
    names_architecture,
)
from csperf.build.sources import C_FAMILY, HIP
from csperf.model.device import GpuInfo
from csperf.model.errors import MissingError
from csperf.model.health import Check
from csperf.system.cuda_toolkit import find_toolkit
from csperf.system.packages import install_command
from csperf.system.rocm import find_hipcc
from csperf.targets.job import Job

_PLATFORMS = {"amd": AMD, "hcc": AMD, "nvidia": NVIDIA, "nvcc": NVIDIA}
_TINY = """\
#include <hip/hip_runtime.h>
__global__ void tiny() {}
int main() {
    tiny<<<1, 1>>>();
    return hipDeviceSynchronize() != hipSuccess || hipGetLastError() != hipSuccess;
}
"""


class HipBackend(GpuBackend):
    name = "hip"
    description = "HIP sources, a bare kernel or a command, on AMD or on NVIDIA"
    hardware = "AMD: not yet run on hardware. HIP on NVIDIA: not yet run on hardware"
    source_types = (HIP, *C_FAMILY)
    arch_pattern = r"gfx[\w-]+(?::\w+[+-])*|sm_\d+[a-z]?"

    def find_gpus(self, environment: Mapping[str, str], arch: str | None) -> tuple[Vendor, GpuInfo]:
        """--arch decides, then HIP_PLATFORM, then the GPUs that are present."""
        vendor = _PLATFORMS.get(environment.get("HIP_PLATFORM", ""))
        if arch is not None:
            vendor = NVIDIA if arch.startswith("sm_") else AMD
        if vendor is not None:
            return vendor, vendor.list_devices(environment)
        on_amd = AMD.list_devices(environment)
        if on_amd.devices:
            return AMD, on_amd
        on_nvidia = NVIDIA.list_devices(environment)
        if on_nvidia.devices:
            return NVIDIA, on_nvidia
        return AMD, GpuInfo(1, (), (*on_amd.warnings, *on_nvidia.warnings))

    def dialect(self, job: Job, vendor: Vendor, arch: str | None) -> Dialect:
        hipcc = find_hipcc(job.plan.compiler, job.build_directory)
        if vendor is AMD:
            is_named = names_architecture(job.plan.compiler_flags)
            # Left to itself with no GPU, hipcc prints a traceback and builds for a card of 2015.
            default = None if is_named else AMD.default_architecture
            return hip_on_amd_dialect(hipcc, arch or default)
        toolkit = find_toolkit(None, job.build_directory)
        check_driver(job, toolkit)
        return hip_on_nvidia_dialect(hipcc, toolkit, arch, job.build_directory)

    def compiler_version(self) -> str:
        return find_hipcc().version

    def checks(self) -> list[Check]:
        found = AMD.list_devices(os.environ)
        names = ", ".join(device.name for device in found.devices)
        checks = [
            Check("amd-gpu", bool(names), names or found.warnings[0].message),
            self.try_example("hipcc", _TINY, install_command("hipcc"), AMD.default_architecture),
            self.try_bare_kernel("hiprtc", "tiny.hip", AMD.default_architecture),
        ]
        try:
            checks.append(Check("rocprofv3", True, rocprof.find_rocprof()))
        except MissingError:
            detail = "programs on an AMD GPU cannot be traced; it comes with ROCm 6.2 or later"
            checks.append(Check("rocprofv3", False, detail, install_command("rocprofiler")))
        with contextlib.suppress(MissingError):
            find_hipcc()
            find_toolkit()
            checks.append(self.try_example("hip-nvidia", _TINY, None, NVIDIA.default_architecture))
        return checks
