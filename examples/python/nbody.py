"""The gravitational potential at each of n bodies, from a Python loop to a device.

    csperf compare nbody.py:with_loop nbody.py:with_numpy nbody.py:with_numba
    csperf compare nbody.py:with_numpy nbody.py:with_opencl --backend cpu --backend opencl
    csperf compare nbody.py:with_numpy nbody.py:with_cupy --backend cpu --backend cuda

Add `--vary param.n=30,300,3000` to find the size at which one overtakes another. Each variant
imports its own library, so you need only those that you compare.
"""

import functools
import math

import numpy as np

SOFTENING = 0.01


def make_args(n=300, variant=None):
    """csperf calls this before every call, off the clock. `variant` is the function's name."""
    positions = np.random.standard_normal((n, 3)).astype(np.float32)
    masses = np.random.uniform(1, 2, n).astype(np.float32)
    if variant == "with_opencl":
        from pyopencl.array import to_device

        queue, _ = opencl_kernel()
        return to_device(queue, positions), to_device(queue, masses)
    if variant == "with_cupy":
        import cupy

        return cupy.asarray(positions), cupy.asarray(masses)
    return positions, masses


def with_loop(positions, masses):
    bodies = list(zip(positions.tolist(), masses.tolist(), strict=True))
    potentials = []
    for (x, y, z), _ in bodies:
        total = 0.0
        for (u, v, w), mass in bodies:
            total -= mass / math.sqrt((x - u) ** 2 + (y - v) ** 2 + (z - w) ** 2 + SOFTENING)
        potentials.append(total)
    return potentials


def with_numpy(positions, masses):
    squares = sum((axis[:, None] - axis) ** 2 for axis in positions.T)
    return -(masses / np.sqrt(squares + SOFTENING)).sum(axis=1)


def with_numba(positions, masses):
    return numba_kernel()(positions.T.copy(), masses)


def with_opencl(positions, masses):
    from pyopencl.array import empty_like

    (queue, kernel), potentials = opencl_kernel(), empty_like(masses)
    kernel(queue, masses.shape, None, positions.data, masses.data, potentials.data)
    return potentials  # csperf waits for the queue


def with_cupy(positions, masses):
    import cupy

    squares = ((positions[:, None] - positions) ** 2).sum(axis=2)
    return -(masses / cupy.sqrt(squares + SOFTENING)).sum(axis=1)


@functools.cache
def numba_kernel():
    import numba

    @numba.njit(fastmath=True)
    def potentials(axes, masses):
        (x, y, z), result = (axes[0], axes[1], axes[2]), np.empty_like(masses)
        for i in range(len(masses)):
            total = np.float32(0)
            for j in range(len(masses)):
                square = (x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2 + (z[i] - z[j]) ** 2
                total -= masses[j] / np.sqrt(square + np.float32(SOFTENING))
            result[i] = total
        return result

    return potentials


@functools.cache
def opencl_kernel():
    import pyopencl

    source = """
    kernel void potentials(global float *positions, global float *masses, global float *result) {
        float3 here = vload3(get_global_id(0), positions);
        float total = 0;
        for (size_t j = 0; j < get_global_size(0); j++) {
            float3 apart = vload3(j, positions) - here;
            total -= masses[j] * rsqrt(dot(apart, apart) + SOFTENING);
        }
        result[get_global_id(0)] = total;
    }
    """
    context = pyopencl.create_some_context(interactive=False)
    program = pyopencl.Program(context, source).build([f"-DSOFTENING={SOFTENING}f"])
    return pyopencl.CommandQueue(context), program.potentials
