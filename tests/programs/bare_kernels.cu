// Kernels with no host program, for the checks on a real GPU. The file is valid CUDA and HIP.
#include <stdint.h>
#include <stdio.h>

extern "C" __global__ void scale(const float *in, float *out, float factor, int count) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < count) out[at] = in[at] * factor;
}

extern "C" __global__ void nothing() {}

extern "C" __global__ void chain(float *out, int steps) {
    float value = threadIdx.x;
    for (int step = 0; step < steps; step++) value = value * 0.999f + 1.0f;
    out[threadIdx.x] = value;
}

// One thread's dependent loads, which take far longer from memory than from the cache.
extern "C" __global__ void chase(const int *zeros, int *out, int count) {
    int at = 0;
    while (at < count) at += zeros[at] + 1024;
    out[0] = at;
}

// Reverses the array by way of dynamic shared memory.
template <typename T, int OFFSET> __global__ void reverse(T *data, uint32_t count) {
    extern __shared__ unsigned char memory[];
    T *copy = reinterpret_cast<T *>(memory);
    for (uint32_t at = threadIdx.x; at < count; at += blockDim.x) copy[at] = data[at];
    __syncthreads();
    for (uint32_t at = threadIdx.x; at < count; at += blockDim.x) data[at] = copy[count - 1 - at] + OFFSET;
}

// Its stack is larger than the driver's default, and it needs the driver's buffer for printf.
extern "C" __global__ void __launch_bounds__(128) demanding(int *out) {
    __shared__ int partial[128];
    volatile int own[2000];
    for (int at = 0; at < 2000; at++) own[at] = at;
    partial[threadIdx.x] = own[(out[threadIdx.x] + 7) % 2000];
    __syncthreads();
    if (threadIdx.x == 0) printf("partial %d\n", partial[1]);
}

extern "C" __global__ void crash(float *out) { out[(1ull << 40) + threadIdx.x] = 1; }

extern "C" __global__ void hang(volatile int *zero) { while (!*zero) {} }
