/* Prints a cost that depends on where `hot` lies in its cache line, as a real loop's time does.
 * PAD sizes a function that is never called. Build with -fno-toplevel-reorder. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#ifndef PAD
#define PAD 64
#endif
#ifndef WORK
#define WORK 100
#endif
#define TEXT(x) #x
#define SKIP(x) ".skip " TEXT(x)

/* The padding then counts from the start of a line, whatever comes before it. */
__attribute__((used, noinline, aligned(64))) void never_called(void) {
    __asm__ volatile(SKIP(PAD - 16));
}

__attribute__((noinline, aligned(16))) int hot(int value) { return value + 1; }

int main(int argc, char **argv) {
    volatile int work = WORK;
    int offset = (uintptr_t)hot % 64;
    int penalty = getenv("PENALTY") ? atoi(getenv("PENALTY")) : 20;
    if (getenv("CRASH") && offset == 32) abort();
    printf("cost %d\n", work * (100 + (offset == 0) * penalty));
    printf("%s says %d\n", argv[0], getenv("TELL") ? offset : hot(argc));
}
