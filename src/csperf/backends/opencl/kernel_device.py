"""Builds and launches one kernel through pyopencl. Only the worker process imports this."""

import contextlib
import functools
import os
import re
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import pyopencl as cl

from csperf.backends.opencl.driver import all_devices, describe_devices
from csperf.backends.opencl.typedefs import ASKING_KERNEL, resolve_typedefs
from csperf.build.kernel_resources import from_ptxas
from csperf.model.build import Compiler, KernelFigures
from csperf.model.errors import LaunchError
from csperf.model.function import CacheState
from csperf.targets.kernel.arguments import Access
from csperf.targets.kernel.cache import eviction_bytes
from csperf.targets.kernel.device import Compiled, KernelDevice, Limits, Sizes
from csperf.targets.kernel.fills import Data
from csperf.targets.kernel.signature import Parameter, Space
from csperf.targets.kernel.source import line_title, read_kernel_text, without_comments

_OPAQUE = re.compile(r"\b(?:image[123]d\w*_t|sampler_t|queue_t)\b")
_SWEEP_STEP = 32
_SWEEP = f"""__kernel void csperf_sweep(__global char *data) {{
    if (!data[get_global_id(0) * {_SWEEP_STEP}]) data[0] = 1;
}}"""
_FLAGS = {
    "read": cl.mem_flags.READ_ONLY,
    "write": cl.mem_flags.WRITE_ONLY,
    "readwrite": cl.mem_flags.READ_WRITE,
}
_SPACES: dict[int, Space] = {
    cl.kernel_arg_address_qualifier.GLOBAL: "global",
    cl.kernel_arg_address_qualifier.CONSTANT: "constant",
    cl.kernel_arg_address_qualifier.LOCAL: "local",
}


