// An OpenCL device's ceilings. A CPU wants wide vectors and long runs of memory for each work
// item; a GPU wants scalars, and neighbouring items reading neighbouring words.
#pragma OPENCL FP_CONTRACT ON

// SINGLE and DOUBLE are the types to compute in.
#if ON_CPU
#define DIFFERS(a, b) any(a != b)
#else
#define DIFFERS(a, b) (a != b)
#endif

__kernel void memory(__global const WORDS *data, __global uint *wrong) {
    WORDS sum = 0;
#if ON_CPU
    const size_t quarter = get_global_size(0) * READS / 4, first = get_global_id(0) * READS / 4;
    for (size_t i = first; i < first + READS / 4; i++)
        sum += data[i] + data[i + quarter] + data[i + 2 * quarter] + data[i + 3 * quarter];
#else
    const size_t first = get_group_id(0) * get_local_size(0) * READS + get_local_id(0);
    for (int i = 0; i < READS; i++) sum += data[first + i * get_local_size(0)];
#endif
    if (any(sum != READS)) *wrong = 1;
}

#define CHAINS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define START(c) T x##c = b * (c + id);
#define STEP(c) x##c = x##c * a + b;
#define TEST(c) if (DIFFERS(x##c, b * (steps + c + id))) *wrong = 1;
#define MULTIPLY_ADD(name, type)                                                \
    __kernel void name(float one, float also_one, int steps, __global uint *wrong) { \
        typedef type T;                                                         \
        const T a = one, b = also_one;                                          \
        const int id = get_global_id(0) % 1024;                                 \
        CHAINS(START)                                                           \
        for (int step = 0; step < steps; step += 4) {                           \
            CHAINS(STEP) CHAINS(STEP) CHAINS(STEP) CHAINS(STEP)                 \
        }                                                                       \
        CHAINS(TEST)                                                            \
    }

MULTIPLY_ADD(fp32, SINGLE)
MULTIPLY_ADD(pilot, SINGLE)
#if HAS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
MULTIPLY_ADD(fp64, DOUBLE)
#endif

__kernel void nothing(void) {}
