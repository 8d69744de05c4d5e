"""What differs between NVIDIA's GPUs and AMD's, whichever language is run on them."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from csperf.backends.gpu.rocprof import RocprofCollector
from csperf.model.device import Device, GpuInfo
from csperf.model.errors import MissingError
from csperf.native.parts import CUPTI_COLLECTOR
from csperf.system import cuda_toolkit
from csperf.system.gpu import amd, nvidia
from csperf.system.gpu.kfd import Kfd
from csperf.system.gpu.nvml import Nvml
from csperf.system.gpu.prober import Source
from csperf.system.native_cache import native_path
from csperf.system.paths import which
from csperf.targets.job import Job
from csperf.targets.traced_launches import Collector, SpoolCollector

_INJECTION = "CUDA_INJECTION64_PATH"


@dataclass(frozen=True)
class Vendor:
    """`showing_only` gives the variables under which a program sees just that device."""

    name: str
    list_devices: Callable[[Mapping[str, str]], GpuInfo]
    showing_only: Callable[[Device], dict[str, str]]
    sensors: type[Source]
    collector: Callable[[Job], Collector]
    # To build for when no GPU and no option names one.
    default_architecture: str


def _cupti_collector(job: Job) -> Collector:
    if job.environment.get(_INJECTION):
        raise MissingError(
            f"another profiler holds CUPTI; run csperf outside it, or unset {_INJECTION}"
        )
    # The program's own Python environment may hold the CUPTI that suits it.
    command, findings = job.findings.command, job.findings
    program = which(command[0], job.run_directory, job.environment) if command else None
    roots = (
        cuda_toolkit.wheel_roots(Path(os.path.abspath(program)).parent.parent) if program else []
    )
    with contextlib.suppress(MissingError):
        roots.insert(0, cuda_toolkit.find_toolkit(job.plan.compiler, job.build_directory).root)
    major = driver_major(findings.devices[findings.device or 0])
    libraries = cuda_toolkit.cupti_libraries(job.environment, roots, major, job.run_directory)
    findings.device_log.append(
        f"collector: CUPTI; found {', '.join(map(os.path.basename, libraries)) or 'none'}"
    )
    hints = tempfile.TemporaryDirectory(prefix="csperf-cupti-", ignore_cleanup_errors=True)
    job.resources.on_close(hints.cleanup)
    # With none found, the program may still bring its own, as PyTorch does.
    variables = {
        _INJECTION: str(native_path(CUPTI_COLLECTOR)),
        "CSPERF_CUPTI": ":".join(libraries),
        "CSPERF_CUPTI_HINTS": hints.name,
        "CSPERF_CUPTI_FIX": cuda_toolkit.install_cupti(major),
    }
    return SpoolCollector(job, variables)


def driver_major(device: Device) -> int | None:
    return int(device.runtime_version.partition(".")[0]) if device.runtime_version else None


def _only_nvidia(device: Device) -> dict[str, str]:
    if device.uuid is None:
        raise MissingError(
            f"the driver gives no UUID for {device.name}; leave out --device and set "
            f"{nvidia.VISIBLE}"
        )
    return {nvidia.VISIBLE: device.uuid}


def _only_amd(device: Device) -> dict[str, str]:
    # Older runtimes take no UUID here, and some cards have none. The trace checks the index.
    index = str(device.index_in_platform)
    return {amd.VISIBLE: index, nvidia.VISIBLE: index}


NVIDIA = Vendor("NVIDIA", nvidia.list_nvidia, _only_nvidia, Nvml, _cupti_collector, "sm_75")
AMD = Vendor("AMD", amd.list_amd, _only_amd, Kfd, RocprofCollector, "gfx90a")
