"""Sets up and launches one kernel. It lives in a worker process, where a driver may crash."""

import contextlib
import io
import math
import os
import pkgutil
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from csperf.model.build import KernelSetup
from csperf.model.device import GpuInfo
from csperf.model.errors import LaunchError
from csperf.model.launch import Readback
from csperf.model.plan import DEFAULT_GLOBAL_SIZE, KernelOptions
from csperf.model.record import Record
from csperf.targets.kernel.arguments import (
    DEFAULT_FILL_SEED,
    Argument,
    Buffer,
    Local,
    RandomFill,
    Scalar,
)
from csperf.targets.kernel.device import (
    BuildRequest,
    Compiled,
    Event,
    KernelDevice,
    Limits,
    OfflineCompiler,
    Primed,
    UntimedError,
)
from csperf.targets.kernel.fills import Data, initial_data, poison
from csperf.targets.kernel.groups import local_size_for
from csperf.targets.kernel.hashes import ReadbackHashes
from csperf.targets.kernel.signature import fitted_arguments
from csperf.tracing.trace import Kind, Records, State, blank_records

_COST_SAMPLES = 9

# A command's kind, its bytes or work items, the host's clock before the call, and its event.
_Command = tuple[Kind, int, int, Event]


class Dispatched(Record, frozen=True):
    start_ns: int
    wall_ns: int
    records: Records
    readbacks: tuple[Readback, ...]
    gaps: tuple[str, ...]