class OpenClDevice(KernelDevice):
    error = cl.Error
    list_devices = staticmethod(describe_devices)

    def __init__(self, index: int) -> None:
        self._device = list(all_devices())[index][2]
        self._context = cl.Context([self._device])
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        self._queue = cl.CommandQueue(self._context, properties=profiling)
        self._buffers: dict[int, cl.Buffer] = {}
        self._questions = self._asked_in_program = ""

    def compile(self, source: str, flags: str) -> Compiled:
        self._buffers.clear()
        self._text = f'#line 1 "{line_title(source)}"\n{read_kernel_text(source)}\n'
        self._flags = f"-cl-kernel-arg-info -I {_include_path(source)} {flags}"
        # The last build's questions about typedefs are likely to come again, as in a search.
        time_ms, failure = self._build_program(self._questions)
        if failure and self._questions:
            time_ms, failure = self._build_program("")
        log = ""
        with contextlib.suppress(cl.Error, UnicodeError):
            log = str(self._program.get_build_info(self._device, cl.program_build_info.LOG))
        names = "" if failure else str(self._program.get_info(cl.program_info.KERNEL_NAMES))
        own = [name for name in names.split(";") if not name.startswith(ASKING_KERNEL)]
        kernel_names = _in_source_order(own, self._text)
        told = tuple(kernel for kernel in from_ptxas(log).values() if kernel.name in own)
        version = f"{self._device.platform.name.strip()} {self._device.driver_version.strip()}"
        return Compiled(
            compiler=Compiler("opencl", (), "other", version),
            time_ms=time_ms,
            log=log + failure,
            kernel_names=kernel_names,
            resources=told,
            runtime_figures=() if told else tuple(map(self._figures, kernel_names)),
            has_bad_flags="INVALID_BUILD_OPTIONS" in log + failure,
        )

    def load(self, name: str) -> None:
        self._kernel = cl.Kernel(self._program, name)

    def limits(self) -> Limits:
        info = cl.kernel_work_group_info
        required = self._kernel.get_work_group_info(info.COMPILE_WORK_GROUP_SIZE, self._device)
        return Limits(
            buffer_bytes=self._device.max_mem_alloc_size,
            local_bytes=self._device.local_mem_size,
            group_items=self._kernel.get_work_group_info(info.WORK_GROUP_SIZE, self._device),
            required_group=tuple(required) if any(required) else None,
        )

    def parameters(self) -> list[Parameter] | int:
        try:
            parameters = [self._parameter(at) for at in range(self._kernel.num_args)]
        except cl.Error:
            return self._kernel.num_args
        if opaque := [parameter for parameter in parameters if _OPAQUE.search(parameter.type_name)]:
            raise LaunchError(
                f"no --kernel-arg can make `{opaque[0]}` of the kernel "
                f"{self._kernel.function_name}; launch it from a host program, with "
                "--backend opencl"
            )
        return resolve_typedefs(parameters, self._required_sizes)

    def set_scalar(self, position: int, value: Any) -> None:
        self._kernel.set_arg(position, value)

    def set_local(self, position: int, size_bytes: int) -> None:
        memory: Any = cl.LocalMemory(size_bytes)  # pyopencl's annotations leave this type out
        self._kernel.set_arg(position, memory)

    def allocate(self, position: int, access: Access, size_bytes: int) -> None:
        self._buffers[position] = cl.Buffer(self._context, _FLAGS[access], size_bytes)
        self._kernel.set_arg(position, self._buffers[position])

    def upload(self, position: int, data: Data) -> cl.Event:
        event = cl.enqueue_copy(self._queue, self._buffers[position], data)
        self._queue.finish()
        return event

    def download(self, position: int, data: Data) -> cl.Event:
        return cl.enqueue_copy(self._queue, data, self._buffers[position])

    def prime(self, global_size: Sizes, local_size: Sizes | None, cache: CacheState) -> None:
        if cache == "cold":
            sweep, memory = self._eviction
            cl.enqueue_nd_range_kernel(self._queue, sweep, (memory.size // _SWEEP_STEP,), None)
            self._queue.finish()

    def launch(self, global_size: Sizes, local_size: Sizes | None) -> cl.Event:
        event = cl.enqueue_nd_range_kernel(self._queue, self._kernel, global_size, local_size)
        self._queue.finish()
        return event

    def wait(self, event: cl.Event) -> None:
        event.wait()

    def round_trip(self) -> None:
        cl.enqueue_marker(self._queue).wait()

    def times_ns(self, event: cl.Event) -> tuple[int, int, int]:
        return event.profile.queued, event.profile.start, event.profile.end

    @functools.cached_property
    def _eviction(self) -> tuple[cl.Kernel, cl.Buffer]:
        """A kernel that reads a large buffer. Reading leaves no lines to be written back."""
        device = self._device
        is_gpu = bool(device.type & cl.device_type.GPU)
        size_bytes = eviction_bytes(device.global_mem_cache_size, is_gpu, device.max_mem_alloc_size)
        memory = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, size_bytes >> 20 << 20)
        # Pages that were never written could all be one page of zeros.
        cl.enqueue_fill_buffer(self._queue, memory, b"\1" * 128, 0, memory.size)
        program = cl._cl._Program(self._context, _SWEEP)
        self._build(program, "")
        sweep = cl.Kernel(program, "csperf_sweep")
        sweep.set_arg(0, memory)
        return sweep, memory

    def _build_program(self, questions: str) -> tuple[float | None, str]:
        """The time that it took, or else the driver's error."""
        # pyopencl's own Program would add options and answer from a cache.
        self._program = cl._cl._Program(self._context, self._text + questions)
        self._asked_in_program, start_ns = questions, time.monotonic_ns()
        try:
            self._build(self._program, self._flags)
        except cl.Error as error:
            return None, f"\n{error}"
        return (time.monotonic_ns() - start_ns) / 1e6, ""

    def _figures(self, name: str) -> KernelFigures:
        info, device = cl.kernel_work_group_info, self._device
        # A CPU's driver has no private memory to speak of, and PoCL gives a constant.
        is_gpu = bool(device.type & cl.device_type.GPU)
        shared_bytes = stack_bytes = None
        with contextlib.suppress(cl.Error):
            ask: Callable[..., Any] = cl.Kernel(self._program, name).get_work_group_info
            shared_bytes = ask(info.LOCAL_MEM_SIZE, device)
            stack_bytes = ask(info.PRIVATE_MEM_SIZE, device) if is_gpu else None
        fix = " For them, add --compiler-flag=-cl-nv-verbose." * ("cl_nv_" in device.extensions)
        return KernelFigures(
            name=name,
            shared_bytes=shared_bytes,
            stack_bytes=stack_bytes,
            unknown_because=f"OpenCL has no query for a kernel's registers or spills.{fix}",
        )

    def _build(self, program: Any, options: str) -> None:
        with warnings.catch_warnings(action="ignore"):
            program._build(os.fsencode(options), [self._device])

    def _required_sizes(self, more_source: str, kernels: Sequence[str]) -> list[int] | None:
        program, size = self._program, cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE
        try:
            if more_source != self._asked_in_program:
                program = cl._cl._Program(self._context, self._text + more_source)
                self._build(program, f"{self._flags} -w")
            self._questions = more_source
            built: list[Any] = [cl.Kernel(program, name) for name in kernels]
            return [kernel.get_work_group_info(size, self._device)[0] for kernel in built]
        except cl.Error:
            return None

    def _parameter(self, position: int) -> Parameter:
        ask: Callable[..., Any] = self._kernel.get_arg_info
        info = cl.kernel_arg_info
        return Parameter(
            name=ask(position, info.NAME),
            space=_SPACES.get(ask(position, info.ADDRESS_QUALIFIER), "private"),
            type_name=ask(position, info.TYPE_NAME),
            const=bool(ask(position, info.TYPE_QUALIFIER) & cl.kernel_arg_type_qualifier.CONST),
        )


def _include_path(source: str) -> str:
    """Drivers split their options at spaces, each with its own idea of quoting."""
    directory = os.path.dirname(os.path.abspath(source))
    if re.fullmatch(r"[\w./+-]+", directory, re.ASCII):
        return directory
    return f"/proc/{os.getpid()}/fd/{os.open(directory, os.O_RDONLY)}"


def _in_source_order(names: Sequence[str], text: str) -> tuple[str, ...]:
    code = without_comments(text)

    def offset(name: str) -> int:
        match = re.search(rf"\bvoid\s+{re.escape(name)}\s*\(", code)
        return match.start() if match else len(code)

    return tuple(sorted(filter(None, names), key=offset))
