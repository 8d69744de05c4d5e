"""The host program of ceilings.cl. It prints amounts of work; csperf's trace has the times.

Usage: python -m csperf.backends.opencl.ceilings BYTES DEVICE
"""

import sys
import time
import warnings

import numpy as np
import pyopencl as cl

from csperf.backends.opencl.driver import all_devices
from csperf.native.parts import CALIBRATION

_CHAINS, _PASSES, _WAKE_UPS = 8, 4, 200
_PILOT_STEPS, _MOST_STEPS, _KERNEL_S = 1024, 1 << 22, 0.12


def main(most_bytes: int, index: int) -> bool:
    """Returns whether every result was right."""
    device = list(all_devices())[index][2]
    on_cpu, has_double = bool(device.type & cl.device_type.CPU), "cl_khr_fp64" in device.extensions
    context = cl.Context([device])
    queue = cl.CommandQueue(context)
    lanes, reads, group = (16, 4096, 1) if on_cpu else (4, 16, min(256, device.max_work_group_size))
    # Vectors wider than the CPU's would not fit its registers.
    floats = min(16, max(4, device.native_vector_width_float)) if on_cpu else 1
    doubles = max(1, floats // 2)
    options = f"-DON_CPU={on_cpu:d} -DHAS_DOUBLE={has_double:d} -DWORDS=uint{lanes} -DREADS={reads}"
    options += (
        f" -DSINGLE=float{floats if on_cpu else ''} -DDOUBLE=double{doubles if on_cpu else ''}"
    )
    program = cl.Program(context, (CALIBRATION / "ceilings.cl").read_text()).build(options)
    kernels = {kernel.function_name: kernel for kernel in program.all_kernels()}
    verdict = np.zeros(1, np.uint32)
    wrong = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=verdict)

    def launch(name: str, items: int, *arguments: cl.Buffer | np.generic) -> float:
        start = time.perf_counter()
        kernels[name](queue, (items,), (min(group, items),), *arguments)
        queue.finish()
        return time.perf_counter() - start

    items, one = device.max_compute_units * group * 32, np.float32(1)
    pilots = (
        launch("pilot", items, one, one, np.int32(_PILOT_STEPS * n), wrong) for n in (1, 16, 16)
    )
    steps = min(_MOST_STEPS, 4 * round(_KERNEL_S / min(list(pilots)[1:]) * _PILOT_STEPS * 4) + 4)
    for name, width, length in (
        ("fp32", floats, steps),
        ("fp64", doubles, steps if on_cpu else steps // 32 * 4 + 4),
    ):
        if name in kernels:
            launch(name, items, one, one, np.int32(length), wrong)
            print(f"{name}={2 * _CHAINS * length * items * width}")

    per_group = 4 * lanes * reads * group
    size = min(most_bytes, device.max_mem_alloc_size) // per_group * per_group
    host, data = np.ones(size // 4, np.uint32), cl.Buffer(context, cl.mem_flags.READ_WRITE, size)
    # The fill touches every page, which the upload would otherwise pay for.
    cl.enqueue_fill_buffer(queue, data, verdict, 0, size)
    for _ in range(2):
        cl.enqueue_copy(queue, data, host)
    for _ in range(_PASSES):
        launch("memory", size // per_group * group, data, wrong)
    print(f"memory={size * _PASSES}")
    host[:] = 0
    for _ in range(2):
        cl.enqueue_copy(queue, host, data)

    waits = sorted(_round_trip_s(queue, kernels["nothing"]) for _ in range(_WAKE_UPS))
    print(f"latency={waits[_WAKE_UPS // 2] * 1e3}")
    cl.enqueue_copy(queue, verdict, wrong)
    return not verdict[0] and bool((host == 1).all())


def _round_trip_s(queue: cl.CommandQueue, kernel: cl.Kernel) -> float:
    """With as little Python as can be, since that would count."""
    start = time.perf_counter()
    cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,)).wait()
    return time.perf_counter() - start


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.exit(0 if main(*map(int, sys.argv[1:])) else "a calibration kernel gave a wrong result")
