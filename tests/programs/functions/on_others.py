"""One function in NumPy, and on a GPU in JAX and in Numba. Each imports only its own library."""

import functools

import numpy as np

STEPS = 200


def make_args(variant=None):
    x = np.random.random(1 << 18).astype(np.float32)
    if variant == "with_jax":
        import jax

        return (jax.device_put(x),)
    if variant == "with_numba":
        from numba import cuda

        return (cuda.to_device(x),)
    return (x,)


def with_numpy(x):
    y = x
    for _ in range(STEPS):
        y = y * np.float32(0.5) + x
    return y


def with_jax(x):
    return jax_function()(x)


def with_numba(x):
    from numba import cuda

    y = cuda.device_array_like(x)
    numba_kernel()[len(x) // 256, 256](x, y)
    return y


@functools.cache
def jax_function():
    import jax

    return jax.jit(with_numpy)


@functools.cache
def numba_kernel():
    from numba import cuda

    @cuda.jit
    def kernel(x, y):
        at = cuda.grid(1)
        value = x[at]
        for _ in range(STEPS):
            value = value * np.float32(0.5) + x[at]
        y[at] = value

    return kernel
