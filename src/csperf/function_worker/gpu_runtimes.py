"""The CUDA driver and the HIP runtime, through which every library's streams are reached.

Neither is loaded or started here: a function that uses no GPU must not come to hold one.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable
from typing import Any

from .channel import RefusalError

_CUDA_L2_CACHE_SIZE = 38
# HIP's number for that attribute differs between versions. This covers an MI300's last level.
_HIP_EVICTION_BYTES = 512 << 20


class _Runtime:
    name: str

    def __init__(self, path: str) -> None:
        self._library = ctypes.CDLL(path)
        self._eviction_buffers: dict[int, tuple[ctypes.c_void_p, ctypes.c_size_t]] = {}

    def _call(self, function: str, *arguments: Any) -> None:
        error = getattr(self._library, function)(*arguments)
        if error:
            raise RefusalError(
                f"the GPU reported {self._error_name(error)} in {function}; check the kernels' "
                "indices, and the GPU's free memory"
            )

    def _error_name(self, error: int) -> str:
        return f"error {error}"

    def _eviction_buffer(
        self, key: int, allocate: str, size: Callable[[], int]
    ) -> tuple[ctypes.c_void_p, ctypes.c_size_t]:
        if key not in self._eviction_buffers:
            address, length = ctypes.c_void_p(), ctypes.c_size_t(size())
            self._call(allocate, ctypes.byref(address), length)
            self._eviction_buffers[key] = address, length
        return self._eviction_buffers[key]


class Cuda(_Runtime):
    name = "cuda"

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._contexts: dict[int, ctypes.c_void_p] = {}
        self._primary: dict[int, ctypes.c_void_p] = {}

    def discover(self) -> int:
        """Returns the number of contexts: each device's primary one, which the libraries share."""
        count, flags, is_active = ctypes.c_int(), ctypes.c_uint(), ctypes.c_int()
        if self._library.cuDeviceGetCount(ctypes.byref(count)):  # the driver is not started
            return 0
        for ordinal in set(range(count.value)) - self._primary.keys():
            device, context = ctypes.c_int(), ctypes.c_void_p()
            self._call("cuDeviceGet", ctypes.byref(device), ordinal)
            state = ctypes.byref(flags), ctypes.byref(is_active)
            self._call("cuDevicePrimaryCtxGetState", device, *state)
            if is_active.value:
                self._call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
                self._primary[ordinal] = context
        current = ctypes.c_void_p()
        if "pycuda" in sys.modules:  # which makes contexts of its own
            self._library.cuCtxGetCurrent(ctypes.byref(current))
        self._contexts = {it.value: it for it in (*self._primary.values(), current) if it.value}
        return len(self._contexts)

    def wait(self) -> None:
        self._in_each_context(lambda _: self._call("cuCtxSynchronize"))

    def evict(self) -> None:
        def overwrite(key: int) -> None:
            address, length = self._eviction_buffer(key, "cuMemAlloc_v2", self._twice_the_l2)
            self._call("cuMemsetD8_v2", address, 0, length)

        self._in_each_context(overwrite)

    def _twice_the_l2(self) -> int:
        device, size = ctypes.c_int(), ctypes.c_int()
        self._call("cuCtxGetDevice", ctypes.byref(device))
        self._call("cuDeviceGetAttribute", ctypes.byref(size), _CUDA_L2_CACHE_SIZE, device)
        return 2 * size.value

    def _in_each_context(self, action: Callable[[int], None]) -> None:
        current = ctypes.c_void_p()
        self._library.cuCtxGetCurrent(ctypes.byref(current))
        for key, context in self._contexts.items():
            if key == current.value:
                action(key)
                continue
            self._call("cuCtxSetCurrent", context)
            try:
                action(key)
            finally:
                self._library.cuCtxSetCurrent(current)

    def _error_name(self, error: int) -> str:
        name = ctypes.c_char_p()
        self._library.cuGetErrorName(error, ctypes.byref(name))
        return name.value.decode() if name.value else super()._error_name(error)


class Hip(_Runtime):
    """Any call starts this runtime, so it is made only once the process holds an AMD GPU."""

    name = "hip"
    _count = 0

    def discover(self) -> int:
        count = ctypes.c_int()
        self._count = 0 if self._library.hipGetDeviceCount(ctypes.byref(count)) else count.value
        return self._count

    def wait(self) -> None:
        self._on_each_device(lambda _: self._call("hipDeviceSynchronize"))

    def evict(self) -> None:
        def overwrite(key: int) -> None:
            address, length = self._eviction_buffer(key, "hipMalloc", lambda: _HIP_EVICTION_BYTES)
            self._call("hipMemset", address, 0, length)

        self._on_each_device(overwrite)

    def _on_each_device(self, action: Callable[[int], None]) -> None:
        current = ctypes.c_int()
        self._call("hipGetDevice", ctypes.byref(current))
        try:
            for device in range(self._count):
                self._call("hipSetDevice", device)
                action(device)
        finally:
            self._library.hipSetDevice(current)
