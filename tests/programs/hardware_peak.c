/* What this CPU can do at best, counted apart from csperf's kernels. Prints rates per second.
 * One core issues multiply-adds written as instructions, and all cores are taken to match it. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define FMA(n) "vfmadd231ps %zmm15, %zmm15, %zmm" #n "\n"
#define CLEAR "vzeroall"
#elif defined(__FMA__)
#define VECTOR_BYTES 32
#define FMA(n) "vfmadd231ps %ymm15, %ymm15, %ymm" #n "\n"
#define CLEAR "vzeroall"
#elif defined(__aarch64__)
#define VECTOR_BYTES 16
#define FMA(n) "fmla v" #n ".4s, v31.4s, v31.4s\n"
#define CLEAR "movi v31.4s, 0"
#else
#error "no multiply-add instruction is known for this CPU"
#endif

enum { INSTRUCTIONS = 14, STEPS = 1 << 21, TRIES = 15, LINE = 64, STREAMS = 4 };
static const size_t BYTES = (size_t)512 << 20;

/* Not inlined, since it overwrites the vector registers; the caller keeps nothing in them. */
__attribute__((noinline)) static void multiply_add(char *unused, size_t size) {
    __asm__ volatile(CLEAR);
    for (int step = 0; step < STEPS; step++)
        __asm__ volatile(FMA(0) FMA(1) FMA(2) FMA(3) FMA(4) FMA(5) FMA(6) FMA(7)
#ifdef __aarch64__
                         FMA(16) FMA(17) FMA(18) FMA(19) FMA(20) FMA(21));
#else
                         FMA(8) FMA(9) FMA(10) FMA(11) FMA(12) FMA(13));
#endif
}

/* Reading or copying memory cannot be quicker than touching each of its cache lines. */
static void touch_lines(char *memory, size_t size) {
    for (size_t at = 0; at < size / STREAMS; at += LINE)
        for (size_t stream = 0; stream < STREAMS; stream++)
            (void)((volatile char *)memory)[stream * (size / STREAMS) + at];
}

static double least_seconds(void (*work)(char *, size_t), char *memory, int threads) {
    const size_t share = BYTES / threads;
    volatile double least = 1e9;
    for (int try = 0; try < TRIES; try++) {
        volatile double start = omp_get_wtime();
#pragma omp parallel num_threads(threads)
        work(memory + omp_get_thread_num() * share, share);
        const double seconds = omp_get_wtime() - start;
        if (seconds < least) least = seconds;
    }
    return least;
}

int main(void) {
    const int cores = omp_get_num_procs();
    char *memory = malloc(BYTES);
    if (!memory) return 1;
    memset(memory, 1, BYTES);
    const double operations = 2.0 * VECTOR_BYTES / sizeof(float) * INSTRUCTIONS * STEPS;
    printf("%f ", cores * operations / least_seconds(multiply_add, memory, 1));
    printf("%f\n", BYTES / least_seconds(touch_lines, memory, cores));
    return 0;
}
