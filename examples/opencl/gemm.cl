// C = A B for n x n matrices in row order, where n is a multiple of TILE.
//
// A work group computes a TILE x TILE block of C, from tiles of A and B in local memory. Each work
// item computes WORK elements of one row. So the global size is n/WORK,n and the local size is
// TILE/WORK,TILE. gemm.py has the arguments and the right answer.

#ifndef TILE
#define TILE 16
#endif
#ifndef WORK
#define WORK 1
#endif
#if TILE % WORK
#error "WORK must divide TILE"
#endif

// The distance between a work item's columns. Neighbouring items then read neighbouring elements.
#define STRIDE (TILE / WORK)

__kernel __attribute__((reqd_work_group_size(STRIDE, TILE, 1)))
void gemm(__global const float *a, __global const float *b, __global float *c, const int n) {
    __local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    const int x = get_local_id(0), y = get_local_id(1);
    const int row = get_group_id(1) * TILE + y, first_column = get_group_id(0) * TILE;

    float sums[WORK] = {0};
    for (int start = 0; start < n; start += TILE) {
        for (int w = 0; w < WORK; w++) {
            const int at = x + w * STRIDE;
            a_tile[y][at] = a[row * n + start + at];
            b_tile[y][at] = b[(start + y) * n + first_column + at];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            for (int w = 0; w < WORK; w++) sums[w] += a_tile[y][k] * b_tile[k][x + w * STRIDE];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int w = 0; w < WORK; w++) c[row * n + first_column + x + w * STRIDE] = sums[w];
}
