"""Waits for all the work that the function's libraries have started, and empties the caches."""

from __future__ import annotations

import glob
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .jax_arrays import JaxArrays
from .opencl_queues import OpenClQueues

if TYPE_CHECKING:
    from .gpu_runtimes import Cuda, Hip

# These put their work on the streams of the CUDA driver or the HIP runtime.
_GPU_LIBRARIES = ("torch", "cupy", "numba.cuda", "triton")
_DEFAULT_CACHE_BYTES = 64 << 20
_MOST_EVICTION_BYTES = 1 << 30


def mapped_files() -> set[str]:
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        return {line[line.index("/") : -1] for line in maps if "/" in line}


class Devices:
    """Make it before the user's code is imported."""

    def __init__(self) -> None:
        self._opencl = OpenClQueues()
        self._runtimes: dict[str, Cuda | Hip] = {}
        self._active: list[Cuda | Hip] = []
        self._jax: JaxArrays | None = None
        self._torch_devices: list[str] = []
        self._waits: list[Callable[[], object]] = [self._opencl.wait]
        self._found: tuple[object, ...] = (False, [], [])
        self._eviction_buffer = b""

    def must_keep(self, result: Any) -> bool:
        """JAX can wait only for the arrays that are still held."""
        return bool(self._jax and self._jax.held_by(result))

    def wait(self) -> None:
        if self._jax:  # first, since it launches from threads of its own
            self._jax.wait()
        for wait in self._waits:
            wait()

    def note_idle(self) -> None:
        if self._jax:
            self._jax.note_all_ready()

    def wait_quickly(self, kept: list[Any]) -> None:
        """Of JAX's arrays, only for those in the results that were kept."""
        if kept and self._jax:
            self._jax.wait_for(kept)
        for wait in self._waits:
            wait()

    def may_have_missed_work(self) -> bool:
        """Whether `wait_quickly` has left out some that began after `note_idle`."""
        return bool(self._jax and self._jax.has_other_arrays())

    def discover(self) -> bool:
        """Looks for runtimes that have started. Returns whether `wait` has more to wait for."""
        self._opencl.wait()
        self._opencl.discover()
        self._find_gpu_runtimes()
        counts = [(runtime, runtime.discover()) for runtime in self._runtimes.values()]
        self._active = [runtime for runtime, count in counts if count]
        # Asking JAX for its arrays would start its backends.
        bridge = sys.modules.get("jax._src.xla_bridge")
        platforms = list(getattr(bridge, "_backends", [None])) if bridge else []
        self._jax = JaxArrays(sys.modules["jax"], platforms) if platforms else None
        # PyTorch waits by itself where no driver was found to do it.
        self._torch_devices = [
            name
            for name in (("xpu",) if self._runtimes else ("xpu", "cuda"))
            if getattr(sys.modules.get(f"torch.{name}"), "is_initialized", bool)()
        ]
        self._waits = [
            *(runtime.wait for runtime in self._active),
            *([self._wait_for_torch] if self._torch_devices else ()),
            self._opencl.wait,
        ]
        before = self._found
        self._found = bool(self._jax), [c for c in counts if c[1]], self._torch_devices
        return self._found != before

    def waited_for(self) -> list[str]:
        names = [runtime.name for runtime in self._active]
        if names:
            names += (name.partition(".")[0] for name in _GPU_LIBRARIES if name in sys.modules)
        names += ["torch"] * bool(self._torch_devices) + ["jax"] * bool(self._jax)
        return sorted({*names, *["pyopencl"] * self._opencl.is_used})

    def gpu_runtimes(self) -> list[str]:
        """Those through which this process holds a GPU."""
        names = [runtime.name for runtime in self._active]
        return names + self._torch_devices + ["opencl"] * self._opencl.used_a_gpu

    def evict_caches(self) -> None:
        if not self._eviction_buffer:
            self._eviction_buffer = b"\1" * min(2 * _largest_cache_bytes(), _MOST_EVICTION_BYTES)
        # It is read, since a large write goes past the caches.
        self._eviction_buffer.find(0)
        for runtime in self._active:
            runtime.evict()
        self._opencl.evict()
        self.wait()

    def _find_gpu_runtimes(self) -> None:
        files = mapped_files()
        holds_amd_gpu = any(file.startswith(("/dev/kfd", "/dev/dri/render")) for file in files)
        for file in files - self._runtimes.keys():
            name = os.path.basename(file)
            is_cuda = name.startswith("libcuda.so")
            if is_cuda or (holds_amd_gpu and name.startswith("libamdhip64")):
                from .gpu_runtimes import Cuda, Hip

                self._runtimes[file] = Cuda(file) if is_cuda else Hip(file)

    def _wait_for_torch(self) -> None:
        for name in self._torch_devices:
            devices = sys.modules[f"torch.{name}"]
            for device in range(devices.device_count()):
                devices.synchronize(device)


def _largest_cache_bytes() -> int:
    sizes = []
    for path in glob.glob("/sys/devices/system/cpu/cpu0/cache/index*/size"):
        with open(path) as file:
            sizes.append(int(file.read().strip().rstrip("K")) << 10)
    return max(sizes, default=0) or _DEFAULT_CACHE_BYTES
