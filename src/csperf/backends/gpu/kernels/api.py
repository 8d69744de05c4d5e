"""The calls that load and launch a kernel. HIP's have the arguments of the CUDA driver's."""

import ctypes
from abc import ABC, abstractmethod
from collections.abc import Mapping
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from typing import Any, ClassVar

from csperf.model.errors import MissingError
from csperf.system.gpu.cuda_driver import ABSENT
from csperf.system.rocm import load_rocm_library

# The same in CUfunction_attribute and hipFunction_attribute.
MAX_THREADS, STATIC_SHARED_BYTES, LOCAL_BYTES, REGISTERS = 0, 1, 3, 4
_MAX_DYNAMIC_SHARED_BYTES = 8
_LIMIT_STACK_SIZE = 0

# Each call in CUDA's driver, and in HIP.
CALLS = {
    "init": ("cuInit", "hipInit"),
    "device": ("cuDeviceGet", "hipDeviceGet"),
    "device_name": ("cuDeviceGetName", "hipDeviceGetName"),
    "bus_id": ("cuDeviceGetPCIBusId", "hipDeviceGetPCIBusId"),
    "memory": ("cuMemGetInfo_v2", "hipMemGetInfo"),
    "load": ("cuModuleLoadData", "hipModuleLoadData"),
    "unload": ("cuModuleUnload", "hipModuleUnload"),
    "function": ("cuModuleGetFunction", "hipModuleGetFunction"),
    "function_attribute": ("cuFuncGetAttribute", "hipFuncGetAttribute"),
    "device_attribute": ("cuDeviceGetAttribute", "hipDeviceGetAttribute"),
    "allocate": ("cuMemAlloc_v2", "hipMalloc"),
    "free": ("cuMemFree_v2", "hipFree"),
    "allocate_on_host": ("cuMemHostAlloc", "hipHostMalloc"),
    "address_on_device": ("cuMemHostGetDevicePointer_v2", "hipHostGetDevicePointer"),
    "fill": ("cuMemsetD8Async", "hipMemsetD8Async"),
    "upload": ("cuMemcpyHtoDAsync_v2", "hipMemcpyHtoDAsync"),
    "download": ("cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync"),
    "stream": ("cuStreamCreate", "hipStreamCreateWithFlags"),
    "query": ("cuStreamQuery", "hipStreamQuery"),
    "synchronize": ("cuCtxSynchronize", "hipDeviceSynchronize"),
    "event": ("cuEventCreate", "hipEventCreateWithFlags"),
    "record": ("cuEventRecord", "hipEventRecord"),
    "elapsed": ("cuEventElapsedTime", "hipEventElapsedTime"),
    "launch": ("cuLaunchKernel", "hipModuleLaunchKernel"),
}


class GpuError(Exception):
    """Its text is the driver's name for the error."""


class GpuApi(ABC):
    """A number is passed as an int; anything wider must come as its ctypes type."""

    # Its column of CALLS.
    column: ClassVar[int]
    # The numbers of device attributes. Those for Y and Z follow those for X.
    attributes: ClassVar[Mapping[str, int]]
    # For host memory that the device sees changing while a kernel runs.
    mapped_memory: ClassVar[int]

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        try:
            self.functions = {key: library[names[self.column]] for key, names in CALLS.items()}
        except AttributeError as error:
            raise MissingError(f"the GPU's driver lacks a call ({error}); upgrade it") from None
        self.call("init", 0)

    def call(self, name: str, *arguments: Any) -> None:
        self.check(self.functions[name](*arguments))

    def check(self, status: int) -> None:
        if status:
            raise GpuError(self.error_name(status) or f"error {status}")

    def handle(self, name: str, *arguments: Any) -> c_void_p:
        answer = c_void_p()
        self.call(name, byref(answer), *arguments)
        return answer

    def number(self, name: str, *arguments: Any) -> int:
        answer = c_int()
        self.call(name, byref(answer), *arguments)
        return answer.value

    def text(self, name: str, *arguments: Any) -> str:
        answer = ctypes.create_string_buffer(256)
        self.call(name, answer, len(answer) - 1, *arguments)
        return answer.value.decode(errors="replace")

    @abstractmethod
    def error_name(self, status: int) -> str | None: ...

    @abstractmethod
    def open(self, device: int) -> None:
        """Makes the device's context the current one."""

    def prepare(self, function: c_void_p, shared_bytes: int) -> None:  # noqa: B027
        """Readies the device for a kernel with this much dynamic shared memory."""


class CudaApi(GpuApi):
    column = 0
    attributes: ClassVar = {"block_x": 2, "grid_x": 5, "cache_bytes": 38, "shared_bytes": 97}
    mapped_memory = 0x2

    def __init__(self) -> None:
        try:
            library = ctypes.CDLL("libcuda.so.1")
        except OSError:
            raise MissingError(f"{ABSENT}; reinstall the NVIDIA driver") from None
        super().__init__(library)

    def error_name(self, status: int) -> str | None:
        name = c_char_p()
        self._library.cuGetErrorName(status, byref(name))
        return name.value.decode() if name.value else None

    def open(self, device: int) -> None:
        context = c_void_p()
        self.check(self._library.cuDevicePrimaryCtxRetain(byref(context), device))
        self.check(self._library.cuCtxSetCurrent(context))

    def prepare(self, function: c_void_p, shared_bytes: int) -> None:
        library = self._library
        if shared_bytes:  # more than 48 KiB must be asked for
            self.check(
                library.cuFuncSetAttribute(function, _MAX_DYNAMIC_SHARED_BYTES, shared_bytes)
            )
        # Left to the launch, growing the stacks would wait for the stream that is being held.
        needed, present = self.number("function_attribute", LOCAL_BYTES, function), c_size_t()
        self.check(library.cuCtxGetLimit(byref(present), _LIMIT_STACK_SIZE))
        if needed > present.value:
            self.check(library.cuCtxSetLimit(_LIMIT_STACK_SIZE, c_size_t(needed)))


class HipApi(GpuApi):
    column = 1
    attributes: ClassVar = {"block_x": 26, "grid_x": 29, "cache_bytes": 19, "shared_bytes": 74}
    mapped_memory = 0x2 | 0x40000000

    def __init__(self) -> None:
        super().__init__(load_rocm_library("amdhip64"))

    def error_name(self, status: int) -> str | None:
        self._library.hipGetErrorName.restype = c_char_p
        name: bytes | None = self._library.hipGetErrorName(status)
        return name.decode() if name else None

    def open(self, device: int) -> None:
        self.check(self._library.hipSetDevice(device))
