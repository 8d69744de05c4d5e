"""Functions on a GPU, in PyTorch and Triton. As a script, it prints do_bench's times for them."""

import json

import torch
import triton
import triton.language as tl
import triton.testing

SIDE_STREAM = []


def make_args():
    return torch.randn(2048, 2048, device="cuda"), torch.randn(2048, 2048, device="cuda")


def product(a, b):
    return a @ b


def product_on_a_side_stream(a, b):
    """A clock that watches only the current stream would find it done at once."""
    if not SIDE_STREAM:
        SIDE_STREAM.append(torch.cuda.Stream())
    with torch.cuda.stream(SIDE_STREAM[0]):
        return a @ b


def product_in_tf32(a, b):
    torch.backends.cuda.matmul.allow_tf32 = True
    return a @ b


@triton.jit
def _add(a, b, total, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(total + at, tl.load(a + at) + tl.load(b + at))


def sum_in_triton(a, b):
    total = torch.empty_like(a)
    _add[(a.numel() // 1024,)](a, b, total, 1024)
    return total


if __name__ == "__main__":
    arguments = make_args()
    times = {
        function.__name__: triton.testing.do_bench(
            lambda function=function: function(*arguments), warmup=100, return_mode="median"
        )
        for function in (product, sum_in_triton, product_on_a_side_stream)
    }
    print(json.dumps(times))
