"""OpenCL on any type of device: a host program, or a bare kernel file."""

import os
import sys
from collections.abc import Mapping
from functools import partial

from csperf.backends.backend import Backend
from csperf.backends.opencl import tiny
from csperf.backends.opencl.collector import LayerCollector
from csperf.backends.opencl.kernel_target import check_kernel_plan, prepare_kernel
from csperf.backends.opencl.probe import choose_device, probe
from csperf.backends.smoke_test import smoke_test
from csperf.build.host_recipe import HOST_TYPES
from csperf.build.sources import plan_input_type, require_sources
from csperf.engine.target import Target
from csperf.model.device import Device, GpuInfo
from csperf.model.health import BackendStatus, Check
from csperf.model.plan import Draft, KernelOptions, Plan
from csperf.system.packages import install_command
from csperf.targets.building import build_sources
from csperf.targets.job import Job
from csperf.targets.process_target import ProcessTarget
from csperf.targets.program import check_surroundings, program_invocation
from csperf.targets.traced_launches import traced_launches_for

_DEVICE_ADVICE = "an OpenCL program picks its own device, so change its choice or drop --device"


class OpenClBackend(Backend):
    name = "opencl"
    description = "an OpenCL host program, or a bare .cl kernel"
    hardware = "NVIDIA: run on an H100 and an H200. Other GPUs: not yet run on hardware"

    def check_plan(self, plan: Plan) -> None:
        if plan_input_type(plan) == "opencl":
            check_kernel_plan(plan)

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

    def prepare(self, job: Job) -> Target | None:
        plan = job.plan
        is_kernel = plan_input_type(plan) == "opencl"
        require_sources(plan, ("opencl",) if is_kernel else HOST_TYPES)
        check_surroundings(job)
        if is_kernel:
            target = prepare_kernel(job)
            _warn_of_unchecked_arguments(job)
            return target
        if plan.mode == "measure":
            job.display.stage("Looking for devices")
            choose_device(job, probe(job.environment, job.run_directory))
        built = build_sources(job, ["-lOpenCL"]) if plan.sources else None
        invocation = program_invocation(job, built)
        if invocation is None:
            return None
        collect = partial(LayerCollector, invocation=invocation)
        return ProcessTarget(
            job, invocation, traced_launches_for(job, invocation, collect, _DEVICE_ADVICE)
        )


def _warn_of_unchecked_arguments(job: Job) -> None:
    if job.findings.kernel and (unchecked := job.findings.kernel.unchecked_parameters):
        job.warn(
            "unchecked_arguments",
            f"No type was checked for `{'`, `'.join(unchecked)}`: the driver does not show it to "
            "be a scalar or a vector. Make sure that the bytes of each --kernel-arg suit it.",
        )
