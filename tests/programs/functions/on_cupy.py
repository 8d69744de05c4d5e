"""Functions on a GPU, in CuPy."""

import cupy

SPIN = cupy.RawKernel(
    """
    extern "C" __global__ void spin(const float *x, float *y) {
        unsigned long long start, now;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
        do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)); while (now - start < 5000000);
        y[threadIdx.x] = 2 * x[threadIdx.x];
    }
    """,
    "spin",
)
SIDE_STREAM = cupy.cuda.Stream(non_blocking=True)


def make_args():
    return (cupy.random.standard_normal(32, cupy.float32),)


def takes_5_ms(x):
    y = cupy.empty_like(x)
    SPIN((1,), (32,), (x, y))
    return y


def takes_5_ms_on_a_side_stream(x):
    with SIDE_STREAM:
        return takes_5_ms(x)


def launches_nothing(x):
    return x


def in_two_phases(x):
    for name in ("first", "second"):
        cupy.cuda.nvtx.RangePush(name)
        x = takes_5_ms(x)
        cupy.cuda.nvtx.RangePop()
    return x
