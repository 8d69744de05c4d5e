// C = A B for n x n matrices in row order, where n is a multiple of TILE.
//
// A block computes a TILE x TILE part of C, from tiles of A and B in shared memory. Each thread
// computes WORK elements of one row. So the global size is n/WORK,n threads and the local size is
// TILE/WORK,TILE. ../opencl/gemm.py has the arguments and the right answer.

#ifndef TILE
#define TILE 16
#endif
#ifndef WORK
#define WORK 1
#endif
static_assert(TILE % WORK == 0, "WORK must divide TILE");

// The distance between a thread's columns. Neighbouring threads then read neighbouring elements.
constexpr int STRIDE = TILE / WORK;

__global__ void __launch_bounds__(STRIDE * TILE)
gemm(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    const int x = threadIdx.x, y = threadIdx.y;
    const int row = blockIdx.y * TILE + y, first_column = blockIdx.x * TILE;

    float sums[WORK] = {};
    for (int start = 0; start < n; start += TILE) {
        for (int w = 0; w < WORK; w++) {
            const int at = x + w * STRIDE;
            a_tile[y][at] = a[row * n + start + at];
            b_tile[y][at] = b[(start + y) * n + first_column + at];
        }
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            for (int w = 0; w < WORK; w++) sums[w] += a_tile[y][k] * b_tile[k][x + w * STRIDE];
        __syncthreads();
    }
    for (int w = 0; w < WORK; w++) c[row * n + first_column + x + w * STRIDE] = sums[w];
}
