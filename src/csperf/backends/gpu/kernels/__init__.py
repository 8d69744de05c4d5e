"""Bare CUDA and HIP kernels: their run-time compilers, and the device layer under them."""
