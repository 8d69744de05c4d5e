"""Sets up and launches one kernel. It lives in a worker process, where a driver may crash."""

import contextlib
import hashlib
import io
import math
import os
import pkgutil
import statistics
import time
from collections.abc import Iterator, Sequence

import numpy as np

from csperf.model.build import KernelSetup
from csperf.model.device import GpuInfo
from csperf.model.errors import LaunchError
from csperf.model.launch import Readback
from csperf.model.plan import DEFAULT_GLOBAL_SIZE, KernelOptions
from csperf.model.record import Record
from csperf.targets.kernel.arguments import Argument, Buffer, Local, Scalar
from csperf.targets.kernel.device import Compiled, Event, KernelDevice, Limits, Sizes
from csperf.targets.kernel.fills import Data, initial_data
from csperf.targets.kernel.signature import fitted_arguments
from csperf.tracing.trace import Kind, Records, State, blank_records

_DEFAULT_LOCAL_SIZE = 64
_COST_SAMPLES = 9

# A command's kind, its bytes or work items, the host's clock before the call, and its event.
_Command = tuple[Kind, int, int, Event]


class Dispatched(Record, frozen=True):
    start_ns: int
    wall_ns: int
    records: Records
    readbacks: tuple[Readback, ...]


class KernelRunner:
    """Its methods are called in the order in which they stand."""

    def load_driver(self, device_class: str) -> GpuInfo:
        found: type[KernelDevice] = pkgutil.resolve_name(device_class)
        self._device_class = found
        return found.list_devices()

    def compile(self, index: int, source: str, flags: str, diagnostic: str) -> Compiled:
        start_ns = time.monotonic_ns()
        with self._refusal("a context", f"check the device with `{diagnostic}`"):
            self._device = self._device_class(index)
        self._context_time_ms = _since_ms(start_ns)
        self._flags = flags
        return self._device.compile(source, flags)

    def set_up(
        self, name: str, options: KernelOptions, arguments: list[Argument]
    ) -> tuple[KernelSetup, Records]:
        start_ns = time.monotonic_ns()
        with self._refusal(f"the kernel {name}", "check its definition"):
            self._device.load(name)
        creation_ms = _since_ms(start_ns)
        limits = self._device.limits()
        self._global_size = options.global_size or DEFAULT_GLOBAL_SIZE
        self._local_size = _local_size(self._global_size, options.local_size, limits)
        inferred = not arguments
        arguments, unchecked = fitted_arguments(
            name, self._device.parameters(), arguments, self._global_size
        )
        allocation_ms = self._bind(arguments, limits)
        writable = [at for at, given in enumerate(arguments) if _is_writable(given)]
        self._downloads: dict[int, Data] = {}
        for position in options.readbacks or (writable[:1] if inferred else ()):
            if position not in self._buffers:
                raise LaunchError(
                    f"--readback-arg {position} is not a buffer; of the kernel's parameters, "
                    f"counted from 0, the buffers are {list(self._buffers)}"
                )
            self._downloads[position] = self._buffers[position].copy()
        start_ns = time.monotonic_ns()
        uploads = self._upload()
        setup = KernelSetup(
            upload_time_ms=_since_ms(start_ns),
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
        )
        return setup, self._records(uploads)

    def launch_cost_ms(self) -> float:
        def round_trip_ms() -> float:
            start_ns = time.monotonic_ns()
            self._device.round_trip()
            return _since_ms(start_ns)

        return statistics.median(round_trip_ms() for _ in range(_COST_SAMPLES))

    def dispatch(self, reset: bool) -> Dispatched:
        commands = self._upload() if reset else []
        with self._refusal("the launch", "check --global-size, --local-size and the buffer sizes"):
            start_ns = time.monotonic_ns()
            event = self._device.launch(self._global_size, self._local_size)
            wall_ns = time.monotonic_ns() - start_ns
            self._device.wait(event)
        commands.append((Kind.KERNEL, math.prod(self._global_size), start_ns, event))
        readbacks = tuple(self._download(position, commands) for position in self._downloads)
        return Dispatched(start_ns, wall_ns, self._records(commands), readbacks)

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
        sha256 = hashlib.sha256(data.data).hexdigest()
        return Readback(position, sha256, first if math.isfinite(first) else None, time_ms)

    def _records(self, commands: Sequence[_Command]) -> Records:
        records = blank_records(len(commands))
        records["process"] = records["thread"] = os.getpid()
        for at, (kind, amount, host_ns, event) in enumerate(commands):
            record = records[at]
            record["kind"], record["amount"], record["host_ns"] = kind, amount, host_ns
            record["state"] = State.FINISHED
            if kind == Kind.KERNEL:
                record["items_y"], record["items_z"] = (*self._global_size, 1, 1)[1:3]
            if kind == Kind.KERNEL and self._local_size:
                record["group_size"] = math.prod(self._local_size)
                record["group_y"], record["group_z"] = (*self._local_size, 1, 1)[1:3]
            with contextlib.suppress(self._device.error):  # times left at zero prove nothing
                times_ns = self._device.times_ns(event)
                record["queued_ns"], record["start_ns"], record["end_ns"] = times_ns
        return records


def _since_ms(start_ns: int) -> float:
    return (time.monotonic_ns() - start_ns) / 1e6


def _local_size(global_size: Sizes, given: Sizes | None, limits: Limits) -> Sizes | None:
    size = given
    if size is None and limits.required_group:
        size = limits.required_group[: len(global_size)]
    elif size is None and len(global_size) == 1 and limits.group_items >= _DEFAULT_LOCAL_SIZE:
        size = None if global_size[0] % _DEFAULT_LOCAL_SIZE else (_DEFAULT_LOCAL_SIZE,)
    if size and math.prod(size) > limits.group_items:
        raise LaunchError(
            f"this device runs at most {limits.group_items:,} work items of the kernel in a "
            "group; lower --local-size"
        )
    return size


def _is_writable(argument: Argument) -> bool:
    return isinstance(argument, Buffer) and argument.access != "read"
