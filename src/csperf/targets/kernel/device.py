"""The thin layer that a backend supplies so that its devices can run bare kernels."""

from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from msgspec import field

from csperf.model.build import Compiler, KernelFigures, KernelResources
from csperf.model.device import GpuInfo
from csperf.model.function import CacheState
from csperf.model.record import Record
from csperf.targets.kernel.arguments import Access
from csperf.targets.kernel.signature import Parameter
from csperf.targets.kernel_driver import KernelDriver as KernelDriver

if TYPE_CHECKING:
    from csperf.targets.kernel.fills import Data

Sizes = tuple[int, ...]
# The driver's handle on one queued command.
Event = Any


class BuildRequest(Record, frozen=True, kw_only=True):
    source: str
    flags: tuple[str, ...]
    name: str | None
    architecture: str | None


class Compiled(Record, frozen=True, kw_only=True):
    """`time_ms` is None if the build failed. The kernels are in the order of the source."""

    compiler: Compiler
    time_ms: float | None
    log: str
    kernel_names: tuple[str, ...]
    has_bad_flags: bool = False
    # Under the names of `kernel_names`.
    resources: tuple[KernelResources, ...] = ()
    runtime_figures: tuple[KernelFigures, ...] = ()
    # The kernels whose text declares dynamic shared memory.
    with_dynamic_local: tuple[str, ...] = ()
    # What the compiler said against the name that was asked for.
    name_error: str = ""
    # What to do about a failed build, if the compiler's words suggest it.
    advice: str | None = None
    # Files to keep, by their extensions.
    listings: dict[str, bytes] = field(default_factory=dict)


class Limits(Record, frozen=True, kw_only=True):
    """Of the loaded kernel on its device."""

    buffer_bytes: int
    local_bytes: int
    group_items: int
    required_group: Sizes | None
    # In each dimension: the most work items in a group, and the most groups.
    group_sides: Sizes = ()
    grid_sides: Sizes = ()
    # Whether the driver picks a local size if it is given none.
    chooses_group: bool = True
    # Whether local memory is given to the launch, and not through a parameter.
    has_dynamic_local: bool = False
    # What the kernel declares itself, beside `local_bytes`.
    static_local_bytes: int | None = None


class UntimedError(Exception):
    """A command ran, but has no valid times. Its text is a sentence that says why."""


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


@runtime_checkable
class Primed(Protocol):
    """A KernelDevice that has work to do just before each launch, off both clocks."""

    def prime(self, global_size: Sizes, local_size: Sizes | None, cache: CacheState) -> None: ...


@runtime_checkable
class OfflineCompiler(Protocol):
    """A KernelDevice that can be made with an index of None, and then only compiles."""

    def compile_for(self, request: BuildRequest) -> Compiled:
        """Takes the place of `compile`."""
