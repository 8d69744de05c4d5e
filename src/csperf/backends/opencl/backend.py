"""OpenCL on any type of device: a host program, or a bare kernel file."""

import os
import sys
from collections.abc import Mapping
from functools import partial

from csperf.backends.backend import Backend
from csperf.backends.opencl import tiny
from csperf.backends.opencl.collector import LayerCollector
from csperf.backends.opencl.probe import choose_device, probe
from csperf.backends.smoke_test import smoke_test
from csperf.build.sources import (
    HOST_TYPES,
    OPENCL,
    language_recipe,
)
from csperf.model.device import Device, GpuInfo
from csperf.model.health import BackendStatus, Check
from csperf.model.plan import Draft, KernelOptions
from csperf.system.packages import install_command
from csperf.targets.job import Job
from csperf.targets.kernel.device import KernelDriver
from csperf.targets.workload import Runtime

_DEVICE_ADVICE = "an OpenCL program picks its own device, so change its choice or drop --device"


class OpenClBackend(Backend):
    name = "opencl"
    description = "an OpenCL host program, or a bare .cl kernel"
    hardware = "NVIDIA: run on an H100 and an H200. Other GPUs: not yet run on hardware"
    source_types = (OPENCL, *HOST_TYPES)

    def list_devices(self, environment: Mapping[str, str]) -> GpuInfo:
        return probe(environment)

    def status(self) -> BackendStatus:
        found = probe(os.environ)
        names = ", ".join(f"{device.name} ({device.type})" for device in found.devices)
        reason = names or found.warnings[0].message
        return BackendStatus(
            self.name, self.description, bool(found.devices), reason, self.hardware
        )

    def checks(self) -> list[Check]:
        driver, headers = install_command("opencl-driver"), install_command("opencl-headers")
        kernel = smoke_test(
            self, "opencl", "tiny.cl", tiny.KERNEL, fix=driver, kernel=KernelOptions()
        )
        host = smoke_test(
            self,
            "opencl-host",
            "tiny.c",
            tiny.HOST_PROGRAM,
            fix=headers,
            mode="measure" if kernel.ok else "build",
        )
        return [kernel, host]

    def calibration(self, device: Device, buffer_bytes: int) -> Draft:
        host = (sys.executable, "-P", "-m", "csperf.backends.opencl.ceilings")
        arguments = (*host, str(buffer_bytes), str(device.index))
        return Draft(arguments=arguments, env={"OPENBLAS_NUM_THREADS": "1"})

    def runtime(self, job: Job) -> Runtime:
        if job.plan.mode == "measure":
            job.display.stage("Looking for devices")
            choose_device(job, probe(job.environment, job.run_directory))
        return Runtime(
            recipe=partial(language_recipe, job.plan, ["-lOpenCL"], job.build_directory),
            collector=partial(LayerCollector, job),
            device_advice=_DEVICE_ADVICE,
        )

    def kernel_driver(self) -> KernelDriver:
        return KernelDriver(
            name="OpenCL",
            device_class="csperf.backends.opencl.kernel_device:OpenClDevice",
            choose_device=partial(choose_device, needed=True),
            keyword="__kernel",
            diagnostic="clinfo",
            controls_cache=True,
        )
