"""The thin layer that a backend supplies so that its devices can run bare kernels."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from csperf.model.build import Compiler
from csperf.model.device import GpuInfo
from csperf.model.record import Record
from csperf.targets.job import Job
from csperf.targets.kernel.arguments import Access
from csperf.targets.kernel.signature import Parameter

if TYPE_CHECKING:
    from csperf.targets.kernel.fills import Data

Sizes = tuple[int, ...]
# The driver's handle on one queued command.
Event = Any


class KernelDriver(Record, frozen=True, kw_only=True):
    """What csperf's own process knows of the layer."""

    name: str
    # "module:class" of the KernelDevice. Only the worker process imports it.
    device_class: str
    # Records the devices that the worker found, and the one that was asked for.
    choose_device: Callable[[Job, GpuInfo], None]
    # For messages: the word that marks a kernel, and a command that tests the driver.
    keyword: str
    diagnostic: str


class Compiled(Record, frozen=True, kw_only=True):
    """`time_ms` is None if the build failed. The kernels are in the order of the source."""

    compiler: Compiler
    time_ms: float | None
    log: str
    kernel_names: tuple[str, ...]
    has_bad_flags: bool = False


class Limits(Record, frozen=True, kw_only=True):
    """Of the loaded kernel on its device."""

    buffer_bytes: int
    local_bytes: int
    group_items: int
    required_group: Sizes | None


class KernelDevice(Protocol):
    """One device and one kernel. A call that the driver refuses raises `error`."""

    error: type[Exception]

    def __init__(self, index: int) -> None:
        """Creates the context."""

    @staticmethod
    def list_devices() -> GpuInfo: ...

    def compile(self, source: str, flags: str) -> Compiled: ...

    def load(self, name: str) -> None: ...

    def limits(self) -> Limits: ...

    def parameters(self) -> list[Parameter] | int:
        """Only their number, if the driver does not describe them."""

    def set_scalar(self, position: int, value: Any) -> None: ...

    def set_local(self, position: int, size_bytes: int) -> None: ...

    def allocate(self, position: int, access: Access, size_bytes: int) -> None:
        """Makes a buffer, which is the argument at that position."""

    def upload(self, position: int, data: "Data") -> Event:
        """Returns once the buffer is filled."""

    def download(self, position: int, data: "Data") -> Event:
        """Returns once `data` is filled."""

    def launch(self, global_size: Sizes, local_size: Sizes | None) -> Event:
        """Returns once the device is idle. The host clock covers just this call."""

    def wait(self, event: Event) -> None:
        """Raises if the command failed."""

    def round_trip(self) -> None:
        """Queues a command that does nothing, and waits for it."""

    def times_ns(self, event: Event) -> tuple[int, int, int]:
        """By the device's clock: queued, started and ended."""