class KernelRunner:
    """Its methods are called in the order in which they stand, and again for each kernel."""

    _opened: tuple[type[KernelDevice], int | None] | None = None

    def __init__(self) -> None:
        self._hashes = ReadbackHashes()

    def load_driver(self, device_class: str) -> GpuInfo:
        found: type[KernelDevice] = pkgutil.resolve_name(device_class)
        return found.list_devices()

    def compile(
        self, device_class: str, index: int | None, request: BuildRequest, diagnostic: str
    ) -> Compiled:
        """With no `index`, no device is opened."""
        self._device_class = pkgutil.resolve_name(device_class)
        if self._opened != (self._device_class, index):
            start_ns = time.monotonic_ns()
            with self._refusal("a context", f"check the device with `{diagnostic}`"):
                self._device: KernelDevice = self._device_class(index)
            self._context_time_ms = _since_ms(start_ns)
            self._opened = self._device_class, index
        self._flags = " ".join(request.flags)
        with self._refusal("the build", f"check the device with `{diagnostic}`"):
            if isinstance(self._device, OfflineCompiler):
                return self._device.compile_for(request)
            return self._device.compile(request.source, self._flags)

    def set_up(
        self, name: str, options: KernelOptions, arguments: list[Argument], is_checked: bool = False
    ) -> tuple[KernelSetup, Records]:
        """If its answer `is_checked`, a kernel that is given no inputs gets random ones."""
        start_ns = time.monotonic_ns()
        with self._refusal(f"the kernel {name}", "check its definition"):
            self._device.load(name)
            creation_ms = _since_ms(start_ns)
            limits = self._device.limits()
        self._cache, self._is_checked = options.cache, is_checked
        self._prime = self._device.prime if isinstance(self._device, Primed) else None
        self._global_size = options.global_size or DEFAULT_GLOBAL_SIZE
        self._local_size = local_size_for(self._global_size, options.local_size, limits)
        arguments, dynamic = _split_off_dynamic(arguments, limits)
        inferred, parameters = not arguments, self._device.parameters()
        arguments, unchecked = fitted_arguments(name, parameters, arguments, self._global_size)
        if inferred and is_checked:
            arguments = list(map(_with_random_input, arguments))
        self._arguments = arguments = arguments + dynamic
        allocation_ms = self._bind(arguments, limits)
        writable = [at for at, given in enumerate(arguments) if _is_writable(given)]
        self._downloads: dict[int, Data] = {}
        by_default = writable if is_checked else writable[:1] if inferred else []
        for position in options.readbacks or by_default:
            if position not in self._buffers:
                raise LaunchError(
                    f"--readback-arg {position} is not a buffer; of the kernel's parameters, "
                    f"counted from 0, the buffers are {list(self._buffers)}"
                )
            self._downloads[position] = self._buffers[position].copy()
        start_ns = time.monotonic_ns()
        uploads = self._upload()
        upload_ms = _since_ms(start_ns)
        named = () if isinstance(parameters, int) else parameters
        setup = KernelSetup(
            upload_time_ms=upload_ms,
            name=name,
            build_options=self._flags,
            global_size=self._global_size,
            local_size=self._local_size,
            arguments=tuple(map(str, arguments)),
            arguments_inferred=inferred,
            unchecked_parameters=tuple(unchecked),
            readbacks=tuple(self._downloads),
            buffer_bytes=sum(data.nbytes for data in self._buffers.values()),
            context_time_ms=self._context_time_ms,
            kernel_creation_time_ms=creation_ms,
            allocation_time_ms=allocation_ms,
            parameter_names=tuple(it.name for it in named),
        )
        return setup, self._records(uploads)[0]

    def launch_cost_ms(self) -> float:
        def round_trip_ms() -> float:
            start_ns = time.monotonic_ns()
            self._device.round_trip()
            return _since_ms(start_ns)

        with self._refusal("an empty launch", "check the device"):
            return statistics.median(round_trip_ms() for _ in range(_COST_SAMPLES))

    def restore(self, poisoned: bool) -> None:
        """Uploads anew what the kernel may write. If `poisoned`, its pure outputs get nonsense."""
        with self._refusal("the upload", "lower the buffers' counts"):
            for position, argument in enumerate(self._arguments):
                if isinstance(argument, Buffer) and argument.access != "read":
                    is_output = argument.access == "write" and position in self._downloads
                    data = self._buffers[position]
                    self._device.upload(position, poison(data) if poisoned and is_output else data)

    def dispatch(self, reset: bool) -> Dispatched:
        commands = self._upload() if reset else []
        with self._refusal("the launch", "check --global-size, --local-size and the buffer sizes"):
            if self._prime:
                self._prime(self._global_size, self._local_size, self._cache)
            start_ns = time.monotonic_ns()
            event = self._device.launch(self._global_size, self._local_size)
            wall_ns = time.monotonic_ns() - start_ns
            self._device.wait(event)
        commands.append((Kind.KERNEL, math.prod(self._global_size), start_ns, event))
        readbacks = tuple(self._download(position, commands) for position in self._downloads)
        records, gaps = self._records(commands)
        return Dispatched(start_ns, wall_ns, records, readbacks, gaps)

    def changed_inputs(self) -> list[int]:
        """The `read` buffers that the kernel has written to, which few devices prevent."""
        changed = []
        for position, data in self._buffers.items():
            if not _is_writable(self._arguments[position]):
                present = np.empty_like(data)
                with self._refusal("the read-back", "check the kernel's indices"):
                    self._device.download(position, present)
                if not np.array_equal(present.view(np.uint8), data.view(np.uint8)):
                    changed.append(position)
        return changed

    def read_back(self) -> dict[int, bytes]:
        """The latest read-backs, as .npy files."""
        files = {position: io.BytesIO() for position in self._downloads}
        for position, file in files.items():
            np.save(file, self._downloads[position])
        return {position: file.getvalue() for position, file in files.items()}

    @contextlib.contextmanager
    def _refusal(self, what: str, fix: str) -> Iterator[None]:
        try:
            yield
        except (self._device_class.error, MemoryError) as error:
            raise LaunchError(f"the driver refused {what} ({error}); {fix}") from None

    def _bind(self, arguments: Sequence[Argument], limits: Limits) -> float:
        """Sets the arguments. Returns the time that creating the buffers took."""
        local_bytes = sum(arg.count * arg.type.size for arg in arguments if isinstance(arg, Local))
        if local_bytes > limits.local_bytes:
            raise LaunchError(
                f"the local arguments need {local_bytes:,} bytes, and this device has "
                f"{limits.local_bytes:,}; lower their counts"
            )
        static_bytes = limits.static_local_bytes
        self._local_bytes = None if static_bytes is None else static_bytes + local_bytes
        self._buffers: dict[int, Data] = {}
        allocation_ms = 0.0
        for position, argument in enumerate(arguments):
            with self._refusal(f"argument {position}, {argument}", "check its type and size"):
                if isinstance(argument, Scalar):
                    value = np.dtype(argument.type.dtype).type(argument.value)
                    self._device.set_scalar(position, value)
                elif isinstance(argument, Local):
                    self._device.set_local(position, argument.count * argument.type.size)
                else:
                    data = initial_data(argument, position, limits.buffer_bytes)
                    start_ns = time.monotonic_ns()
                    self._device.allocate(position, argument.access, data.nbytes)
                    allocation_ms += _since_ms(start_ns)
                    self._buffers[position] = data
        return allocation_ms

    def _upload(self) -> list[_Command]:
        commands: list[_Command] = []
        with self._refusal("the upload", "lower the buffers' counts"):
            for position, data in self._buffers.items():
                start_ns = time.monotonic_ns()
                event = self._device.upload(position, data)
                commands.append((Kind.WRITE, data.nbytes, start_ns, event))
        return commands

    def _download(self, position: int, commands: list[_Command]) -> Readback:
        data = self._downloads[position]
        with self._refusal("the read-back", "check the kernel's indices against its buffer sizes"):
            start_ns = time.monotonic_ns()
            event = self._device.download(position, data)
            time_ms = _since_ms(start_ns)
        commands.append((Kind.READ, data.nbytes, start_ns, event))
        first = data[0].item()
        # A copy takes room in the caches, which a check disturbs anyway.
        sha256 = self._hashes.sha256(position, data, remembers=self._is_checked)
        return Readback(position, sha256, first if math.isfinite(first) else None, time_ms)

    def _records(self, commands: Sequence[_Command]) -> tuple[Records, tuple[str, ...]]:
        """Also says why any of them has no times, if the device does."""
        records, gaps = blank_records(len(commands)), list[str]()
        records["process"] = records["thread"] = os.getpid()
        for at, (kind, amount, host_ns, event) in enumerate(commands):
            record = records[at]
            record["kind"], record["amount"], record["host_ns"] = kind, amount, host_ns
            record["state"] = State.FINISHED
            if kind == Kind.KERNEL:
                record["items_y"], record["items_z"] = (*self._global_size, 1, 1)[1:3]
            if kind == Kind.KERNEL and self._local_bytes is not None:
                record["shared_bytes"] = self._local_bytes
            if kind == Kind.KERNEL and self._local_size:
                record["group_size"] = math.prod(self._local_size)
                record["group_y"], record["group_z"] = (*self._local_size, 1, 1)[1:3]
            try:
                times_ns = self._device.times_ns(event)
                record["queued_ns"], record["start_ns"], record["end_ns"] = times_ns
            except UntimedError as error:
                gaps.append(str(error))
            except self._device.error:
                pass  # times left at zero prove nothing
        return records, tuple(gaps)


def _since_ms(start_ns: int) -> float:
    return (time.monotonic_ns() - start_ns) / 1e6


def _split_off_dynamic(
    arguments: list[Argument], limits: Limits
) -> tuple[list[Argument], list[Argument]]:
    """Those for the parameters, and the dynamic shared memory that follows them."""
    count = len(arguments)
    while limits.has_dynamic_local and count and isinstance(arguments[count - 1], Local):
        count -= 1
    return arguments[:count], arguments[count:]


def _with_random_input(argument: Argument) -> Argument:
    if isinstance(argument, Buffer) and argument.access == "read":
        return replace(argument, fill=RandomFill(DEFAULT_FILL_SEED))
    return argument


def _is_writable(argument: Argument) -> bool:
    return isinstance(argument, Buffer) and argument.access != "read"
