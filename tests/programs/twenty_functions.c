/* Twenty functions, of four kinds of work and five sizes. f<SLOW> takes EXTRA more steps.
 * With an argument it prints its own milliseconds, and each function's for one step. */
#include <stdio.h>
#include <time.h>

#ifndef SLOW
#define SLOW 0
#endif
#ifndef EXTRA
#define EXTRA 0
#endif
#define PASSES 8
#define STEPS(n) (25000L * (1 + (n) % 5) + ((n) == SLOW) * (long)(EXTRA))

static unsigned table[1 << 17];
static volatile unsigned sink;

#define INTEGERS x = (x ^ x >> 7) * 1664525u + 1013904223u
#define FLOATS y = y * 0.999 + x
#define LOADS x = table[(x + (unsigned)i * 4099u) % (sizeof table / sizeof *table)] + (unsigned)i
#define BRANCHES \
    if ((x = x * 1664525u + 1013904223u) >> 31) sink = x
#define FUNCTION(n, step)                               \
    __attribute__((noinline)) static void f##n(void) {  \
        unsigned x = sink + n;                          \
        double y = 1;                                   \
        for (long i = 0; i < STEPS(n); i++) { step; }   \
        sink = x + (y > 2);                             \
    }
#define ALL(DO)                                                       \
    DO(0, INTEGERS) DO(1, FLOATS) DO(2, LOADS) DO(3, BRANCHES)        \
    DO(4, INTEGERS) DO(5, FLOATS) DO(6, LOADS) DO(7, BRANCHES)        \
    DO(8, INTEGERS) DO(9, FLOATS) DO(10, LOADS) DO(11, BRANCHES)      \
    DO(12, INTEGERS) DO(13, FLOATS) DO(14, LOADS) DO(15, BRANCHES)    \
    DO(16, INTEGERS) DO(17, FLOATS) DO(18, LOADS) DO(19, BRANCHES)
#define NAME(n, step) f##n,

ALL(FUNCTION)
static void (*const functions[])(void) = {ALL(NAME)};

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(int argc, char **argv) {
    double spent_ms[20] = {0};
    for (unsigned i = 0; i < sizeof table / sizeof *table; i++) table[i] = i * 2654435761u >> 7;
    for (int call = 0; call < 20 * PASSES; call++) {
        const double start_ms = argc > 1 ? now_ms() : 0;
        functions[call % 20]();
        if (argc > 1) spent_ms[call % 20] += now_ms() - start_ms;
    }
    if (argc == 1) return puts("done") < 0;
    printf("%g", now_ms());
    for (int n = 0; n < 20; n++) printf(" %g", spent_ms[n] / STEPS(n));
    return puts("") < 0;
}
