"""Builds a kernel file in its worker, and chooses the kernel."""

import os
from collections.abc import Sequence

import msgspec

from csperf.build.builder import build_timeout_s
from csperf.build.failures import from_first_error
from csperf.build.recipe import LOG, output_stems
from csperf.model.build import Build
from csperf.model.errors import BuildError
from csperf.model.plan import KernelOptions
from csperf.targets.job import Job
from csperf.targets.kernel.arguments import Argument, Local
from csperf.targets.kernel.device import BuildRequest, Compiled, KernelDriver
from csperf.targets.kernel.runner import KernelRunner
from csperf.targets.kernel.worker import KernelWorker


def build_kernel(
    job: Job, driver: KernelDriver, worker: KernelWorker, arguments: Sequence[Argument]
) -> str:
    """Returns the name of the kernel to launch."""
    wanted = (job.plan.kernel or KernelOptions()).name
    plan, findings = job.plan, job.findings
    (source,), timeout_s = plan.sources, build_timeout_s(plan)
    is_offline = driver.builds_offline and plan.mode == "build"
    index = None if is_offline else _choose_device(job, driver, worker)
    request = BuildRequest(
        source=source, flags=plan.compiler_flags, name=wanted, architecture=driver.architecture
    )
    compiled = worker.call(
        timeout_s, KernelRunner.compile, driver.device_class, index, request, driver.diagnostic
    )
    findings.build = Build((compiled.compiler,), (), compiled.time_ms)
    log = f"options: {' '.join(request.flags)}\n{compiled.name_error}{compiled.log}\n"
    job.folder.append(LOG, os.fsencode(log))
    if compiled.time_ms is None:
        builder = compiled.compiler.version
        if index is not None and not driver.builds_offline:
            builder = findings.devices[index].platform or driver.name
        fix = "check --compiler-flag" if compiled.has_bad_flags else f"see {LOG}"
        said = from_first_error(compiled.log.encode())
        raise BuildError(f"{builder} could not build {source}; {compiled.advice or fix}{said}")
    for extension, listing in compiled.listings.items() if job.keeps_evidence else ():
        job.folder.write(f"{output_stems(plan.sources)[0]}.{extension}", listing)
    name = _kernel_name(job, driver, wanted, compiled)
    findings.build = msgspec.structs.replace(
        findings.build,
        kernels=tuple(it for it in compiled.resources if it.name == name),
        runtime_kernels=tuple(it for it in compiled.runtime_figures if it.name == name),
    )
    has_local = any(isinstance(argument, Local) for argument in arguments)
    if name in compiled.with_dynamic_local and plan.mode == "measure" and not has_local:
        job.warn(
            "no_dynamic_shared_memory",
            f"{name} declares dynamic shared memory, and was given none. Add a last --kernel-arg "
            "local:TYPE:COUNT.",
        )
    return name


def _choose_device(job: Job, driver: KernelDriver, worker: KernelWorker) -> int:
    findings, timeout_s = job.findings, build_timeout_s(job.plan)
    driver.choose_device(job, worker.call(timeout_s, KernelRunner.load_driver, driver.device_class))
    if findings.device is None:
        gpus = (at for at, device in enumerate(findings.devices) if device.type == "gpu")
        findings.device = next(gpus, 0)
    return findings.device


def _kernel_name(job: Job, driver: KernelDriver, wanted: str | None, compiled: Compiled) -> str:
    (source,), names = job.plan.sources, compiled.kernel_names
    said = from_first_error(compiled.name_error.encode())
    if not names and not said:
        raise BuildError(f"{source} defines no kernel; mark a function with {driver.keyword}")
    if wanted not in (None, *names):
        fix = f"one of {', '.join(names)}" if names else "all the arguments of the template"
        raise BuildError(f"{source} has no kernel {wanted!r}; give --kernel-name {fix}{said}")
    if wanted is None and len(names) > 1:
        job.warn(
            "several_kernels",
            f"{names[0]} is the first of {len(names)} kernels in the file. Choose another with "
            "--kernel-name.",
        )
    return wanted or names[0]
