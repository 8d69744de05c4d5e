"""Finds every queue that pyopencl has put work on, since OpenCL cannot wait for a whole device."""

from __future__ import annotations

import functools
import importlib.abc
import importlib.machinery
import sys
import types
from collections.abc import Callable
from typing import Any

_EXTENSION = "pyopencl._cl"
_GPU_TYPE = 4
# Drivers give the size of the first level, if any.
_EVICTION_BYTES = 256 << 20


class OpenClQueues(importlib.abc.MetaPathFinder):
    """Wraps the functions that take a queue, as pyopencl is imported.

    A queue's constructor cannot be wrapped, and a queue that was dropped goes on working.
    """

    name = "pyopencl"

    def __init__(self) -> None:
        self._queues: dict[int, Any] = {}
        self._eviction_buffers: dict[int, Any] = {}
        self.is_used = self.used_a_gpu = False
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name != _EXTENSION:
            return None
        sys.meta_path.remove(self)
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path)
        spec = next(filter(None, specs), None)
        if spec is not None and isinstance(spec.loader, importlib.machinery.ExtensionFileLoader):
            execute = spec.loader.exec_module

            def execute_and_wrap(module: types.ModuleType) -> None:
                execute(module)
                self._wrap(module)

            spec.loader.exec_module = execute_and_wrap  # type: ignore[method-assign]
        return spec

    def _wrap(self, extension: types.ModuleType) -> None:
        for name, function in list(vars(extension).items()):
            if name.lstrip("_").startswith("enqueue_"):
                setattr(extension, name, self._noting_its_queue(function, extension.CommandQueue))

    def _noting_its_queue(self, enqueue: Callable[..., Any], queue_type: Any) -> Callable[..., Any]:
        queues = self._queues

        @functools.wraps(enqueue)
        def noting(queue: Any, *arguments: Any, **keywords: Any) -> Any:
            event = enqueue(queue, *arguments, **keywords)
            handle = queue.int_ptr
            if handle not in queues:
                queues[handle] = queue_type.from_int_ptr(handle)
            return event

        return noting

    def discover(self) -> None:
        """Also lets go of the queues that nobody else holds. They must be idle."""
        for handle, queue in list(self._queues.items()):
            self.is_used = True
            self.used_a_gpu |= bool(queue.device.type & _GPU_TYPE)
            if queue.reference_count == 1:
                del self._queues[handle]

    def wait(self) -> None:
        if self._queues:
            for queue in list(self._queues.values()):
                queue.finish()

    def evict(self) -> None:
        """A CPU device's caches are the host's."""
        for queue in list(self._queues.values()):
            if queue.device.type & _GPU_TYPE:
                opencl, context = sys.modules["pyopencl"], queue.context
                size = min(_EVICTION_BYTES, queue.device.max_mem_alloc_size)
                if context.int_ptr not in self._eviction_buffers:
                    buffer = opencl.Buffer(context, opencl.mem_flags.READ_WRITE, size)
                    self._eviction_buffers[context.int_ptr] = buffer
                buffer = self._eviction_buffers[context.int_ptr]
                opencl.enqueue_fill_buffer(queue, buffer, bytes(4), 0, size)
