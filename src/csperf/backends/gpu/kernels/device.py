"""Builds and launches one CUDA or HIP kernel. Only the worker process imports this."""

import ctypes
import functools
from ctypes import byref, c_size_t, c_void_p
from typing import Any, ClassVar

from csperf.backends.gpu.kernels.api import (
    MAX_THREADS,
    STATIC_SHARED_BYTES,
    CudaApi,
    GpuApi,
    GpuError,
    HipApi,
)
from csperf.backends.gpu.kernels.compiler import RuntimeCompiler
from csperf.backends.gpu.kernels.hiprtc import Hiprtc
from csperf.backends.gpu.kernels.nvrtc import Nvrtc
from csperf.backends.gpu.kernels.program import Program
from csperf.backends.gpu.kernels.stream import HELPER_SOURCE, Launcher, Span, TimedStream
from csperf.model.device import Device, GpuInfo
from csperf.model.errors import BuildError, LaunchError, MissingError
from csperf.model.function import CacheState
from csperf.model.text import excerpt
from csperf.targets.kernel.arguments import Access
from csperf.targets.kernel.cache import eviction_bytes
from csperf.targets.kernel.device import BuildRequest, Compiled, Limits, Sizes, UntimedError
from csperf.targets.kernel.fills import Data
from csperf.targets.kernel.signature import Parameter


class ModuleDevice:
    """A KernelDevice that is an OfflineCompiler. The worker sees the chosen GPU as its first."""

    error = GpuError
    api_class: ClassVar[type[CudaApi | HipApi]]
    compiler_class: ClassVar[type[Nvrtc | Hiprtc]]

    def __init__(self, index: int | None) -> None:
        self._module: c_void_p | None = None
        self._buffers: list[c_void_p] = []
        self._eviction: tuple[c_void_p, int] | None = None
        self._stream: TimedStream
        if index is not None:
            self._api: GpuApi = self.api_class()
            self._device = self._api.number("device", 0)
            self._api.open(self._device)

    @classmethod
    def list_devices(cls) -> GpuInfo:
        try:
            api = cls.api_class()
            device = api.number("device", 0)
            name, bus_id = api.text("device_name", device), api.text("bus_id", device)
        except GpuError as error:
            raise MissingError(f"the driver offers no GPU ({error}); see `csperf doctor`") from None
        return GpuInfo(
            1, (Device(backend="", index=0, name=name, type="gpu", pci_bus_id=bus_id),), ()
        )

    def compile_for(self, request: BuildRequest) -> Compiled:
        self._release()
        self._architecture = request.architecture
        self._program = Program(self._compiler, request)
        return self._program.compiled

    def load(self, name: str) -> None:
        self._name = name
        self._module = self._load(self._program.image)
        symbol = self._program.symbol(name).encode()
        self._function = self._api.handle("function", self._module, symbol)
        self._values: dict[int, Any] = {}
        self._shared_bytes = 0
        if not hasattr(self, "_stream"):
            self._stream = TimedStream(self._api, self._helper_image())

    def limits(self) -> Limits:
        of_kernel = functools.partial(self._api.number, "function_attribute")
        static_bytes = of_kernel(STATIC_SHARED_BYTES, self._function)
        return Limits(
            buffer_bytes=self._memory_bytes(),
            local_bytes=self._attribute("shared_bytes") - static_bytes,
            group_items=of_kernel(MAX_THREADS, self._function),
            required_group=None,
            group_sides=tuple(self._attribute("block_x", axis) for axis in range(3)),
            grid_sides=tuple(self._attribute("grid_x", axis) for axis in range(3)),
            chooses_group=False,
            has_dynamic_local=True,
            static_local_bytes=static_bytes,
        )

    def parameters(self) -> list[Parameter]:
        return self._program.parameters(self._name)

    def set_scalar(self, position: int, value: Any) -> None:
        self._values[position] = ctypes.create_string_buffer(value.tobytes(), value.nbytes)

    def set_local(self, position: int, size_bytes: int) -> None:
        self._shared_bytes += size_bytes

    def allocate(self, position: int, access: Access, size_bytes: int) -> None:
        self._values[position] = self._api.handle("allocate", c_size_t(size_bytes))
        self._buffers.append(self._values[position])

    def upload(self, position: int, data: Data) -> Span:
        on_host = c_void_p(data.ctypes.data)
        return self._stream.copy("upload", self._values[position], on_host, data.nbytes)

    def download(self, position: int, data: Data) -> Span:
        on_host = c_void_p(data.ctypes.data)
        return self._stream.copy("download", on_host, self._values[position], data.nbytes)

    def prime(self, global_size: Sizes, local_size: Sizes | None, cache: CacheState) -> None:
        assert local_size is not None
        self._api.prepare(self._function, self._shared_bytes)
        grid = tuple(whole // part for whole, part in zip(global_size, local_size, strict=True))
        values = [self._values[position] for position in sorted(self._values)]
        self._launcher = Launcher(self._function, grid, local_size, values, self._shared_bytes)
        if cache == "cold":
            self._stream.sweep(*self._eviction_buffer())
        self._stream.hold()

    def launch(self, global_size: Sizes, local_size: Sizes | None) -> Span:
        return self._stream.launch(self._launcher)

    def wait(self, event: Span) -> None:
        self._stream.read_length(event)

    def round_trip(self) -> None:
        self._stream.round_trip()

    def times_ns(self, event: Span) -> tuple[int, int, int]:
        if event.length_ns is None:
            raise UntimedError(
                "The device started its clock before a launch was queued, so that launch has no "
                "device time."
            )
        return event.queued_ns, event.start_ns, event.start_ns + event.length_ns

    @functools.cached_property
    def _compiler(self) -> RuntimeCompiler:
        return self.compiler_class()

    def _load(self, image: bytes) -> c_void_p:
        try:
            return self._api.handle("load", image)
        except GpuError as error:
            raise LaunchError(
                f"the driver refused the code that {self._compiler.identity.version} built "
                f"({error}); build for this GPU's own architecture, with a compiler that is no "
                "newer than the driver"
            ) from None

    def _helper_image(self) -> bytes:
        built = self._compiler.build(HELPER_SOURCE, "csperf_timing", (), self._architecture, None)
        if built.image is None:
            raise BuildError(
                "csperf's timing kernels did not build; see `csperf doctor`"
                + excerpt(built.log.encode())
            )
        return built.image

    def _attribute(self, name: str, axis: int = 0) -> int:
        return self._api.number("device_attribute", self._api.attributes[name] + axis, self._device)

    def _memory_bytes(self) -> int:
        free, total = c_size_t(), c_size_t()
        self._api.call("memory", byref(free), byref(total))
        return total.value

    def _eviction_buffer(self) -> tuple[c_void_p, int]:
        if self._eviction is None:
            size_bytes = eviction_bytes(self._attribute("cache_bytes"), True, self._memory_bytes())
            self._eviction = self._api.handle("allocate", c_size_t(size_bytes)), size_bytes
            self._stream.fill(*self._eviction)
        return self._eviction

    def _release(self) -> None:
        while self._buffers:
            self._api.call("free", self._buffers.pop())
        if self._module is not None:
            module, self._module = self._module, None
            self._api.call("unload", module)


class NvidiaDevice(ModuleDevice):
    api_class = CudaApi
    compiler_class = Nvrtc


class AmdDevice(ModuleDevice):
    api_class = HipApi
    compiler_class = Hiprtc
