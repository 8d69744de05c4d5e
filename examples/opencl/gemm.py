"""The arguments and the right answer of gemm.cl and ../cuda/gemm.cu."""

import numpy as np

# csperf takes these when no --kernel-arg is given.
kernel_args = [
    "buffer:float:read:1024*1024:random",
    "buffer:float:read:1024*1024:random",
    "buffer:float:write:1024*1024",
    "scalar:int:1024",
]


def expected(a, b, n):
    return a.reshape(n, n).astype(np.float64) @ b.reshape(n, n)
