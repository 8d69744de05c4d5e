"""One stream, whose commands are timed by a pair of the device's events.

An event that is recorded on an idle stream is stamped at once, so the pair would count the
microseconds in which the host is still sending the launch. A small kernel therefore holds the
stream until both events and the launch are queued, as in NVBench.
"""

import ctypes
import time
from collections.abc import Sequence
from ctypes import byref, c_float, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any

from csperf.backends.gpu.kernels.api import GpuApi, GpuError
from csperf.model.errors import LaunchError
from csperf.targets.kernel.device import Sizes

# The hold gives up after a second or so, in case the launch itself waits for the device.
HELPER_SOURCE = """\
extern "C" __global__ void csperf_hold(volatile int *flags) {
    flags[0] = 1;
    __threadfence_system();
    for (int polls = 0; polls < 2000000; polls++)
        if (flags[1]) return;
    flags[2] = 1;
}
extern "C" __global__ void csperf_sweep(char *data, unsigned long long bytes) {
    unsigned long long step = 32ull * gridDim.x * blockDim.x;
    for (auto at = 32ull * (blockIdx.x * blockDim.x + threadIdx.x); at < bytes; at += step)
        if (!data[at]) data[0] = 1;
}
extern "C" __global__ void csperf_nothing() {}
"""
_HOLDING, _RELEASED, _GAVE_UP = range(3)
_HOLD_PATIENCE_S = 1.0
_NON_BLOCKING = 1
_SWEEP_SHAPE = (1024,), (256,)


@dataclass
class Span:
    """The length is by the device's clock, and None if unknown. The host's clock places it."""

    queued_ns: int
    start_ns: int
    length_ns: int | None = None


class Launcher:
    """A kernel with its shape and arguments, converted ahead of the timed call."""

    def __init__(
        self, function: c_void_p, grid: Sizes, block: Sizes, values: Sequence[Any], shared: int = 0
    ) -> None:
        self._values = values
        self.pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        self.head = (function, *(*grid, 1, 1)[:3], *(*block, 1, 1)[:3], shared)


class TimedStream:
    def __init__(self, api: GpuApi, helper_image: bytes) -> None:
        self._api = api
        self._stream = api.handle("stream", _NON_BLOCKING)
        self._start, self._end = api.handle("event", 0), api.handle("event", 0)
        self._image = helper_image  # HIP may go on reading it
        module = api.handle("load", helper_image)
        hold, self._sweep, nothing = (
            api.handle("function", module, name)
            for name in (b"csperf_hold", b"csperf_sweep", b"csperf_nothing")
        )
        flags = api.handle("allocate_on_host", c_size_t(64), api.mapped_memory)
        self._flags = (ctypes.c_int * 3).from_address(flags.value or 0)
        self._hold = Launcher(hold, (1,), (1,), [api.handle("address_on_device", flags, 0)])
        self._nothing = Launcher(nothing, (1,), (1,), [])

    def copy(self, way: str, to: c_void_p, source: c_void_p, size_bytes: int) -> Span:
        api, start_ns = self._api, time.monotonic_ns()
        api.call("record", self._start, self._stream)
        api.call(way, to, source, c_size_t(size_bytes), self._stream)
        api.call("record", self._end, self._stream)
        api.call("synchronize")
        return Span(start_ns, start_ns, self._elapsed_ns())

    def fill(self, address: c_void_p, size_bytes: int) -> None:
        self._api.call("fill", address, 1, c_size_t(size_bytes), self._stream)

    def sweep(self, address: c_void_p, size_bytes: int) -> None:
        """Reads a filled buffer through the caches. Reading leaves no lines to be written back."""
        self._queue(Launcher(self._sweep, *_SWEEP_SHAPE, [address, c_size_t(size_bytes)]))
        self._api.call("synchronize")

    def round_trip(self) -> None:
        self._queue(self._nothing)
        self._api.call("synchronize")

    def hold(self) -> None:
        """Must come before each `launch`."""
        flags = self._flags
        flags[:] = [0, 0, 0]
        self._queue(self._hold)
        self._api.call("record", self._start, self._stream)
        self._api.functions["query"](self._stream)  # under WSL, this submits what was queued
        deadline = time.monotonic() + _HOLD_PATIENCE_S
        while not flags[_HOLDING] and time.monotonic() < deadline:
            pass

    def launch(self, kernel: Launcher) -> Span:
        queued_ns = time.monotonic_ns()
        try:
            self._queue(kernel)
            self._api.call("record", self._end, self._stream)
        finally:
            start_ns = time.monotonic_ns()
            self._flags[_RELEASED] = 1
        try:
            self._api.call("synchronize")
        except GpuError as error:
            raise LaunchError(
                f"the kernel crashed on the device ({error}); check its indices against its "
                "buffer sizes, and give dynamic shared memory as --kernel-arg local:TYPE:COUNT"
            ) from None
        return Span(queued_ns, start_ns)

    def read_length(self, span: Span) -> None:
        """Of the latest launch."""
        span.length_ns = None if self._flags[_GAVE_UP] else self._elapsed_ns()

    def _queue(self, kernel: Launcher) -> None:
        self._api.call("launch", *kernel.head, self._stream, kernel.pointers, None)

    def _elapsed_ns(self) -> int:
        elapsed_ms = c_float()
        self._api.call("elapsed", byref(elapsed_ms), self._start, self._end)
        return round(elapsed_ms.value * 1e6)
