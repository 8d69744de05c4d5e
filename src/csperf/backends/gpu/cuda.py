"""CUDA sources through nvcc, or any command that uses CUDA."""

import contextlib
import os
from collections.abc import Mapping

import msgspec

from csperf.backends.gpu.base import GpuBackend, check_driver
from csperf.backends.gpu.vendors import NVIDIA, Vendor, driver_major
from csperf.build.gpu_recipes import Dialect, nvcc_dialect
from csperf.build.sources import C_FAMILY, CUDA
from csperf.model.device import GpuInfo
from csperf.model.errors import MissingError
from csperf.model.health import Check
from csperf.model.record import Notice
from csperf.system import cuda_toolkit
from csperf.targets.job import Job

_TINY = """\
__global__ void tiny() {}
int main() {
    tiny<<<1, 1>>>();
    return cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess;
}
"""


class CudaBackend(GpuBackend):
    name = "cuda"
    description = "CUDA sources, a bare kernel, or a command such as PyTorch"
    hardware = "NVIDIA: run on an H100 and an H200 with CUDA 13.0"
    source_types = (CUDA, *C_FAMILY)
    arch_pattern = r"sm_\d+[a-z]?"

    def find_gpus(self, environment: Mapping[str, str], arch: str | None) -> tuple[Vendor, GpuInfo]:
        return NVIDIA, NVIDIA.list_devices(environment)

    def dialect(self, job: Job, vendor: Vendor, arch: str | None) -> Dialect:
        toolkit = cuda_toolkit.find_toolkit(job.plan.compiler, job.build_directory)
        check_driver(job, toolkit)
        return nvcc_dialect(toolkit, arch)

    def compiler_version(self) -> str:
        return cuda_toolkit.find_toolkit().nvcc.version

    def list_devices(self, environment: Mapping[str, str]) -> GpuInfo:
        found = super().list_devices(environment)
        with contextlib.suppress(MissingError):
            for device in found.devices[:1]:
                versions = device.driver_version, device.runtime_version
                if shortfall := cuda_toolkit.driver_shortfall(
                    cuda_toolkit.find_toolkit(), *versions
                ):
                    warnings = (*found.warnings, Notice("driver_too_old", shortfall))
                    return msgspec.structs.replace(found, warnings=warnings)
        return found

    def checks(self) -> list[Check]:
        found = self.list_devices(os.environ)
        major = driver_major(found.devices[0]) if found.devices else None
        too_old = [warning for warning in found.warnings if warning.code == "driver_too_old"]
        if problems := too_old if found.devices else found.warnings:
            gpu = Check("nvidia-gpu", False, problems[0].message)
        else:
            gpu = Check("nvidia-gpu", True, ", ".join(device.name for device in found.devices))
        libraries = cuda_toolkit.cupti_libraries(os.environ, [], major)
        cupti = (
            Check("cupti", True, libraries[0])
            if libraries
            else Check(
                "cupti", False, "CUDA programs cannot be traced", cuda_toolkit.install_cupti(major)
            )
        )
        nvcc = self.try_example("nvcc", _TINY, cuda_toolkit.INSTALL_NVCC)
        nvrtc = self.try_bare_kernel("nvrtc", "tiny.cu", NVIDIA.default_architecture)
        return [gpu, nvcc, cupti, nvrtc]
