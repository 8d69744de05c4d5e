"""Lists the OpenCL devices from a worker process, since a broken driver can crash or hang."""

import contextlib
from collections.abc import Mapping

from csperf.model.device import GpuInfo
from csperf.model.errors import MissingError
from csperf.model.record import Notice
from csperf.model.text import excerpt, signal_name
from csperf.system.helper import HelperDiedError, HelperTimeoutError
from csperf.system.user_cache import cache_home, writable_cache
from csperf.system.worker import Worker
from csperf.targets.devices import pick_device
from csperf.targets.job import Job

_PROBE_FAILED = "probe_failed"
_PATIENCE_S = 30


class DeviceLister:
    """Lives in the worker, which alone loads pyopencl."""

    def list_devices(self) -> GpuInfo:
        from csperf.backends.opencl.driver import describe_devices

        return describe_devices()


def probe(environment: Mapping[str, str], cwd: str | None = None) -> GpuInfo:
    with contextlib.closing(Worker(DeviceLister, environment, cwd)) as worker:
        try:
            return worker.call(_PATIENCE_S, DeviceLister.list_devices)
        except HelperTimeoutError:
            problem = f"gave no answer in {_PATIENCE_S} s"
        except HelperDiedError as error:
            code = error.returncode
            problem = f"crashed with {signal_name(-code) if code < 0 else f'code {code}'}"
        said = excerpt(worker.take_output()[1].kept, lines=2)
    message = f"Listing the OpenCL devices {problem}. Check the drivers with `clinfo`.{said}"
    return GpuInfo(1, (), (Notice(_PROBE_FAILED, message),))


def choose_device(job: Job, found: GpuInfo, needed: bool = False) -> None:
    """Records the devices and the one asked for. Unless `needed`, a failed probe only warns."""
    job.findings.devices += found.devices
    job.findings.device_warnings += found.warnings
    job.findings.device_log += (
        f"device {device.index}: {device.name} ({device.type}); {device.platform}; "
        f"{device.runtime_version}; driver {device.driver_version}"
        for device in found.devices
    )
    if replacement := writable_cache(job.environment):
        job.warn(
            "temporary_cache",
            f"OpenCL cannot write to {cache_home(job.environment)}, so it got a temporary cache, "
            "and kernels are compiled anew in each run. Set XDG_CACHE_HOME to a writable place.",
        )
        job.environment.update(replacement)
    requested = job.plan.device
    if not found.devices:
        problem = found.warnings[0]
        if needed or requested is not None or problem.code != _PROBE_FAILED:
            raise MissingError(problem.message)
        job.warn(problem.code, problem.message)
    elif requested is not None:
        job.findings.device = pick_device(found.devices, requested, job.plan.backend)
        device = found.devices[job.findings.device]
        # The one convention that host programs share; the trace shows whether it was followed.
        if "PYOPENCL_CTX" not in job.plan.env:
            job.environment["PYOPENCL_CTX"] = f"{device.platform_index}:{device.index_in_platform}"
    eligible = (
        found.devices if job.findings.device is None else [found.devices[job.findings.device]]
    )
    if job.plan.require_gpu and all(device.type != "gpu" for device in eligible):
        names = ", ".join(device.name for device in eligible)
        raise MissingError(
            f"--backend gpu needs a GPU, and OpenCL offers only {names or 'nothing'}; install the "
            "GPU's OpenCL driver, or use --backend opencl"
        )
