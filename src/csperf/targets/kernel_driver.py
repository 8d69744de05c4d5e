"""How a backend offers its devices for bare kernels."""

from collections.abc import Callable

from csperf.model.device import GpuInfo
from csperf.model.record import Record
from csperf.targets.job import Job


class KernelDriver(Record, frozen=True, kw_only=True):
    """What csperf's own process knows of the device layer in `kernel.device`."""

    name: str
    # "module:class" of the KernelDevice. Only the worker process imports it.
    device_class: str
    # Records the devices that the worker found, and the one that was asked for.
    choose_device: Callable[[Job, GpuInfo], None]
    # For messages: the word that marks a kernel, and a command that tests the driver.
    keyword: str
    diagnostic: str
    # Chooses the device before the worker starts, and gives the driver that suits it.
    for_job: "Callable[[Job], KernelDriver] | None" = None
    # Whether its device is an OfflineCompiler, and what that is to build for.
    builds_offline: bool = False
    architecture: str | None = None
    # Whether its device is Primed.
    controls_cache: bool = False
    # Called once, and only if the kernel's launches are to be saved as a run.
    before_launches: Callable[[], None] = lambda: None
