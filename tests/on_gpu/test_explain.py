"""--explain on a real GPU: kernels by the device clock, and the host's functions beside them."""

import pytest

from support.gpu import gpus

SOURCE = r"""
#include <cstdio>
__device__ float spin(float x, int steps) {
    for (int i = 0; i < steps; i++) x = x * 0.5f + i;
    return x;
}
__global__ void steady(float *x) { *x = spin(*x, 200000); }
__global__ void changed(float *x) { *x = spin(*x, STEPS); }
int main() {
    float *x;
    cudaMalloc(&x, sizeof *x);
    steady<<<1, 1>>>(x);
    changed<<<1, 1>>>(x);
    return cudaDeviceSynchronize() != cudaSuccess || puts("done") < 0;
}
"""

pytestmark = pytest.mark.skipif(not gpus("cuda"), reason="no cuda device")


def test_the_kernel_that_changed_is_named(csperf):
    source = csperf.write("two.cu", SOURCE)
    done = csperf("compare", source, "--vary=define.STEPS=200000,600000", "--explain", "--repeat=8")
    print(done.stdout)
    on_device, on_host = done.comparison["comparisons"]
    assert on_device["functions"][0]["name"].startswith("changed")
    assert on_host["explanation"]["sampler"], on_host["explanation"]["statement"]
    csperf("verify", done.folder)
