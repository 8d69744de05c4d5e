"""What csperf's own process knows of the device layer for CUDA and HIP kernels."""

from collections.abc import Callable

from csperf.backends.gpu.vendors import NVIDIA, Vendor
from csperf.model.device import GpuInfo
from csperf.model.errors import MissingError, WrongDeviceError
from csperf.targets.devices import pci_key
from csperf.targets.job import Job
from csperf.targets.kernel.device import KernelDriver

# Under these a launch waits for the device, while the device is being held for the launch.
_BLOCKING = ("CUDA_LAUNCH_BLOCKING", "HIP_LAUNCH_BLOCKING", "AMD_SERIALIZE_KERNEL")


def vendors_driver(
    vendor: Vendor,
    architecture: str | None = None,
    before_launches: Callable[[], None] = lambda: None,
) -> KernelDriver:
    is_nvidia = vendor is NVIDIA
    return KernelDriver(
        name="CUDA" if is_nvidia else "HIP",
        device_class=f"{__package__}.device:{'NvidiaDevice' if is_nvidia else 'AmdDevice'}",
        choose_device=_check_device,
        keyword="__global__, and name a template's instance as in --kernel-name 'scale<float>'",
        diagnostic="nvidia-smi" if is_nvidia else "rocminfo",
        builds_offline=True,
        architecture=architecture,
        controls_cache=True,
        before_launches=before_launches,
    )


def _check_device(job: Job, found: GpuInfo) -> None:
    """The proof names the GPU that was chosen, so the worker must see that one first."""
    for name in _BLOCKING:
        if job.environment.get(name, "0") not in ("", "0"):
            raise MissingError(f"{name} makes the device's clock count the launch too; unset it")
    chosen, (seen,) = job.findings.devices[job.findings.device or 0], found.devices
    buses = pci_key(chosen.pci_bus_id), pci_key(seen.pci_bus_id)
    if buses[0] != buses[1] if all(buses) else chosen.name != seen.name:
        raise WrongDeviceError(
            f"the kernel would run on {seen.name} at {seen.pci_bus_id}, not on {chosen.name} at "
            f"{chosen.pci_bus_id}; unset any *_VISIBLE_DEVICES variable, and give --device"
        )
